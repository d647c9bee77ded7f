package streaming

import (
	"maps"
	"slices"

	"tarn/engine/totals"
	"tarn/sparksql/plan"
)

// checkJoin refuses a join whose output an earlier batch could not have settled.
func checkJoin(join *plan.Join, left, right bool) error {
	switch kind := join.Kind; {
	case left && right && (kind != plan.InnerJoin || join.Lateral):
		return refuse("a join of two streams other than an inner one")
	case kind == plan.InnerJoin, left && kind != plan.RightJoin && kind != plan.FullJoin, right && kind == plan.RightJoin:
		return nil
	}
	return refuse("a join that keeps the static rows that a stream has not matched")
}

// joinsStreams reports whether a join of two streams feeds a relation.
func (s *Shape) joinsStreams(r plan.Relation) (found bool) {
	plan.Walk(r, func(r plan.Relation) bool {
		_, isJoin := r.(*plan.Join)
		found = found || isJoin && slices.Contains(s.operators, r)
		return !found
	})
	return found
}

// findCarried notes the columns that the query reads from the sides of its joins of streams.
func (s *Shape) findCarried() {
	needs := plan.Needs(s.query)
	for _, operator := range s.operators {
		if join, ok := operator.(*plan.Join); ok {
			maps.Copy(s.carried, needs[join.Left])
			maps.Copy(s.carried, needs[join.Right])
		}
	}
}

// carriedBy gives the columns of a join, or of one of its sides, that the state keeps. A source may gain others freely.
func (s *Shape) carriedBy(r plan.Relation) []*plan.Column {
	return slices.DeleteFunc(slices.Clone(r.Output()), func(column *plan.Column) bool { return !s.carried[column.ID] })
}

// sideRows is what a join's state keeps of one side.
func (s *Shape) sideRows(side plan.Relation) plan.Relation {
	return &plan.Project{Input: side, Items: append(totals.Numbered("value", s.carriedBy(side)), rowMark())}
}

// join gives the pairs that have a row of this batch. Each side's state holds all the rows that it has ever had.
func (s *step) join(join *plan.Join, left, right *state) plan.Relation {
	newLeft, newRight := s.remember(join.Left, left), s.remember(join.Right, right)
	pairs := func(lefts, rights plan.Relation) plan.Relation {
		return &plan.Join{Left: under(lefts, s.shape.carriedBy(join.Left)), Right: under(rights, s.shape.carriedBy(join.Right)), Condition: join.Condition}
	}
	both := plan.UnionAll(pairs(newLeft, plan.UnionAll(right.rows(), newRight)), pairs(left.rows(), plan.Alias(newRight)))
	whole, found := &plan.Project{Input: both}, both.Output()
	for _, column := range join.Output() {
		item := plan.Assignment{Column: column, Expr: &plan.Literal{T: column.T}}
		if s.shape.carried[column.ID] {
			item.Expr, found = found[0], found[1:]
		}
		whole.Items = append(whole.Items, item)
	}
	return whole
}

// remember adds a side's new rows to its state, and gives them as the state has them.
func (s *step) remember(side plan.Relation, kept *state) plan.Relation {
	if at := s.shape.eventTime(side.Output()); at >= 0 {
		side = s.dropLate(side, side.Output()[at])
	}
	rows := s.evaluate(s.shape.sideRows(side))
	kept.add(rows)
	return rows
}
