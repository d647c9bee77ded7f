// Package duckprint prints a plan as one DuckDB query that gives Spark's answer.
package duckprint

import (
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
	"tarn/sparksql/value"
)

// Options are what Print needs beside the plan.
type Options struct {
	Settings plan.Settings
	// Scan gives a SELECT with the request's columns, in order and under any names. When there are none it may
	// give any one column. It is called once for each place that the scan is printed in.
	Scan func(request ScanRequest) (string, error)
	// Names, if set, name the result's columns. By default they have the plan's names, made unique.
	Names []string
}

// ScanRequest says what a query needs of a scan.
type ScanRequest struct {
	Scan *plan.Scan
	// Used lists the columns to give, as ascending positions in Scan.Columns.
	Used []int
	// Predicates are true of every row that the query keeps. They may be used to skip files; the query still
	// tests them itself.
	Predicates []Predicate
}

// Predicate compares a column of a scan with constants of the column's type.
type Predicate struct {
	// Column is a position in Scan.Columns.
	Column int
	// Op is one of = < <= > >= in isnull isnotnull.
	Op     string
	Values []value.Value
}

// Query is a printed plan.
type Query struct {
	// SQL is one SELECT, perhaps after a WITH, that can stand in parentheses. It ends in ORDER BY if the plan is ordered.
	SQL string
	// Names are the names that SQL gives its columns.
	Names []string
}

// Print prints a plan.
func Print(root plan.Relation, options Options) (*Query, error) {
	return nil, diag.Unsupported(diag.Range{}, "queries")
}
