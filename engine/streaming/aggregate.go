package streaming

import (
	"slices"

	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

// split is an aggregate taken apart into what the state keeps and what is computed from that.
//
// When every function can be merged, the state has a row for each group, of keys and partial results. Otherwise it
// has a row for each input row, of keys and the columns that the functions read, which is right for any function.
type split struct {
	builder   *builder
	aggregate *plan.Aggregate
	// partials is nil when the rows are kept.
	partials []partial
	// reads are the columns that the functions read.
	reads []*plan.Column
}

// partial is an aggregate of a batch, and the function that merges several of its results.
type partial struct {
	call  plan.Expr
	merge string
}

var mergedBy = map[string]string{
	"count": "sum", "count_if": "sum", "sum": "sum", "min": "min", "max": "max",
	"bool_and": "bool_and", "every": "bool_and", "bool_or": "bool_or", "some": "bool_or", "any": "bool_or",
	"bit_and": "bit_and", "bit_or": "bit_or", "bit_xor": "bit_xor",
}

func isAverage(call *plan.Call) bool {
	return (call.Name == "avg" || call.Name == "mean") && call.T.Kind == types.KindDouble
}

func splitAggregate(b *builder, aggregate *plan.Aggregate) *split {
	sp := &split{builder: b, aggregate: aggregate, partials: []partial{}}
	mergeable := aggregate.Sets == nil
	for _, item := range aggregate.Aggregates {
		switch call, _ := item.Expr.(*plan.Call); {
		case call == nil || call.Distinct:
			mergeable = false
		case isAverage(call):
			sum, count := b.call("sum", b.cast(call.Args[0], types.Double)), b.call("count", call.Args[0])
			sp.partials = append(sp.partials, partial{filtered(sum, call.Filter), "sum"}, partial{filtered(count, call.Filter), "sum"})
		default:
			mergeable = mergeable && mergedBy[call.Name] != ""
			sp.partials = append(sp.partials, partial{call, mergedBy[call.Name]})
		}
	}
	if !mergeable {
		sp.partials = nil
	}
	for _, item := range aggregate.Aggregates {
		for _, column := range plan.Reads(item.Expr) {
			if !slices.ContainsFunc(sp.reads, func(other *plan.Column) bool { return other.ID == column.ID }) {
				sp.reads = append(sp.reads, column)
			}
		}
	}
	return sp
}

func filtered(aggregate, filter plan.Expr) plan.Expr {
	call, ok := aggregate.(*plan.Call)
	if !ok {
		return aggregate
	}
	copied := *call
	copied.Filter = filter
	return &copied
}

func (sp *split) keyExprs() []plan.Expr { return plan.Exprs(sp.aggregate)[:len(sp.aggregate.Keys)] }

// contribution is what input rows add to the state. The keys come first.
func (sp *split) contribution(input plan.Relation) plan.Relation {
	keys := numbered("key", sp.keyExprs())
	if sp.partials == nil {
		// The constant gives count(*) a column to keep.
		return &plan.Project{Input: input, Items: slices.Concat(keys, numbered("value", sp.reads), numbered("row", []plan.Expr{one}))}
	}
	calls := make([]plan.Expr, len(sp.partials))
	for i, each := range sp.partials {
		calls[i] = each.call
	}
	return &plan.Aggregate{Input: input, Keys: keys, Aggregates: numbered("value", calls)}
}

// merge leaves one row of partial results for each group.
func (sp *split) merge(rows plan.Relation) plan.Relation {
	b, columns, keyCount := sp.builder, rows.Output(), len(sp.aggregate.Keys)
	merged := &plan.Aggregate{Input: rows, Keys: numbered("key", columns[:keyCount])}
	items := plan.Keep(plan.Assigned(merged.Keys)...)
	for i, each := range sp.partials {
		column := columns[keyCount+i]
		result := plan.Assign(column.Name, b.call(each.merge, column))
		merged.Aggregates = append(merged.Aggregates, result)
		items = append(items, plan.Assign(column.Name, b.cast(result.Column, column.T)))
	}
	return &plan.Project{Input: merged, Items: items}
}

// result gives the aggregate's own columns from rows of the state.
func (sp *split) result(rows plan.Relation) plan.Relation {
	b, keyCount := sp.builder, len(sp.aggregate.Keys)
	if sp.partials == nil {
		keys := plan.Fresh(rows.Output()[:keyCount])
		whole := *sp.aggregate
		whole.Input, whole.Keys = under(rows, slices.Concat(keys, sp.reads)), slices.Clone(whole.Keys)
		for i, key := range keys {
			whole.Keys[i].Expr = key
		}
		return &whole
	}
	columns := rows.Output()
	var items []plan.Assignment
	for _, item := range slices.Concat(sp.aggregate.Keys, sp.aggregate.Aggregates) {
		result := plan.Assignment{Column: item.Column, Expr: columns[0]}
		if call, ok := item.Expr.(*plan.Call); ok && len(items) >= keyCount && isAverage(call) {
			result.Expr, columns = b.call("try_divide", columns[0], b.cast(columns[1], types.Double)), columns[1:]
		}
		items, columns = append(items, result), columns[1:]
	}
	return &plan.Project{Input: rows, Items: items}
}

// aggregate gives the groups that the watermark has closed, or all groups when there is none to close them.
func (s *step) aggregate(aggregate *plan.Aggregate, kept *state) plan.Relation {
	sp, input := splitAggregate(&s.builder, aggregate), aggregate.Input
	closing := s.shape.closingKey(aggregate)
	if closing >= 0 {
		input = s.dropLate(input, aggregate.Keys[closing].Expr)
	}
	if closing < 0 && sp.partials == nil {
		fresh := s.evaluate(sp.contribution(input))
		kept.add(fresh)
		return sp.result(unionAll(kept.rows(), fresh))
	}
	all := unionAll(kept.rows(), sp.contribution(input))
	if sp.partials != nil {
		all = sp.merge(all)
	}
	all = s.evaluate(all)
	if closing < 0 {
		kept.replace(all)
		return sp.result(all)
	}
	closed := s.passed(all.Output()[closing], s.after)
	kept.replace(&plan.Filter{Input: all, Condition: s.call("not", closed)})
	return sp.result(&plan.Filter{Input: all, Condition: closed})
}
