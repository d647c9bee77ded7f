package streaming

import (
	"maps"
	"slices"

	"tarn/engine/totals"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

// checkStaticJoin refuses a join of a stream and a table whose output an earlier batch could not have settled.
func checkStaticJoin(join *plan.Join, leftStreams bool) error {
	switch kind := join.Kind; {
	case kind == plan.InnerJoin, leftStreams && kind != plan.RightJoin && kind != plan.FullJoin, !leftStreams && kind == plan.RightJoin:
		return nil
	}
	return refuse("a join that keeps the static rows that a stream has not matched")
}

// checkStreamJoin refuses a join of two streams that could never tell that a row has no match.
func (s *Shape) checkStreamJoin(join *plan.Join) error {
	if join.Lateral {
		return refuse("a lateral join of two streams")
	}
	for _, side := range s.sidesOf(join) {
		if side.givesUnmatched && len(side.bounds) == 0 {
			return diag.Unsupported(diag.Range{}, "an outer or anti join of two streams without a watermark and a time bound").
				WithHint("Give both streams a watermark, and bound one's time by the other's in the join's condition, " +
					"as in b.at BETWEEN a.at AND a.at + INTERVAL 1 HOUR.")
		}
	}
	return nil
}

// side is one stream of a join.
type side struct {
	plan.Relation
	bounds []bound
	// givesMatched and givesUnmatched say which of its rows the join gives alone, outside any pair.
	givesMatched, givesUnmatched bool

	// kept is the state, and fresh the batch's rows as the state has them.
	kept  *state
	fresh plan.Relation
}

func (s *Shape) sidesOf(join *plan.Join) []*side {
	is := func(kinds ...plan.JoinKind) bool { return slices.Contains(kinds, join.Kind) }
	return []*side{
		{
			Relation: join.Left, bounds: s.boundsOf(join.Condition, join.Left, join.Right),
			givesMatched: is(plan.SemiJoin), givesUnmatched: is(plan.LeftJoin, plan.FullJoin, plan.AntiJoin),
		},
		{Relation: join.Right, bounds: s.boundsOf(join.Condition, join.Right, join.Left), givesUnmatched: is(plan.RightJoin, plan.FullJoin)},
	}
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

// matchedMark stands in place of the rowMark of a row that an outer join has paired.
var matchedMark = &plan.Literal{Value: int64(2), T: types.Int}

// join gives what this batch settles: the pairs that have a row of it, and the rows that the join gives alone. Each
// side's state holds the rows that a later batch may still match.
func (s *step) join(join *plan.Join, kept []*state) plan.Relation {
	sides := s.shape.sidesOf(join)
	for i, side := range sides {
		rows := side.Relation
		if at := s.shape.eventTime(rows.Output()); at >= 0 {
			rows = s.dropLate(rows, rows.Output()[at])
		}
		side.kept, side.fresh = kept[i], s.evaluate(s.shape.sideRows(rows))
	}
	var parts []plan.Relation
	if givesPairs(join) {
		parts = s.meet(plan.InnerJoin, join.Condition, sides[0].kept.rows(), sides[0], sides[1])
	}
	for i, side := range sides {
		if side.givesMatched || side.givesUnmatched {
			parts = append(parts, s.settle(join, side, sides[1-i]))
		} else if len(side.bounds) > 0 {
			s.keepLive(side, side.all())
		} else {
			side.kept.add(side.fresh)
		}
	}
	for i, part := range parts {
		parts[i] = padded(part, join.Output())
	}
	return under(plan.UnionAll(parts...), join.Output())
}

func givesPairs(join *plan.Join) bool {
	return join.Kind != plan.SemiJoin && join.Kind != plan.AntiJoin
}

func (d *side) all() plan.Relation { return plan.UnionAll(d.kept.rows(), d.fresh) }

// as reads rows of a side's state under the side's own columns, and then their mark.
func (s *step) as(d *side, rows plan.Relation) plan.Relation {
	return under(plan.Alias(rows), append(s.shape.carriedBy(d.Relation), rowMark().Column))
}

// meet joins a side's new rows, and some of its earlier ones, to the rows of the other that they have not met.
func (s *step) meet(kind plan.JoinKind, condition plan.Expr, earlier plan.Relation, d, other *side) []plan.Relation {
	return []plan.Relation{
		&plan.Join{Kind: kind, Left: s.as(d, d.fresh), Right: s.as(other, other.all()), Condition: condition},
		&plan.Join{Kind: kind, Left: s.as(d, earlier), Right: s.as(other, other.fresh), Condition: condition},
	}
}

// settle notes which of a side's rows have found a match, and gives those that the join now gives alone.
func (s *step) settle(join *plan.Join, d, other *side) plan.Relation {
	marked := func(mark plan.Expr) plan.Relation {
		rows := d.kept.rows()
		return &plan.Filter{Input: rows, Condition: s.Call("=", rows.Output()[len(d.kept.columns)-1], mark)}
	}
	waiting := func(kind plan.JoinKind) plan.Relation {
		return plan.UnionAll(s.meet(kind, join.Condition, marked(one), d, other)...)
	}
	unmatched := s.evaluate(waiting(plan.AntiJoin))
	staying := unmatched
	if givesPairs(join) {
		matched := s.as(d, waiting(plan.SemiJoin))
		remarked := &plan.Project{Input: matched, Items: append(plan.Keep(s.shape.carriedBy(d.Relation)...), plan.Assign("row0", matchedMark))}
		staying = plan.UnionAll(marked(matchedMark), remarked, unmatched)
	}
	s.keepLive(d, staying)
	if d.givesMatched {
		return s.as(d, waiting(plan.SemiJoin))
	}
	return &plan.Filter{Input: s.as(d, unmatched), Condition: s.expired(d.bounds)}
}

// keepLive replaces a side's state with those of some rows that may still be matched.
func (s *step) keepLive(d *side, rows plan.Relation) {
	d.kept.replace(s.evaluate(&plan.Filter{Input: s.as(d, rows), Condition: s.Call("not", s.expired(d.bounds))}))
}

// padded gives rows in the order of some columns, with NULL for those that they lack.
func padded(rows plan.Relation, columns []*plan.Column) plan.Relation {
	has, project := plan.NewColumnSet(rows.Output()...), &plan.Project{Input: rows}
	for _, column := range columns {
		var e plan.Expr = &plan.Literal{T: column.T}
		if has[column.ID] {
			e = column
		}
		project.Items = append(project.Items, plan.Assign(column.Name, e))
	}
	return project
}
