package graph

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"tarn/engine/authz"
	"tarn/engine/expect"
	"tarn/engine/report"
	"tarn/lakehouse"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
)

// GenerationProperty holds a table's Generation.
const GenerationProperty = "tarn.generation"

// errUpstream stands for a mistake that is reported at another dataset.
var errUpstream = diag.Errorf(diag.Range{}, "PIPELINE_UPSTREAM_FAILURE", "A dataset that this query reads has a mistake.")

// resolver resolves datasets on demand: the first query to name one sets it going. It works on one goroutine.
type resolver struct {
	graph *Graph
	now   time.Time
	// path lists the datasets that are being resolved, each waiting for the next.
	path    []*Dataset
	preview func(*Dataset) bool
	// built is set while an update runs, when the tables that a flow reads are current.
	built bool
	// fault is a failure of storage, which is not the user's mistake.
	fault error
}

func (r *resolver) dataset(ctx context.Context, d *Dataset) {
	if d.progress != unresolved {
		return
	}
	_ = r.enter(d, func() error { // The error is in the graph.
		if d.Kind == report.TemporaryView || d.Kind == report.View {
			return r.view(ctx, d)
		}
		return r.table(ctx, d)
	})
}

// enter does the work of resolving a dataset, and reports the first mistake that it has.
func (r *resolver) enter(d *Dataset, work func() error) error {
	if at := slices.Index(r.path, d); at >= 0 {
		r.cycle(r.path[at:])
		return errUpstream
	}
	first := d.progress == unresolved
	d.progress, r.path = resolving, append(r.path, d)
	var err error
	if !d.Broken {
		err = work()
	}
	d.progress, r.path = resolved, r.path[:len(r.path)-1]
	if first {
		r.graph.Datasets = append(r.graph.Datasets, d)
	}
	d.Broken = d.Broken || slices.ContainsFunc(d.Inputs, func(input *Dataset) bool { return input.Broken })
	switch _, isMistake := errors.AsType[*diag.Error](err); {
	case d.Broken || err == nil:
	case isMistake:
		r.graph.fail(diag.Locate(err, d.Declared.At))
	default:
		r.fault = cmp.Or(r.fault, err)
	}
	if d.Broken = d.Broken || err != nil; d.Broken {
		return errUpstream
	}
	return nil
}

func (r *resolver) cycle(members []*Dataset) {
	if members[0].Broken {
		return
	}
	var labels []string
	for _, d := range members {
		d.Broken = true
		labels = append(labels, d.Label)
	}
	r.graph.fail(diag.Errorf(members[0].Declared.At, "PIPELINE_GRAPH_CYCLE", "These datasets form a cycle, each reading the next: %s -> %s.",
		strings.Join(labels, " -> "), labels[0]))
}

func (r *resolver) table(ctx context.Context, d *Dataset) error {
	if err := r.claim(ctx, d); r.preview != nil && (err != nil || r.preview(d)) {
		d.Stored = nil
	} else if err != nil {
		return err
	}
	if d.Excluded && d.Stored != nil {
		// Its readers see the table as it stands, whatever its code now says.
		d.Kind, d.Definition = report.Kind(d.Stored.Kind), d.Stored.Definition
		return nil
	}
	if err := r.resume(ctx, d); err != nil {
		return err
	}
	for _, f := range d.Flows {
		if err := r.query(ctx, f, &streams{flow: f, store: r.graph.Checkpoints}); err != nil {
			return diag.Locate(err, f.Declared.At)
		}
	}
	if d.Kind == "" {
		d.Kind = report.MaterializedView
		if first := d.Flows[0]; len(d.Flows) > 1 || first.Declared.Changes != nil || plan.IsStreaming(first.Query) {
			d.Kind = report.StreamingTable
		}
	}
	if d.Stored != nil && report.Kind(d.Stored.Kind) != d.Kind {
		return diag.Errorf(d.Declared.At, "CANNOT_CHANGE_DATASET_TYPE", "`%s` is stored as a %s and is now declared as a %s.",
			d.Label, strings.ToLower(d.Stored.Kind), strings.ToLower(string(d.Kind))).WithHint("Drop the table first.")
	}
	return r.settle(ctx, d)
}

// resume gives each flow its id and its checkpoint.
func (r *resolver) resume(ctx context.Context, d *Dataset) (err error) {
	d.Generation = uuid.NewString()
	fromStart := d.StartsOver() || d.Replays
	if !fromStart {
		d.Generation = d.Stored.Properties[GenerationProperty]
	}
	for _, f := range d.Flows {
		f.ID, f.Checkpoint = uuid.NewSHA1(uuid.NameSpaceOID, []byte(d.Generation+f.Name)).String(), nil
		if fromStart {
			continue
		}
		if f.Checkpoint, err = r.graph.Checkpoints.Load(ctx, f.Name, f.ID); err != nil {
			return err
		}
		if r.preview != nil && (f.Checkpoint == nil || f.Checkpoint.QueryHash != f.QueryHash) {
			d.Stored = nil
			return r.resume(ctx, d)
		}
	}
	return nil
}

// claim loads the table, and checks that this user and this pipeline may write it.
func (r *resolver) claim(ctx context.Context, d *Dataset) (err error) {
	world := r.graph.World
	if err := world.Check(authz.Write, d.Name); err != nil {
		return err
	}
	var owner string
	if d.Stored, err = world.Tables.Find(ctx, d.Storage); d.Stored != nil {
		owner = d.Stored.Owner
	} else if err == nil {
		var view lakehouse.Object
		view, err = world.Lake.Object(ctx, lakehouse.View, d.Storage)
		owner = view.Owner
	}
	switch isView := d.Stored == nil; {
	case errors.Is(err, lakehouse.ErrNotFound):
		return nil
	case err != nil:
		return err
	case owner == "":
		return diag.Errorf(d.Declared.At, "TABLE_OR_VIEW_ALREADY_EXISTS", "%s exists already, and no pipeline made it.", d.Name).
			WithHint("Drop it, or give the dataset another name.")
	case owner != r.graph.Pipeline.Name:
		return diag.Errorf(d.Declared.At, "TABLE_ALREADY_MANAGED", "%s belongs to the pipeline %s, and a table has one owner.", d.Name, owner).
			WithHint("Run this code under that pipeline's name, drop the table, or give the dataset another name.")
	case isView != (d.Kind == report.View):
		return diag.Errorf(d.Declared.At, "CANNOT_CHANGE_DATASET_TYPE", "`%s` cannot change between a view and a table.", d.Label).
			WithHint("Drop it first.")
	}
	return nil
}

func (r *resolver) view(ctx context.Context, d *Dataset) error {
	f := d.Flows[0]
	if d.Kind == report.TemporaryView {
		return r.viewFlow(ctx, f, nil)
	}
	if err := r.claim(ctx, d); err != nil && r.preview == nil {
		return err
	}
	if err := r.viewFlow(ctx, f, nil); err != nil {
		return err
	}
	if plan.IsStreaming(f.Query) {
		return diag.Errorf(d.Declared.At, "INVALID_FLOW_QUERY_TYPE.STREAMING_RELATION_FOR_PERSISTED_VIEW",
			"The published view `%s` reads a stream.", d.Label).WithHint("Make it a temporary view.")
	}
	for _, input := range d.Inputs {
		if input.Kind == report.TemporaryView || input.Declared.Private {
			return diag.Errorf(d.Declared.At, "INVALID_TEMP_OBJ_REFERENCE",
				"The published view `%s` reads `%s`, which only this pipeline can see.", d.Label, input.Label)
		}
	}
	return nil
}

func (r *resolver) viewFlow(ctx context.Context, f *Flow, reader *streams) (err error) {
	if err := r.query(ctx, f, reader); err != nil {
		return err
	}
	d := f.Dataset
	if f.Rows, err = d.renamed(f.Query); err != nil {
		return err
	}
	d.Columns, d.codeHash = plan.Schema(f.Rows), f.CodeHash()
	if len(d.Declared.Spec.Expectations) > 0 {
		marker := &plan.Named{Name: d.Label, Input: f.Rows, Columns: plan.Fresh(f.Rows.Output()), Whole: true}
		f.Rows, f.Views[marker.Columns[0].ID] = marker, f
	}
	return r.rules(ctx, f)
}

// query builds and analyses a flow's query. A view's takes the streams of the flow that reads it.
func (r *resolver) query(ctx context.Context, f *Flow, progress *streams) (err error) {
	if f.Scope, err = r.graph.World.Scope(f.Declared.Context); err != nil {
		return err
	}
	names := &flowNames{resolver: r, flow: f, streams: progress, views: map[*Dataset]*Flow{}}
	f.Scope.Settings.Now, f.Scope.Local, f.Views = r.now, names, map[plan.ColumnID]*Flow{}
	f.Scope.Warn = f.notice
	if progress != nil {
		// What a view finds in files is its reader's to report.
		f.Scope.Streams, f.Scope.Warn = progress, progress.flow.notice
	}
	var query syntax.Relation
	if f.Declared.Snapshots != nil {
		f.Eager = true
		query, err = f.nextSnapshot(ctx, names)
	} else {
		query, err = f.Declared.Query(ctx, names)
	}
	if f.Query = nil; err != nil || query == nil {
		return err
	}
	if changes := f.Declared.Changes; changes != nil && changes.Where != nil {
		query = &syntax.Filter{Span: changes.Span, Input: query, Condition: changes.Where}
	}
	f.qualifiers = qualifiers(query)
	if f.Query, err = f.Scope.Analyze(ctx, query); err == nil {
		f.sources = outsideSources(f.Query, names.viewPlans)
	}
	return err
}

func qualifiers(query syntax.Relation) []string {
	var names []string
	syntax.Walk(query, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Alias:
			names = append(names, node.Name)
		case *syntax.Table:
			names = append(names, node.Name.Last())
		}
		return true
	})
	return names
}

func (r *resolver) rules(ctx context.Context, f *Flow) error {
	d := f.Dataset
	f.Rules = expect.Rules{List: d.Declared.Spec.Expectations, Analyzer: f.Scope.Analyzer(), Qualifiers: append(f.qualifiers, d.Name.Table)}
	return f.Rules.Check(ctx, f.Rows)
}

// Rebuild resolves an Eager flow again, now that its inputs are current.
func (g *Graph) Rebuild(ctx context.Context, f *Flow) error {
	g.rebuilding.Lock()
	defer g.rebuilding.Unlock()
	r := &resolver{graph: g, now: g.World.Lake.Now(), built: true}
	if err := r.query(ctx, f, &streams{flow: f, store: g.Checkpoints}); err != nil || f.Query == nil {
		return err
	}
	return r.settle(ctx, f.Dataset)
}
