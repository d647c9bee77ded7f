package analyze

import (
	"slices"

	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

// grouping gathers the keys and aggregates of a selection.
type grouping struct {
	plan.Aggregate
	// input holds the columns that exist only before the rows are grouped.
	input plan.ColumnSet
}

func isAggregate(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	return ok && call.Kind == plan.AggregateCall
}

func isWindow(e plan.Expr) bool {
	_, ok := e.(*plan.Window)
	return ok
}

// ordinal reads an integer literal that stands for a position in the select list.
func ordinal(node syntax.Expr) (int, bool) {
	literal, ok := node.(*syntax.Literal)
	if !ok || literal.Type.Kind != types.KindInt {
		return 0, false
	}
	position, ok := literal.Value.(int64)
	return int(position), ok
}

// source is the expression that an item evaluates.
func (it item) source() plan.Expr {
	if it.generate != nil {
		return it.generate.Array
	}
	return it.expr
}

func (r *resolver) groupBy(q *selection) {
	if q.grouping == nil && !slices.ContainsFunc(q.items, func(it item) bool { return plan.Contains(it.source(), isAggregate) }) {
		return
	}
	q.groups = &grouping{input: q.available}
	if q.grouping == nil {
		return
	}
	if q.grouping.All {
		r.groupByAll(q)
		return
	}
	positions := make([][]int, len(q.grouping.GroupBy))
	for i, node := range q.grouping.GroupBy {
		for _, key := range r.groupKeys(q, node) {
			positions[i] = append(positions[i], q.addKey(node, key))
		}
	}
	if q.grouping.Sets == nil {
		return
	}
	for _, written := range q.grouping.Sets {
		set := []int{}
		for _, i := range written {
			set = append(set, positions[i]...)
		}
		slices.Sort(set)
		q.groups.Sets = append(q.groups.Sets, slices.Compact(set))
	}
	q.groups.GroupingID = plan.NewColumn(types.Field{Name: "grouping_id", Type: types.Long, NotNull: true})
}

func (r *resolver) groupByAll(q *selection) {
	if all := q.input.names.named("all"); len(all) > 0 {
		q.addKey(q.grouping, all[0].column)
		return
	}
	for _, it := range q.items {
		e := q.inlineAliases(it.source())
		if !plan.Contains(e, isAggregate) && !plan.Contains(e, isWindow) && it.generate == nil {
			q.addKey(it.node, e)
		}
	}
	if len(q.groups.Keys) > 0 {
		return
	}
	for _, it := range q.items {
		if try(func() { r.lift(&grouping{input: q.available}, it.node, it.source()) }) != nil {
			failf(it.node, "UNRESOLVED_ALL_IN_GROUP_BY", "GROUP BY ALL cannot tell the grouping columns from the select list. Name them.")
		}
	}
}

// groupKeys resolves one term of GROUP BY: a position, or an expression over the input and then the select list.
func (r *resolver) groupKeys(q *selection, node syntax.Expr) []plan.Expr {
	output := q.output()
	if position, ok := ordinal(node); ok && q.grouping.Ordinals {
		if position < 1 || position > len(output) {
			failf(node, "GROUP_BY_POS_OUT_OF_RANGE", "GROUP BY position %d is not in the select list, which has %d columns.", position, len(output))
		}
		key := q.inlineAliases(output[position-1].column)
		if plan.Contains(key, isAggregate) {
			failf(node, "GROUP_BY_POS_AGGREGATE", "GROUP BY %d refers to an expression that holds an aggregate function.", position)
		}
		return []plan.Expr{key}
	}
	var keys []plan.Expr
	for _, resolved := range r.expand(node, q.site("GROUP BY", q.input.names, output)) {
		key := q.inlineAliases(resolved.expr)
		q.checkNoLateralAlias(node, resolved.expr)
		if plan.Contains(key, isAggregate) {
			failf(node, "GROUP_BY_AGGREGATE", "Aggregate functions are not allowed in GROUP BY, but %q holds one.", resolved.text)
		}
		keys = append(keys, key)
	}
	return keys
}

// inlineAliases replaces the columns of select items with what they compute.
func (q *selection) inlineAliases(e plan.Expr) plan.Expr {
	return plan.Replace(e, func(e plan.Expr) plan.Expr {
		column, ok := e.(*plan.Column)
		if !ok || q.available[column.ID] {
			return nil
		}
		for _, it := range q.items {
			if it.expr != nil && it.names[0].column.ID == column.ID {
				return q.inlineAliases(it.expr)
			}
		}
		return nil
	})
}

// addKey groups by an expression and returns its position among the keys.
func (q *selection) addKey(node syntax.Node, e plan.Expr) int {
	g := q.groups
	if known := slices.IndexFunc(g.Keys, func(key plan.Assignment) bool { return plan.Equal(key.Expr, e) }); known >= 0 {
		return known
	}
	if plan.Contains(e, isWindow) {
		failf(node, "UNSUPPORTED_EXPR_FOR_OPERATOR", "Window functions are not allowed in GROUP BY.")
	}
	for _, it := range q.items {
		if it.generate != nil && readsAny(plan.Reads(e), it.names.columns()) {
			failf(node, "UNRESOLVED_COLUMN.WITH_SUGGESTION", "GROUP BY cannot use a generator. Put it in a subquery or a LATERAL VIEW.")
		}
	}
	if e.Type().Contains(types.KindVariant) {
		failf(node, "GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE", "Rows cannot be grouped by a value of the type %q.", e.Type().DDL())
	}
	key := plan.Assign("key", e)
	column, isColumn := e.(*plan.Column)
	if isColumn {
		key.Column.Name = column.Name
	}
	if q.grouping.Sets != nil {
		key.Column.NotNull = false
	} else if isColumn && q.available[column.ID] && !column.T.Contains(types.KindMap) {
		key.Column = column
	}
	g.Keys = append(g.Keys, key)
	return len(g.Keys) - 1
}

func (r *resolver) having(q *selection) plan.Expr {
	s := q.site("HAVING", q.input.names, q.output())
	s.aggregated = []scope{q.input.names, q.output().where(func(e entry) bool { return q.available[e.column.ID] })}
	s.allowWindows = false
	condition := r.preferringInput(q, q.block.having, s)
	if plan.Contains(q.inlineAliases(condition), isWindow) {
		failf(q.block.having, "UNSUPPORTED_EXPR_FOR_OPERATOR", "Window functions are not allowed in HAVING. Use QUALIFY.")
	}
	return condition
}

// preferringInput resolves HAVING or QUALIFY, where a name means the input's column if that is grouped, and
// otherwise an item of the select list.
func (r *resolver) preferringInput(q *selection, node syntax.Expr, s site) plan.Expr {
	const mismatch = "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN"
	if q.groups == nil {
		return r.condition(node, s, mismatch)
	}
	var condition plan.Expr
	err := try(func() {
		condition = r.condition(node, s, mismatch)
		r.lift(&grouping{Aggregate: plan.Aggregate{Keys: q.groups.Keys, GroupingID: q.groups.GroupingID}, input: q.available}, node, condition)
	})
	if err == nil {
		return condition
	}
	keys := q.input.names.where(func(e entry) bool { return q.groups.key(e.column) != nil })
	s.layers = []scope{keys, q.output(), q.input.names}
	return r.condition(node, s, mismatch)
}

// aggregate puts the aggregation into the plan, and rewrites the selection to read its columns.
func (r *resolver) aggregate(q *selection) {
	g := q.groups
	for i, it := range q.items {
		if it.generate != nil {
			it.generate.Array = r.lift(g, it.node, it.generate.Array)
			continue
		}
		lifted := g.key(q.inlineAliases(it.expr))
		if lifted == nil {
			lifted = r.lift(g, it.node, it.expr)
			checkBesideGrouping(it.node, lifted, g)
		}
		if it.expr == plan.Expr(it.names[0].column) {
			it.names[0].column = lifted.(*plan.Column)
		} else {
			it.names[0].column.NotNull = !lifted.Nullable()
		}
		q.items[i].expr = lifted
	}
	if q.having != nil {
		q.having = r.liftClause(g, q.block.having, q.having)
	}
	if q.qualify != nil {
		q.qualify = r.lift(g, q.block.qualify, q.qualify)
	}
	for i, key := range q.order {
		q.order[i].Expr = r.liftClause(g, q.sort.Keys[min(i, len(q.sort.Keys)-1)], key.Expr)
	}
	g.Input = r.addSessionWindow(q)
	for i, key := range g.Keys {
		g.Keys[i].Expr = r.sortedMaps(q.node, key.Expr)
	}
	q.input = relation{plan: &g.Aggregate}
}

func (g *grouping) key(e plan.Expr) plan.Expr {
	for _, key := range g.Keys {
		if plan.Equal(key.Expr, e) {
			return key.Column
		}
	}
	return nil
}

// liftClause lifts HAVING or ORDER BY, where Spark says that a column which is not grouped cannot be resolved.
func (r *resolver) liftClause(g *grouping, node syntax.Node, e plan.Expr) plan.Expr {
	err := try(func() { e = r.lift(g, node, e) })
	if mistake, ok := err.(*diag.Error); ok && (mistake.Condition == missingAggregation || mistake.Condition == missingGroupBy) { //nolint:errorlint // lift wraps nothing
		mistake.Condition = "UNRESOLVED_COLUMN.WITH_SUGGESTION"
	}
	check(err, node)
	return e
}

const (
	missingAggregation = "MISSING_AGGREGATION"
	missingGroupBy     = "MISSING_GROUP_BY"
)

// lift rewrites an expression over the input as one over the keys and aggregates.
func (r *resolver) lift(g *grouping, node syntax.Node, e plan.Expr) plan.Expr {
	return plan.Replace(e, func(e plan.Expr) plan.Expr {
		if _, constant := e.(*plan.Literal); constant {
			return e
		}
		if key := g.key(e); key != nil {
			return key
		}
		switch e := e.(type) {
		case *plan.Column:
			g.checkGrouped(node, e)
		case *plan.Subquery:
			return r.liftSubquery(g, node, e)
		case *plan.Call:
			if e.Name == "grouping" || e.Name == "grouping_id" {
				return r.groupingBits(g, node, e)
			}
			if e.Kind == plan.AggregateCall {
				return g.add(e)
			}
		}
		return nil
	})
}

func (g *grouping) checkGrouped(node syntax.Node, column *plan.Column) {
	if !g.input[column.ID] {
		return
	}
	condition := missingAggregation
	if len(g.Keys) == 0 {
		condition = missingGroupBy
	}
	fail(diag.Errorf(node.Range(), condition, "The column %s is neither in GROUP BY nor within an aggregate function.",
		quote(column.Name)).WithHint("Add it to GROUP BY, or write any_value(%s) if any row's value will do.", syntax.QuoteIfNeeded(column.Name)))
}

func (g *grouping) add(call *plan.Call) *plan.Column {
	for _, known := range g.Aggregates {
		if plan.Equal(known.Expr, call) {
			return known.Column
		}
	}
	g.Aggregates = append(g.Aggregates, plan.Assign(call.Name, call))
	return g.Aggregates[len(g.Aggregates)-1].Column
}

// liftSubquery makes a subquery read the keys in place of the input's columns.
func (r *resolver) liftSubquery(g *grouping, node syntax.Node, subquery *plan.Subquery) plan.Expr {
	lifted := &plan.Subquery{Kind: subquery.Kind, Plan: subquery.Plan}
	for _, arg := range subquery.Args {
		lifted.Args = append(lifted.Args, r.lift(g, node, arg))
	}
	outer := plan.NewColumnSet(plan.OuterReads(subquery.Plan)...)
	if len(outer) == 0 {
		return lifted
	}
	lifted.Plan = plan.Rewrite(subquery.Plan, func(inner plan.Relation) plan.Relation {
		_, ownAggregates := inner.(*plan.Aggregate)
		return plan.MapExprs(inner, func(e plan.Expr) plan.Expr {
			return plan.Replace(e, func(e plan.Expr) plan.Expr {
				if column, ok := e.(*plan.Column); ok && outer[column.ID] || isAggregate(e) && !ownAggregates {
					return r.lift(g, node, e)
				}
				return nil
			})
		})
	})
	return lifted
}

// groupingBits computes grouping(key) or grouping_id(keys) from the set's number.
func (r *resolver) groupingBits(g *grouping, node syntax.Node, call *plan.Call) plan.Expr {
	if g.GroupingID == nil {
		failf(node, "UNSUPPORTED_GROUPING_EXPRESSION", "grouping() and grouping_id() can be used only with GROUPING SETS, CUBE or ROLLUP.")
	}
	if call.Name == "grouping_id" {
		if len(call.Args) > 0 && !slices.EqualFunc(call.Args, g.Keys, func(e plan.Expr, key plan.Assignment) bool { return plan.Equal(e, key.Expr) }) {
			failf(node, "GROUPING_ID_COLUMN_MISMATCH", "The arguments of grouping_id must be the grouping columns, in order.")
		}
		return g.GroupingID
	}
	position := slices.IndexFunc(g.Keys, func(key plan.Assignment) bool { return plan.Equal(key.Expr, call.Args[0]) })
	if position < 0 {
		failf(node, "GROUPING_COLUMN_MISMATCH", "The argument of grouping must be one of the grouping columns.")
	}
	bit := r.apply(node, "&", g.GroupingID, long(1<<(len(g.Keys)-1-position)))
	return r.apply(node, "if", r.apply(node, "=", bit, long(0)), tiny(0), tiny(1))
}

// checkNoLateralAlias refuses to group by a select item that reads another.
func (q *selection) checkNoLateralAlias(node syntax.Node, key plan.Expr) {
	for _, it := range q.items {
		if it.expr != nil && readsAny(plan.Reads(key), it.names.columns()) && q.inlineAliases(it.expr) != it.expr {
			failf(node, "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_GROUP_BY",
				"GROUP BY cannot name %s, which reads another item of the select list.", quote(it.names[0].name))
		}
	}
}
