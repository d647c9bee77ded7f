package refresh

import (
	"slices"

	"tarn/engine/tables"
	"tarn/sparksql/functions"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

// mergedBy gives the aggregate that combines the results of another over parts of a group.
var mergedBy = map[string]string{
	"count": "sum", "count_if": "sum", "sum": "sum", "min": "min", "max": "max",
	"bool_and": "bool_and", "every": "bool_and", "bool_or": "bool_or", "any": "bool_or", "some": "bool_or",
	"bit_and": "bit_and", "bit_or": "bit_or", "bit_xor": "bit_xor",
}

// grouping is an Aggregate whose totals are kept in a hidden table.
type grouping struct {
	node *plan.Aggregate
	name tables.Name
	// parts are the aggregates that are stored after the keys: the node's own, with an average as a sum and a count.
	parts []plan.Assignment
	// averages holds the positions in node.Aggregates of those that are stored as two parts.
	averages []int
	// merges names what combines each part. It is nil if one of them has no such aggregate.
	merges  []string
	columns types.Schema
}

// newGrouping reports false when the totals cannot be stored or their keys compared.
func newGrouping(settings plan.Settings, node *plan.Aggregate) (*grouping, bool) {
	g := &grouping{node: node, merges: []string{}}
	for i, item := range node.Aggregates {
		if parts, ok := sumAndCount(settings, item.Expr.(*plan.Call)); ok {
			g.parts, g.averages = append(g.parts, parts...), append(g.averages, i)
		} else {
			g.parts = append(g.parts, item)
		}
	}
	for _, part := range g.parts {
		g.merges = append(g.merges, mergeOf(part.Expr.(*plan.Call)))
	}
	if slices.Contains(g.merges, "") {
		g.merges = nil
	}
	g.columns = tables.Nullable(plan.Schema(g.totals(node.Input)))
	unequal := slices.ContainsFunc(node.Keys, func(key plan.Assignment) bool { return !comparableType(key.Column.T) })
	return g, !unequal && len(g.columns) > 0 && tables.Definition{Columns: g.columns}.Check() == nil
}

func mergeOf(call *plan.Call) string {
	// With ANSI off a decimal sum that overflows is NULL, which a later merge would take for no rows.
	if call.Distinct || call.Legacy && call.Name == "sum" && call.T.Precision == types.MaxPrecision {
		return ""
	}
	return mergedBy[call.Name]
}

func sumAndCount(settings plan.Settings, call *plan.Call) ([]plan.Assignment, bool) {
	if call.Name != "avg" && call.Name != "mean" || call.Distinct || !call.T.IsNumeric() {
		return nil, false
	}
	arg := call.Args[0]
	if call.T.Kind == types.KindDouble {
		arg = functions.Coerce(settings, arg, types.Double)
	}
	var parts []plan.Assignment
	for _, name := range []string{"sum", "count"} {
		part, err := functions.Bind(settings, plan.Call{Name: name, Args: []plan.Expr{arg}, Filter: call.Filter})
		if err != nil {
			return nil, false
		}
		parts = append(parts, plan.Assign(name, part))
	}
	return parts, true
}

// comparableType reports whether values of a type can be told equal.
func comparableType(t types.Type) bool {
	switch t.Kind {
	case types.KindMap, types.KindVariant, types.KindCalendarInterval:
		return false
	case types.KindArray:
		return comparableType(*t.Elem)
	default:
		return !slices.ContainsFunc(t.Fields, func(f types.Field) bool { return !comparableType(f.Type) })
	}
}

// totals groups rows that have the columns of the node's input, giving the hidden table's columns.
func (g *grouping) totals(rows plan.Relation) plan.Relation {
	totals, _ := numbered(&plan.Aggregate{Input: rows, Keys: g.node.Keys, Aggregates: g.parts})
	return totals
}

// keys gives the key of each of such rows.
func (g *grouping) keys(rows plan.Relation) plan.Relation {
	keys, _ := numbered(&plan.Project{Input: rows, Items: g.node.Keys})
	return keys
}

// within gives the rows of the node's input that have one of the keys.
func (g *grouping) within(settings plan.Settings, keys plan.Relation) (plan.Relation, error) {
	join := &plan.Join{Kind: plan.SemiJoin, Left: g.node.Input, Right: keys}
	for i, key := range g.node.Keys {
		same, err := functions.Call(settings, "<=>", key.Expr, keys.Output()[i])
		if err == nil && join.Condition != nil {
			same, err = functions.Call(settings, "and", join.Condition, same)
		}
		if err != nil {
			return nil, err
		}
		join.Condition = same
	}
	return join, nil
}

// results gives the node's own columns from its totals.
func (g *grouping) results(settings plan.Settings, totals plan.Relation) (plan.Relation, error) {
	project := &plan.Project{Input: totals}
	stored := totals.Output()
	for i, column := range g.node.Output() {
		var e plan.Expr = stored[0]
		if slices.Contains(g.averages, i-len(g.node.Keys)) {
			var err error
			if e, err = average(settings, stored[0], stored[1], column.T); err != nil {
				return nil, err
			}
			stored = stored[1:]
		}
		project.Items, stored = append(project.Items, plan.Assignment{Column: column, Expr: e}), stored[1:]
	}
	return project, nil
}

// average divides straight to the type of avg, since rounding twice could change a decimal's last digit.
func average(settings plan.Settings, sum, count plan.Expr, t types.Type) (plan.Expr, error) {
	quotient, err := functions.Call(settings, "try_divide", sum, count)
	if err != nil {
		return nil, err
	}
	call := *quotient.(*plan.Call)
	call.T = t
	return &call, nil
}
