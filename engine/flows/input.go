package flows

import (
	"context"
	"fmt"
	"slices"

	"tarn/engine/checkpoint"
	"tarn/engine/expect"
	"tarn/engine/graph"
	"tarn/engine/places"
	"tarn/engine/report"
	"tarn/engine/scope"
	"tarn/engine/streaming"
	"tarn/engine/tables"
	"tarn/lakehouse"
	"tarn/sparksql/plan"
)

// input binds one flow's leaves, and works out the checkpoint that follows.
type input struct {
	run  *run
	step *step
	last checkpoint.Checkpoint
	// versions makes every mention of a table read the same version.
	versions map[string]*tables.Table
	// streamed is set when some stream has something new, and changed when some batch input has.
	streamed, changed bool
}

func (r *run) bind(ctx context.Context, f *graph.Flow) (s *step, err error) {
	s = &step{
		Result: Result{Flow: f, Views: map[*graph.Dataset]expect.Counts{}},
		read:   map[string][]places.File{}, violations: map[*graph.Dataset]plan.Relation{},
	}
	in := &input{run: r, step: s, versions: map[string]*tables.Table{}}
	if f.Checkpoint != nil {
		in.last = *f.Checkpoint
	}
	if f.Declared.Once && f.Checkpoint != nil || f.Query == nil {
		s.Idle, s.next = true, in.last
		s.next.FlowID, s.next.QueryHash, s.next.CodeHash = f.ID, f.QueryHash, f.CodeHash()
		s.next.Tables = nil // A flow that will read no more holds no history back.
		return s, nil
	}
	s.next = checkpoint.Checkpoint{
		FlowID: f.ID, QueryHash: f.QueryHash, CodeHash: f.CodeHash(), State: in.last.State,
		Tables: map[string]lakehouse.Position{}, Files: map[string]checkpoint.Files{}, Inputs: map[string]lakehouse.Position{},
	}
	s.inputs = map[*plan.Scan]plan.Relation{}
	s.rows, err = scope.ReplaceScans(f.Rows, func(scan *plan.Scan) (_ plan.Relation, err error) {
		switch read := scan.Source.(type) {
		case *scope.TableRead:
			s.inputs[scan], err = in.table(ctx, scan, read)
		case *scope.FileRead:
			s.inputs[scan] = in.files(scan, read)
		}
		return s.inputs[scan], err
	})
	if err == nil && plan.IsStreaming(f.Query) {
		s.shape, err = streaming.Analyze(f.Scope.Settings, f.Rows)
	}
	switch {
	case s.shape.Stateful() && f.Checkpoint == nil:
		// The first batch starts the state, even without input.
	case plan.IsStreaming(f.Query):
		s.Idle = !in.streamed
	case r.Repeat && f.Checkpoint != nil && f.Snapshot == nil:
		s.Idle = !in.changed
	}
	return s, err
}

func (in *input) table(ctx context.Context, scan *plan.Scan, read *scope.TableRead) (rows plan.Relation, err error) {
	key, table := read.Key(), read.Table
	if table == nil {
		if table = in.versions[key]; table == nil {
			if table, err = read.Latest(ctx, in.run.store); err != nil {
				return nil, err
			}
			in.versions[key] = table
		}
	}
	if err := in.run.tx.Read(ctx, table); err != nil {
		return nil, err
	}
	if !scan.Streaming {
		if in.run.dataset.Kind == report.MaterializedView || in.step.Flow.FromSnapshots() {
			in.step.next.Inputs[key] = table.Position()
			in.changed = in.changed || !table.IsAt(in.last.Inputs[key])
		}
		pinned := *read
		pinned.Table = table
		return &plan.Scan{Name: scan.Name, Columns: scan.Columns, Source: &pinned}, nil
	}
	rows, isNew, err := read.Since(ctx, table, in.last.Tables[key])
	in.step.next.Tables[key], in.streamed = table.Position(), in.streamed || isNew
	return rows, err
}

func (in *input) files(scan *plan.Scan, read *scope.FileRead) plan.Relation {
	if !scan.Streaming {
		in.noteBatch(read)
		return nil
	}
	taken := *read
	if in.run.Continuous && !in.run.Replace && !in.step.Flow.Declared.Once && len(read.Batches) > 1 {
		taken.Batches, in.step.More = read.Batches[:1], true
	}
	if saved, ok := in.last.Files[read.Key]; ok && saved.Selection != read.Selection {
		in.run.Warn(in.step.Flow, fmt.Sprintf("The stream read %s and now reads %s. Rows from the earlier path stay.", saved.Selection, read.Selection))
	}
	in.step.next.Files[read.Key] = checkpoint.Files{Selection: read.Selection, State: read.State}
	for _, batch := range taken.Batches {
		in.step.read[read.Key] = slices.Concat(in.step.read[read.Key], batch.Files)
		in.streamed = true
	}
	return &plan.Scan{Name: scan.Name, Columns: scan.Columns, Source: &taken, Streaming: true}
}

// noteBatch remembers which files a batch read took, so that a later update can tell whether they have changed.
func (in *input) noteBatch(read *scope.FileRead) {
	listing := read.Fingerprint()
	in.step.next.Listings = append(in.step.next.Listings, listing)
	in.changed = in.changed || !slices.Contains(in.last.Listings, listing)
}
