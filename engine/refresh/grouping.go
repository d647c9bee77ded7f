package refresh

import (
	"slices"

	"tarn/engine/tables"
	"tarn/engine/totals"
	"tarn/sparksql/functions"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

// grouping is an Aggregate whose totals are kept in a hidden table.
type grouping struct {
	*totals.Split
	node    *plan.Aggregate
	name    tables.Name
	columns types.Schema
}

// newGrouping reports false when the totals cannot be stored or their keys compared.
func newGrouping(settings plan.Settings, node *plan.Aggregate) (*grouping, bool) {
	g := &grouping{Split: totals.Of(settings, node), node: node}
	g.columns = tables.Nullable(plan.Schema(g.Over(node.Input)))
	unequal := slices.ContainsFunc(node.Keys, func(key plan.Assignment) bool { return !key.Column.T.Orderable() })
	return g, !unequal && len(g.columns) > 0 && tables.Definition{Columns: g.columns}.Check() == nil
}

// keysOf gives the key of each row that has the columns of the node's input.
func (g *grouping) keysOf(rows plan.Relation) plan.Relation {
	return &plan.Project{Input: rows, Items: totals.Numbered("key", g.Keys())}
}

// within gives the rows of the node's input that have one of the keys.
func (g *grouping) within(settings plan.Settings, keys plan.Relation) (plan.Relation, error) {
	build := functions.Builder{Settings: settings}
	same := build.Same(g.Keys(), keys.Output())
	return &plan.Join{Kind: plan.SemiJoin, Left: g.node.Input, Right: keys, Condition: same}, build.Err
}
