package graph

import (
	"tarn/engine/report"
	"tarn/engine/streaming"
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
		return diag.Errorf(at, "INVALID_FLOW_QUERY_TYPE.STREAMING_RELATION_FOR_MATERIALIZED_VIEW", "The materialized view `%s` reads a stream.",
			target).
			WithHint("Read its input as a batch, or declare a streaming table.")
	case streams && f.Declared.Once && f.Declared.Changes == nil:
		return diag.Errorf(at, "INVALID_FLOW_QUERY_TYPE.STREAMING_RELATION_FOR_ONCE_FLOW", "The ONCE flow `%s` reads a stream.", f.Label).
			WithHint("Read its input as a batch.")
	case streams && f.FromSnapshots():
		return diag.Errorf(at, "INVALID_FLOW_QUERY_TYPE", "The flow `%s` takes snapshots, and its source is a stream.", f.Label)
	case streams:
		return f.checkState()
	case f.Dataset.Kind == report.StreamingTable && !f.Declared.Once && !f.FromSnapshots():
		return diag.Errorf(at, "INVALID_FLOW_QUERY_TYPE.BATCH_RELATION_FOR_STREAMING_TABLE", "The query for the streaming table `%s` reads no stream.",
			target).
			WithHint("Put STREAM before its source, or declare a materialized view.")
	default:
		return nil
	}
}

// checkState refuses a stream that cannot run, and blocks one that its stored state no longer fits.
func (f *Flow) checkState() error {
	shape, err := streaming.Analyze(f.Scope.Settings, f.Query)
	if err != nil {
		return err
	}
	if sink := f.Dataset.Declared.Sink; shape.Complete && sink != "" {
		return diag.Errorf(f.Declared.At, "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION",
			"The flow `%s` aggregates a stream without a watermark, which rewrites its table, and the sink `%s` is only appended to.", f.Label, sink).
			WithHint("Group by a window over a watermarked column, or give the aggregate a table of its own.")
	}
	if shape.Complete && (len(f.Dataset.Flows) > 1 || f.Declared.Changes != nil) {
		return diag.Errorf(f.Declared.At, "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION",
			"The flow `%s` aggregates a stream without a watermark, which rewrites `%s`, so it must be that table's only flow, and no CDC flow.",
			f.Label, f.Dataset.Label).WithHint("Group by a window over a watermarked column, or give the aggregate a table of its own.")
	}
	if f.Checkpoint != nil && !f.Declared.Once {
		if change := shape.Changed(f.Checkpoint.State); change != "" {
			f.Dataset.blockStream(change)
		}
	}
	return nil
}
