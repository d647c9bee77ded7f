package flows

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tarn/engine/eventlog"
	"tarn/engine/graph"
	"tarn/engine/refresh"
	"tarn/engine/report"
	"tarn/engine/tables"
	"tarn/lakehouse"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
)

// refresh brings a materialized view up to date in the way that package refresh chooses.
func (r *run) refresh(ctx context.Context, s *step) error {
	view, err := r.view(ctx, s, r.writer.Table)
	if err != nil {
		return err
	}
	if s.work, err = refresh.Prepare(ctx, view); err != nil {
		return err
	}
	if s.next.State, err = json.Marshal(s.work.State); err != nil {
		return err
	}
	s.Refresh, s.rows = s.work.String(), s.work.Rows
	if r.dataset.Declared.Spec.RefreshPolicy == "INCREMENTAL STRICT" && s.work.Technique == refresh.Recompute && view.Stored != nil {
		r.Warn(s.Flow, "Its refresh policy is INCREMENTAL STRICT, but it was recomputed: "+s.work.Reason+".")
	}
	switch {
	case s.work.Technique == refresh.NoOp:
		return nil
	case s.work.Replaces():
		err = r.writer.Replace(r.dataset.Definition)
	case s.work.Gone != nil:
		_, err = r.writer.Delete(ctx, r.query(s, s.work.Gone))
	}
	if err != nil {
		return err
	}
	return r.append(ctx, s)
}

// Verify recomputes a materialized view from its stored inputs and compares it with its table. It writes nothing.
func Verify(ctx context.Context, g *graph.Graph, d *graph.Dataset) (none report.Verification, _ error) {
	if reason := d.Behind(); reason != "" {
		return report.Verification{Unchecked: reason}, nil
	}
	f, store := d.Flows[0], g.World.Tables
	r := &run{Job: &Job{Graph: g}, dataset: d, store: store, tx: store.Begin(lakehouse.Author{})}
	defer r.tx.Close()
	s, err := r.bind(ctx, f)
	if diag.Condition(err) != "" {
		return report.Verification{Unchecked: diag.Problems(err)[0].Message}, nil
	} else if err != nil {
		return none, err
	}
	view, err := r.view(ctx, s, d.Stored)
	if err != nil {
		return none, err
	}
	rows, err := f.ReplaceViews(s.rows, func(view *graph.Flow, rows plan.Relation) (plan.Relation, error) { return view.Rules.Kept(ctx, rows) })
	if err == nil {
		rows, err = f.Rules.Kept(ctx, rows)
	}
	if err != nil {
		return none, err
	}
	return refresh.Verify(ctx, view, rows)
}

func (r *run) view(ctx context.Context, s *step, stored *tables.Table) (refresh.View, error) {
	f := s.Flow
	view := refresh.View{Store: r.store, Tx: r.tx, Name: r.dataset.Storage, Owner: r.Author.Pipeline, Query: s.rows, Settings: f.Scope.Settings}
	view.Full = r.dataset.Declared.Spec.RefreshPolicy == "FULL"
	if !r.Replace {
		view.Stored = stored
	}
	// A state that cannot be read only costs a recomputation.
	if view.Stored != nil && json.Unmarshal(s.next.State, &view.Last) != nil {
		view.Last = nil
	}
	declaration, err := json.Marshal([]any{r.dataset.Definition, f.CodeHash()})
	if err != nil {
		return view, err
	}
	view.Declaration = string(declaration)
	if view.Rules, err = rulePlans(ctx, f); err != nil {
		return view, err
	}
	byLabel := func(a, b *graph.Flow) int { return strings.Compare(a.Label, b.Label) }
	view.Views, err = rulePlans(ctx, slices.SortedFunc(maps.Values(f.Views), byLabel)...)
	return view, err
}

func rulePlans(ctx context.Context, flows ...*graph.Flow) ([]plan.Relation, error) {
	var plans []plan.Relation
	for _, f := range flows {
		if len(f.Rules.List) == 0 {
			continue
		}
		marked, err := f.Rules.Marked(ctx, f.Rows)
		if err != nil {
			return nil, err
		}
		plans = append(plans, marked)
	}
	return plans, nil
}

func planningEvent(f *graph.Flow, work *refresh.Work) eventlog.Event {
	technique := eventlog.Fields{"maintenance_type": "MAINTENANCE_TYPE_" + work.Technique, "is_chosen": true, "is_applicable": true, "reason": work.Reason}
	if work.Technique == refresh.Recompute {
		technique["incrementalization_issues"] = []eventlog.Fields{{"prevent_incrementalization": true, "reason": work.Reason}}
	}
	message := fmt.Sprintf("Flow '%s' has been planned to be executed as %s: %s.", f.Label, work.Technique, work.Reason)
	return About(f, eventlog.NewEvent(eventlog.PlanningInformation, message, eventlog.Fields{"technique_information": []eventlog.Fields{technique}}))
}
