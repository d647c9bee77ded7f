package graph

import (
	"context"
	"errors"

	"tarn/cdc"
	"tarn/engine/ingest"
	"tarn/engine/scope"
	"tarn/sparksql/analyze"
	"tarn/sparksql/plan"
)

// Simulation gives what datasets would hold if they were built now, as plans that read only the pipeline's sources
// and the tables that it trusts. It writes nothing.
type Simulation struct {
	Graph *Graph
	// Trust says which stored tables may stand for their datasets.
	Trust func(*Dataset) bool
	// Limit, when it is not zero, is the most rows that are read from each source. Sampled says that it cut one.
	Limit   int64
	Sampled bool

	contents map[*Dataset]plan.Relation
	samples  []*ingest.Loaded
}

// Close removes the samples of files, after which the plans are of no use.
func (s *Simulation) Close() (err error) {
	for _, sample := range s.samples {
		err = errors.Join(err, sample.Close())
	}
	return err
}

// Expand replaces the datasets that a part of a flow's query reads, and applies the drop rules of its views.
func (s *Simulation) Expand(ctx context.Context, f *Flow, rows plan.Relation) (plan.Relation, error) {
	rows, err := scope.ReplaceScans(rows, func(scan *plan.Scan) (plan.Relation, error) { return s.source(ctx, scan) })
	if err != nil {
		return nil, err
	}
	return f.ReplaceViews(rows, func(view *Flow, rows plan.Relation) (plan.Relation, error) { return view.Rules.Kept(ctx, rows) })
}

func (s *Simulation) source(ctx context.Context, scan *plan.Scan) (plan.Relation, error) {
	switch read := scan.Source.(type) {
	case *scope.TableRead:
		table := read.Table
		if d := s.Graph.Find(read.Name); d != nil && table == nil {
			if !s.Trust(d) {
				return s.simulated(ctx, d, read)
			}
			table = d.Stored
		}
		if s.Limit > 0 && table != nil && table.Rows() > s.Limit {
			s.Sampled = true
			return &plan.Limit{Input: &plan.Scan{Name: scan.Name, Columns: plan.Fresh(scan.Columns), Source: read}, Count: s.Limit}, nil
		}
	case *scope.FileRead:
		if s.Limit > 0 {
			sample, err := read.Sample(ctx, int(s.Limit))
			if err != nil {
				return nil, err
			}
			s.samples, s.Sampled = append(s.samples, sample), s.Sampled || sample.Cut
			return &plan.Scan{Columns: scan.Columns, Source: sample.Scan}, nil
		}
	}
	return nil, nil
}

func (s *Simulation) simulated(ctx context.Context, d *Dataset, read *scope.TableRead) (plan.Relation, error) {
	rows := s.contents[d]
	if rows == nil {
		inputs, err := s.Inputs(ctx, d)
		if err == nil {
			rows, err = s.Contents(ctx, d, inputs)
		}
		if err != nil {
			return nil, err
		}
		if s.contents == nil {
			s.contents = map[*Dataset]plan.Relation{}
		}
		s.contents[d] = rows
	}
	if !read.ChangeFeed {
		return plan.Alias(rows), nil
	}
	return d.Flows[0].Over(ctx, analyze.Tables{"built": rows},
		"SELECT *, 'insert' AS _change_type, 0L AS _commit_version, current_timestamp() AS _commit_timestamp FROM built")
}

// Inputs gives the rows that each of a dataset's flows would offer its rules. A flow with nothing to offer has nil.
func (s *Simulation) Inputs(ctx context.Context, d *Dataset) (inputs []plan.Relation, err error) {
	inputs = make([]plan.Relation, len(d.Flows))
	for i, f := range d.Flows {
		rows := f.Rows
		if marker, ok := rows.(*plan.Named); ok && f.Views[marker.Columns[0].ID] == f {
			rows = marker.Input // A view's own rules are yet to see these rows.
		}
		if rows != nil && err == nil {
			inputs[i], err = s.Expand(ctx, f, rows)
		}
	}
	return inputs, err
}

// Contents gives the rows that a dataset would hold after taking the given inputs, one for each flow.
func (s *Simulation) Contents(ctx context.Context, d *Dataset, inputs []plan.Relation) (plan.Relation, error) {
	var parts []plan.Relation
	for i, f := range d.Flows {
		if inputs[i] == nil {
			continue
		}
		rows, err := f.Rules.Kept(ctx, inputs[i])
		if err == nil && d.CDC != nil {
			rows, err = f.Events(ctx, rows, nil, cdc.Arrival{})
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, rows)
	}
	first := d.Flows[0]
	switch {
	case len(parts) == 0:
		return plan.Empty(d.Columns), nil
	case d.CDC != nil:
		return first.Over(ctx, analyze.Tables{cdc.Known: plan.UnionAll(parts...)}, d.CDC.Rows(cdc.Known))
	case d.Kind.Stored():
		return d.Numbered(ctx, d.Name, first.Scope.Settings, plan.UnionAll(parts...))
	default:
		return parts[0], nil
	}
}

// Over resolves SQL that the engine composed, under the flow's settings but always in ANSI mode.
func (f *Flow) Over(ctx context.Context, relations analyze.Tables, text string) (plan.Relation, error) {
	settings := f.Scope.Settings
	settings.Legacy = false
	return analyze.Analyzer{Catalog: relations, Settings: settings}.SQL(ctx, text)
}

// ReplaceViews puts, in place of each view with rules that a part of the flow's query reads, what replace makes of
// its rows. Inner views come first.
func (f *Flow) ReplaceViews(root plan.Relation, replace func(view *Flow, rows plan.Relation) (plan.Relation, error)) (_ plan.Relation, err error) {
	if len(f.Views) == 0 {
		return root, nil
	}
	return plan.Rewrite(root, func(r plan.Relation) plan.Relation {
		marker, ok := r.(*plan.Named)
		if !ok || len(marker.Columns) == 0 || f.Views[marker.Columns[0].ID] == nil || err != nil {
			return r
		}
		var rows plan.Relation
		if rows, err = replace(f.Views[marker.Columns[0].ID], marker.Input); err != nil {
			return r
		}
		return &plan.Named{Name: marker.Name, Input: plan.Visible(rows), Columns: marker.Columns}
	}), err
}
