package graph

import (
	"tarn/engine/report"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
)

// FromSnapshots reports whether the flow takes whole snapshots, where another CDC flow takes events.
func (f *Flow) FromSnapshots() bool {
	return f.Declared.Changes != nil && f.Declared.Changes.SequenceBy == nil
}

// checkStreaming refuses a stream where a batch belongs, and the reverse.
func (f *Flow) checkStreaming() error {
	if f.Query == nil {
		return nil
	}
	at, target := f.Declared.At, f.Dataset.Label
	switch streams := plan.IsStreaming(f.Query); {
	case streams && f.Dataset.Kind == report.MaterializedView:
		return diag.Errorf(at, "INVALID_FLOW_QUERY_TYPE.STREAMING_RELATION_FOR_MATERIALIZED_VIEW", "The materialized view `%s` reads a stream.", target).
			WithHint("Read its input as a batch, or declare a streaming table.")
	case streams && f.Declared.Once && f.Declared.Changes == nil:
		return diag.Errorf(at, "INVALID_FLOW_QUERY_TYPE.STREAMING_RELATION_FOR_ONCE_FLOW", "The ONCE flow `%s` reads a stream.", f.Label).
			WithHint("Read its input as a batch.")
	case streams && f.FromSnapshots():
		return diag.Errorf(at, "INVALID_FLOW_QUERY_TYPE", "The flow `%s` takes snapshots, and its source is a stream.", f.Label)
	case streams:
		return checkStateless(f.Query)
	case f.Dataset.Kind == report.StreamingTable && !f.Declared.Once && !f.FromSnapshots():
		return diag.Errorf(at, "INVALID_FLOW_QUERY_TYPE.BATCH_RELATION_FOR_STREAMING_TABLE", "The query for the streaming table `%s` reads no stream.", target).
			WithHint("Put STREAM before its source, or declare a materialized view.")
	default:
		return nil
	}
}

// checkStateless accepts the streaming queries whose result is the sum of their results for each batch.
func checkStateless(query plan.Relation) (err error) {
	plan.Walk(query, func(r plan.Relation) bool {
		if !plan.IsStreaming(r) {
			return false
		}
		if what := stateful(r); what != "" && err == nil {
			err = diag.Unsupported(diag.Range{}, "%s", what).WithHint("A materialized view over the same tables can do it.")
		}
		return err == nil
	})
	return err
}

func stateful(r plan.Relation) string {
	for _, subquery := range plan.Subqueries(r) {
		if plan.IsStreaming(subquery.Plan) {
			return "a stream inside a subquery"
		}
	}
	switch r := r.(type) {
	case *plan.Scan, *plan.Named, *plan.Filter, *plan.Generate, *plan.Sample, *plan.Watermark, *plan.TimeWindow:
		return ""
	case *plan.Project:
		for _, item := range r.Items {
			if plan.Contains(item.Expr, func(e plan.Expr) bool { _, ok := e.(*plan.Window); return ok }) {
				return "a window function over a stream"
			}
		}
		return ""
	case *plan.Join:
		return statefulJoin(r)
	case *plan.SetOp:
		for _, input := range r.Inputs {
			if r.Kind != plan.Union || !r.All || !plan.IsStreaming(input) {
				return "a set operation on a stream, other than UNION ALL of streams"
			}
		}
		return ""
	default:
		return "grouping, DISTINCT, ORDER BY or LIMIT on a stream"
	}
}

func statefulJoin(join *plan.Join) string {
	left, right := plan.IsStreaming(join.Left), plan.IsStreaming(join.Right)
	switch {
	case left && right:
		return "a join of two streams"
	case join.Kind == plan.InnerJoin, left && join.Kind != plan.RightJoin && join.Kind != plan.FullJoin, right && join.Kind == plan.RightJoin:
		return ""
	default:
		return "a join that keeps the static rows that a stream has not matched"
	}
}
