// Package streaming runs the flows whose output for a batch depends on earlier batches: aggregates, deduplication and
// joins of two streams.
//
// Analyze says what kind of stream a query is, and refuses those that cannot run. Step replaces each stateful operator
// with a plan over the batch and the operator's state. State lives in hidden tables of the flow's target, and changes
// in the flow's own transaction, so it is exactly as far along as the checkpoint.
package streaming

import (
	"slices"

	"tarn/engine/tables"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
)

// Shape is what a streaming query needs.
type Shape struct {
	// Complete is set when each batch gives the whole result, which replaces the target's rows.
	Complete bool

	settings plan.Settings
	query    plan.Relation
	// operators and watermarks stand after those that feed them.
	operators  []plan.Relation
	watermarks []*plan.Watermark
	flows      map[plan.Relation]flow
	// delays has the columns that tell event time, with their watermarks' delays in microseconds.
	delays map[plan.ColumnID]int64
	// carried has the columns that pass through a join of two streams.
	carried plan.ColumnSet
	// signatures describes each operator's state.
	signatures []string
}

// flow is how a relation's rows change from batch to batch.
type flow int

const (
	static flow = iota
	appending
	replacing
)

// Analyze refuses a query that cannot run as a stream.
func Analyze(settings plan.Settings, query plan.Relation) (*Shape, error) {
	s := &Shape{settings: settings, query: query, flows: map[plan.Relation]flow{}, delays: map[plan.ColumnID]int64{}, carried: plan.ColumnSet{}}
	result, err := s.visit(query)
	if err != nil {
		return nil, err
	}
	s.Complete = result == replacing
	if !s.Stateful() {
		return s, nil
	}
	s.findCarried()
	origins := traceOrigins(query)
	for _, operator := range s.operators {
		// A pair can be older than the watermark that its newer row has moved, and would be dropped as late.
		if s.followsWatermark(operator) && slices.ContainsFunc(plan.Inputs(operator), s.joinsStreams) {
			return nil, refuse("a step that follows a watermark after a join of two streams")
		}
		kept := s.keptBy(operator)
		for _, columns := range kept {
			if err := (tables.Definition{Columns: columns}).Check(); err != nil {
				return nil, refuse("keeping the state of this stream (" + err.Error() + ")")
			}
		}
		s.signatures = append(s.signatures, s.signature(operator, kept, origins))
	}
	return s, nil
}

// Stateful reports whether a batch must go through Step. A nil Shape stands for a query that is no stream.
func (s *Shape) Stateful() bool { return s != nil && len(s.operators) > 0 }

func refuse(what string) error {
	return diag.Unsupported(diag.Range{}, "%s", what).WithHint("A materialized view over the same tables can do it.")
}

func (s *Shape) visit(r plan.Relation) (result flow, err error) {
	if known, ok := s.flows[r]; ok {
		return known, nil
	}
	for _, subquery := range plan.Subqueries(r) {
		if plan.IsStreaming(subquery.Plan) {
			return static, refuse("a stream inside a subquery")
		}
	}
	if window, ok := r.(*plan.TimeWindow); ok && window.Session && plan.IsStreaming(r) {
		return static, refuse("session_window on a stream")
	}
	var inputs []flow
	for _, input := range plan.Inputs(r) {
		of, err := s.visit(input)
		if err != nil {
			return static, err
		}
		inputs, result = append(inputs, of), max(result, of)
	}
	switch scan, isScan := r.(*plan.Scan); {
	case isScan && scan.Streaming:
		result = appending
	case result == replacing && slices.Contains(inputs, appending):
		err = refuse("combining a stream with an aggregate that has no watermark")
	case result == appending:
		s.traceEventTime(r)
		result, err = s.overStream(r, inputs)
	}
	s.flows[r] = result
	return result, err
}

// overStream judges a node with an input that appends.
func (s *Shape) overStream(r plan.Relation, inputs []flow) (flow, error) {
	switch r := r.(type) {
	case *plan.Named, *plan.Filter, *plan.Generate, *plan.Sample, *plan.TimeWindow:
	case *plan.Watermark:
		if s.watermarks = append(s.watermarks, r); hasWatermark(r.Input) {
			return static, refuse("a second watermark on one stream")
		}
	case *plan.Project:
		if slices.ContainsFunc(plan.Exprs(r), hasWindowFunction) {
			return static, refuse("a window function over a stream")
		}
	case *plan.Join:
		if inputs[0] != inputs[1] {
			return appending, checkStaticJoin(r, inputs[0] == appending)
		}
		s.operators = append(s.operators, r)
		return appending, s.checkStreamJoin(r)
	case *plan.SetOp:
		if r.Kind != plan.Union || slices.Contains(inputs, static) {
			return static, refuse("a set operation on a stream, other than a union of streams")
		}
		if !r.All {
			s.operators = append(s.operators, r)
		}
	case *plan.Distinct:
		if s.operators = append(s.operators, r); r.WithinWatermark && s.eventTime(r.Output()) < 0 {
			return static, diag.Errorf(diag.Range{}, "UNSUPPORTED_OPERATION", "dropDuplicatesWithinWatermark needs a watermark.").
				WithHint("Call withWatermark first, and keep its column.")
		}
	case *plan.Aggregate:
		if s.operators = append(s.operators, r); s.closingKey(r) < 0 {
			return replacing, nil
		}
	case *plan.Sort, *plan.Limit:
		return static, refuse("ORDER BY or LIMIT on a stream, other than after an aggregate without a watermark")
	default:
		return static, refuse("a recursive query over a stream")
	}
	return appending, nil
}

func hasWatermark(r plan.Relation) (found bool) {
	plan.Walk(r, func(r plan.Relation) bool {
		_, is := r.(*plan.Watermark)
		found = found || is && plan.IsStreaming(r)
		return !found
	})
	return found
}

func hasWindowFunction(e plan.Expr) bool {
	return plan.Contains(e, func(e plan.Expr) bool {
		_, ok := e.(*plan.Window)
		return ok
	})
}

// traceEventTime marks the columns of a node that carry a watermarked column unchanged, or a window over one.
func (s *Shape) traceEventTime(r plan.Relation) {
	carry := func(to *plan.Column, from plan.Expr) {
		if column, ok := from.(*plan.Column); ok {
			if delay, marked := s.delays[column.ID]; marked {
				s.delays[to.ID] = delay
			}
		}
	}
	switch r := r.(type) {
	case *plan.Watermark:
		s.delays[r.Column.ID] = r.Delay.Microseconds()
	case *plan.TimeWindow:
		carry(r.Window, r.Time)
	default:
		eachOrigin(r, carry)
	}
}

// eventTime gives the position of the column that tells event time, a window before a timestamp, or -1.
func (s *Shape) eventTime(columns []*plan.Column) int {
	found := -1
	for i, column := range columns {
		if _, marked := s.delays[column.ID]; marked && (found < 0 || column.T.IsNested() && !columns[found].T.IsNested()) {
			found = i
		}
	}
	return found
}

// followsWatermark reports whether an operator drops the rows that are late.
func (s *Shape) followsWatermark(operator plan.Relation) bool {
	if aggregate, ok := operator.(*plan.Aggregate); ok {
		return s.closingKey(aggregate) >= 0
	}
	return slices.ContainsFunc(plan.Inputs(operator), func(input plan.Relation) bool { return s.eventTime(input.Output()) >= 0 })
}

// closingKey gives the position of the key by which a watermark closes an aggregate's groups, or -1.
func (s *Shape) closingKey(aggregate *plan.Aggregate) int {
	key := s.eventTime(plan.Assigned(aggregate.Keys))
	if slices.ContainsFunc(aggregate.Sets, func(set []int) bool { return !slices.Contains(set, key) }) {
		return -1
	}
	return key
}

// Changed says why the stored state of a flow that has already run does not fit the query, or nothing when it does.
func (s *Shape) Changed(stored []byte) string {
	was, err := decodeProgress(stored)
	switch {
	case err != nil:
		return err.Error()
	case slices.Equal(was.Operators, s.signatures):
		return ""
	case len(s.signatures) == 0:
		return "its query no longer aggregates, deduplicates or joins streams"
	case len(was.Operators) == 0:
		return "its query now aggregates, deduplicates or joins streams, and has no state for the rows already read"
	}
	return "the keys, windows or aggregates of its query changed, or a side of its join of streams did, so the stored state no longer fits"
}
