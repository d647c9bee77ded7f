// Package lineage tells which columns of a plan's sources each column of its result is computed from.
//
// It follows values only. A column that just decides which rows there are, in a filter, a join condition or a sort,
// is no source of the others; the keys and arguments of a window or a CASE are.
package lineage

import (
	"cmp"
	"maps"
	"slices"

	"tarn/sparksql/plan"
)

// Source is a column of a scan, or of a view at which tracing stopped.
type Source struct {
	// Relation is the Name of the plan.Scan or plan.Named.
	Relation, Column string
}

// Trace gives the sources of each column of a plan, sorted. It does not look into a plan.Named that stop, which may
// be nil, reports true for.
func Trace(root plan.Relation, stop func(*plan.Named) bool) [][]Source {
	g := graph{reads: map[plan.ColumnID][]*plan.Column{}, sources: map[plan.ColumnID]Source{}}
	plan.Walk(root, func(node plan.Relation) bool {
		if named, ok := node.(*plan.Named); ok && stop != nil && stop(named) {
			g.leaf(named.Name, named.Columns)
			return false
		}
		g.add(node)
		return true
	})
	var traced [][]Source
	for _, column := range root.Output() {
		found := map[Source]bool{}
		g.collect(column, plan.ColumnSet{}, found)
		traced = append(traced, slices.SortedFunc(maps.Keys(found), func(a, b Source) int {
			return cmp.Or(cmp.Compare(a.Relation, b.Relation), cmp.Compare(a.Column, b.Column))
		}))
	}
	return traced
}

type graph struct {
	reads   map[plan.ColumnID][]*plan.Column
	sources map[plan.ColumnID]Source
}

func (g graph) collect(column *plan.Column, seen plan.ColumnSet, found map[Source]bool) {
	if seen[column.ID] {
		return
	}
	seen[column.ID] = true
	if source, ok := g.sources[column.ID]; ok {
		found[source] = true
	}
	for _, read := range g.reads[column.ID] {
		g.collect(read, seen, found)
	}
}

func (g graph) leaf(name string, columns []*plan.Column) {
	for _, column := range columns {
		g.sources[column.ID] = Source{Relation: name, Column: column.Name}
	}
}

func (g graph) add(node plan.Relation) {
	switch node := node.(type) {
	case *plan.Scan:
		g.leaf(node.Name, node.Columns)
	case *plan.Named:
		g.byPosition(node.Columns, node.Input.Output())
	case *plan.Project:
		g.assign(node.Items...)
	case *plan.Aggregate:
		g.assign(slices.Concat(node.Keys, node.Aggregates)...)
	case *plan.Generate:
		for _, column := range node.Output()[len(node.Input.Output()):] {
			g.assign(plan.Assignment{Column: column, Expr: node.Array})
		}
	case *plan.SetOp:
		for i, input := range node.Inputs {
			if i == 0 || node.Kind != plan.Except {
				g.byPosition(node.Columns, input.Output())
			}
		}
	case *plan.Recursive:
		g.recursive(node)
	}
}

func (g graph) recursive(node *plan.Recursive) {
	g.byPosition(node.Columns, node.Anchor.Output())
	g.byPosition(node.Columns, node.Step.Output())
	plan.Walk(node.Step, func(inner plan.Relation) bool {
		if previous, ok := inner.(*plan.Previous); ok {
			g.byPosition(previous.Columns, node.Columns)
		}
		_, nested := inner.(*plan.Recursive)
		return !nested
	})
}

func (g graph) byPosition(columns, from []*plan.Column) {
	for i, column := range columns {
		g.reads[column.ID] = append(g.reads[column.ID], from[i])
	}
}

func (g graph) assign(items ...plan.Assignment) {
	for _, item := range items {
		id := item.Column.ID
		plan.WalkExpr(item.Expr, func(e plan.Expr) bool {
			switch e := e.(type) {
			case *plan.Column:
				g.reads[id] = append(g.reads[id], e)
			case *plan.Subquery:
				if e.Kind != plan.ExistsSubquery {
					g.reads[id] = append(g.reads[id], e.Plan.Output()...)
				}
			}
			return true
		})
	}
}
