// Package analyze resolves the names and types of a parsed query by Spark's rules, giving a plan.
//
// It makes one pass from the leaves up. Each relation yields a plan and a scope, the names by which the relation
// above may read its columns. All mistakes are *diag.Error with Spark's condition and the place.
package analyze

import (
	"context"
	"strings"

	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
)

// Analyzer resolves queries. It keeps no state, so it is as safe for several goroutines as its Catalog is.
type Analyzer struct {
	// Catalog may be nil when queries name no tables.
	Catalog  Catalog
	Settings plan.Settings
}

// Query resolves a relation. The plan's columns are those of `SELECT *`, and each has an ID of its own.
// A syntax.Bound leaf holds a plan.Relation.
func (a Analyzer) Query(ctx context.Context, query syntax.Relation) (plan.Relation, error) {
	return nil, diag.Unsupported(diag.Range{}, "queries")
}

// SQL parses and resolves a query that a program composed.
func (a Analyzer) SQL(ctx context.Context, text string) (plan.Relation, error) {
	return nil, diag.Unsupported(diag.Range{}, "queries")
}

// Expr resolves an expression over columns, which the qualifiers may precede. Aggregates, windows and generators
// are refused. The result has the name that a select list would give it.
func (a Analyzer) Expr(ctx context.Context, e syntax.Expr, columns []*plan.Column, qualifiers ...string) (plan.Assignment, error) {
	return plan.Assignment{}, diag.Unsupported(diag.Range{}, "expressions")
}

// Constant resolves and evaluates an expression that reads no column.
func (a Analyzer) Constant(ctx context.Context, e syntax.Expr) (*plan.Literal, error) {
	return nil, diag.Unsupported(diag.Range{}, "expressions")
}

func fold(name string) string { return strings.ToLower(name) }

// quote spells a name as Spark's messages do.
func quote(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = syntax.QuoteIdentifier(part)
	}
	return strings.Join(quoted, ".")
}
