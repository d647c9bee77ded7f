package engine

import (
	"context"
	"errors"
	"fmt"

	"tarn/engine/define"
	"tarn/engine/graph"
	"tarn/engine/refresh"
	"tarn/engine/report"
	"tarn/sparksql/plan"
)

// Verify recomputes each materialized view from its stored inputs and compares it with its table. It writes nothing.
func (e *Engine) Verify(ctx context.Context, pipeline *define.Pipeline) ([]report.Verification, error) {
	g, err := graph.Resolve(ctx, e.World, pipeline, graph.Options{})
	if err != nil {
		return nil, err
	}
	if len(g.Mistakes) > 0 {
		return nil, errors.Join(g.Mistakes...)
	}
	var all []report.Verification
	for _, d := range g.Datasets {
		if d.Kind != report.MaterializedView {
			continue
		}
		result := report.Verification{Name: d.Label, Unchecked: g.Behind(d)}
		if result.Unchecked == "" {
			if err := e.verify(ctx, d, &result); err != nil {
				return nil, fmt.Errorf("verify %s: %w", d.Label, err)
			}
		}
		all = append(all, result)
	}
	return all, nil
}

func (e *Engine) verify(ctx context.Context, d *graph.Dataset, result *report.Verification) error {
	f := d.Flows[0]
	rows, err := f.ReplaceViews(f.Rows, func(view *graph.Flow, rows plan.Relation) (plan.Relation, error) { return view.Rules.Kept(ctx, rows) })
	if err == nil {
		rows, err = f.Rules.Kept(ctx, rows)
	}
	if err != nil {
		return err
	}
	if name := refresh.Unrepeatable(rows); name != "" {
		result.Unchecked = "Its query uses " + name + ", so it may give other rows each time."
		return nil
	}
	result.Stored = d.Stored.Rows()
	result.Missing, result.Extra, err = refresh.Compare(ctx, refresh.View{Store: e.Tables, Stored: d.Stored, Query: rows, Settings: f.Scope.Settings})
	return err
}
