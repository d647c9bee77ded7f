package streaming

import (
	"slices"

	"tarn/sparksql/calendar"
	"tarn/sparksql/functions"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

// bound says that a row of one side of a join matches only rows of the other whose event time, once shift microseconds
// are added, is at most limit. The other side's late rows are dropped, so the watermark ends the row's chances.
type bound struct {
	limit plan.Expr
	shift int64
}

// boundsOf finds in a join's condition the bounds on the rows of one side.
func (s *Shape) boundsOf(condition plan.Expr, side, other plan.Relation) (bounds []bound) {
	at := s.eventTime(other.Output())
	if at < 0 {
		return nil
	}
	own := plan.NewColumnSet(side.Output()...)
	for _, pair := range orderedPairs(condition) {
		earlier, later := pair[0], pair[1]
		shift, ok := s.shiftOf(earlier, other.Output()[at])
		foreign := slices.ContainsFunc(plan.Reads(later), func(column *plan.Column) bool { return !own[column.ID] })
		if ok && !foreign && later.Type().Equal(earlier.Type()) && !plan.IsVolatile(later) && !plan.HasSubquery(later) {
			bounds = append(bounds, bound{limit: later, shift: shift})
		}
	}
	return bounds
}

// orderedPairs lists the pairs of which a condition says that the first is at most the second, and neither is NULL.
func orderedPairs(condition plan.Expr) (pairs [][2]plan.Expr) {
	for _, conjunct := range plan.Conjuncts(condition) {
		call, ok := conjunct.(*plan.Call)
		// Two windows are ordered by their starts, and the watermark judges their ends.
		if !ok || len(call.Args) < 2 || call.Name != "=" && call.Args[0].Type().IsNested() {
			continue
		}
		switch a, b := call.Args[0], call.Args[1]; call.Name {
		case "<", "<=":
			pairs = append(pairs, [2]plan.Expr{a, b})
		case ">", ">=":
			pairs = append(pairs, [2]plan.Expr{b, a})
		case "=":
			pairs = append(pairs, [2]plan.Expr{a, b}, [2]plan.Expr{b, a})
		case "between":
			pairs = append(pairs, [2]plan.Expr{b, a}, [2]plan.Expr{a, call.Args[2]})
		}
	}
	return pairs
}

// shiftOf reports whether an expression is the event time moved by constant intervals, and the least that they add.
func (s *Shape) shiftOf(e plan.Expr, eventTime *plan.Column) (int64, bool) {
	if column, ok := e.(*plan.Column); ok {
		return 0, column.ID == eventTime.ID
	}
	call, ok := e.(*plan.Call)
	if !ok || call.Name != "+" && call.Name != "-" || len(call.Args) != 2 || call.Args[1].Type().Kind != types.KindDayTime {
		return 0, false
	}
	folded, _, _ := functions.Fold(s.settings, call.Args[1])
	by, constant := folded.(int64)
	if call.Name == "-" {
		by = -by
	}
	if max(by, -by) >= calendar.Day && !calendar.IsUTC(s.settings.Location()) {
		// Days are added on the wall clock, which a zone may move by as much as a day.
		by -= calendar.Day
	}
	shift, ok := s.shiftOf(call.Args[0], eventTime)
	return shift + by, ok && constant
}

// expired is true for the rows that no later batch can match. It is never NULL.
func (s *step) expired(bounds []bound) plan.Expr {
	var expired plan.Expr = &plan.Literal{Value: false, T: types.Boolean}
	for _, b := range bounds {
		expired = s.Call("or", expired, s.Call("isnull", b.limit))
		if s.after != noWatermark {
			expired = s.Call("or", expired, s.passed(b.limit, s.after+b.shift))
		}
	}
	return expired
}
