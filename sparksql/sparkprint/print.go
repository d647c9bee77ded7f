// Package sparkprint prints a plan as one Spark SQL query, for a real Spark to run.
//
// Each node is a SELECT of its own over its inputs, and each column is named after its ID, so no name of a user's
// needs resolving again. Casts are already explicit, so Spark arrives at the plan's types. The text has the plan's
// meaning only in a session that has the settings of Conf. What Spark cannot run is refused by name.
package sparkprint

import (
	"strconv"
	"strings"

	"tarn/sparksql/plan"
)

// Options are what Print needs beside the plan.
type Options struct {
	Settings plan.Settings
	// Scan gives a SELECT with the scan's columns at the used positions, in order and under any names.
	// When none is used it gives any one column.
	Scan func(scan *plan.Scan, used []int) (string, error)
}

// Print prints a plan. The result's columns are named c0, c1 and so on.
func Print(root plan.Relation, options Options) (string, error) {
	return (&printer{options: options}).print(root)
}

// Check reports what Spark could not run of a user's plan, without looking at its scans.
func Check(root plan.Relation, settings plan.Settings) error {
	p := &printer{checking: true, options: Options{Settings: settings, Scan: func(*plan.Scan, []int) (string, error) { return "", nil }}}
	_, err := p.print(root)
	return err
}

func (p *printer) print(root plan.Relation) (string, error) {
	root = plan.Prune(root)
	p.usage, p.common = plan.UsageOf(root), map[plan.Relation]string{}
	items := make([]string, len(root.Output()))
	for i, column := range root.Output() {
		items[i] = name(column) + " AS c" + strconv.Itoa(i)
	}
	sql := selectList(items) + " FROM " + p.from(root)
	if len(p.definitions) > 0 {
		sql = "WITH " + strings.Join(p.definitions, ",\n") + "\n" + sql
	}
	return sql, p.err
}

type printer struct {
	options Options
	// checking refuses mixed settings too. What the engine adds around a user's plan does not depend on them.
	checking bool
	// err is the first failure. Printing goes on, and its text is thrown away.
	err   error
	usage plan.Usage
	// common names the relations that are printed once, in definitions.
	common      map[plan.Relation]string
	definitions []string
	// recursion names the innermost recursive table being printed.
	recursion string
	names     int
}

func (p *printer) fresh(prefix string) string {
	p.names++
	return prefix + strconv.Itoa(p.names)
}

func (p *printer) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func name(column *plan.Column) string { return "v" + strconv.FormatInt(int64(column.ID), 10) }

func names(columns []*plan.Column) []string {
	all := make([]string, len(columns))
	for i, column := range columns {
		all[i] = name(column)
	}
	return all
}

func list(items []string) string { return strings.Join(items, ", ") }

// selectList gives a relation without columns one that nothing reads.
func selectList(items []string) string {
	if len(items) == 0 {
		return "SELECT true AS unit"
	}
	return "SELECT " + list(items)
}
