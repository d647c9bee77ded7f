package graph

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"tarn/engine/define"
	"tarn/engine/exec"
	"tarn/engine/report"
	"tarn/engine/scope"
	"tarn/sparksql/analyze"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
)

// flowNames is the pipeline as one flow's query sees it. Each dataset that the query names becomes an edge.
// It is the flow's scope.Local and its define.FlowScope.
type flowNames struct {
	resolver *resolver
	flow     *Flow
	streams  *streams
	// views holds the views that were resolved for this reader.
	views map[*Dataset]*Flow
	// viewPlans lists the plans of all the views that the query reads.
	viewPlans []plan.Relation
}

func (n *flowNames) Names() []string { return n.resolver.graph.labels() }

func (n *flowNames) Function(name syntax.Name) *analyze.Function {
	if functions := n.resolver.graph.Pipeline.Functions; functions != nil {
		return functions(name)
	}
	return nil
}

func (n *flowNames) Table(ctx context.Context, s *scope.Scope, ref analyze.TableRef) (analyze.Table, error) {
	d := n.resolver.graph.lookup(ref.Name, s.Context)
	if d == nil && n.resolver.graph.unreadable(ref.Name) {
		n.flow.Dataset.Broken = true
		return analyze.Table{}, errUpstream
	}
	if d == nil {
		return analyze.Table{}, nil
	}
	n.link(d)
	if scope.TravelsInTime(ref) {
		return analyze.Table{}, diag.Unsupported(ref.At, "time travel on `%s` inside the pipeline that writes it", d.Label)
	}
	if d.Kind == report.TemporaryView || d.Kind == report.View {
		view, err := n.view(ctx, d, ref)
		return analyze.Table{Plan: view, Name: qualifier(d, ref)}, err
	}
	if err := n.resolve(ctx, d); err != nil {
		return analyze.Table{}, err
	}
	scan, err := scope.NewTableRead(d.Name, d.Storage, d.ColumnsAsRead(), ref)
	return analyze.Table{Plan: scan, Name: qualifier(d, ref)}, err
}

// qualifier lets a query that reads LIVE.t write LIVE.t.column.
func qualifier(d *Dataset, ref analyze.TableRef) syntax.Name {
	if len(scope.WithoutLive(ref.Name)) < len(ref.Name) {
		return ref.Name
	}
	return scope.Parts(d.Name)
}

// Declares makes the flow wait for the dataset, and be resolved again once that has had its update.
func (n *flowNames) Declares(ctx context.Context, name syntax.Name, subject *scope.Subject) error {
	d := n.resolver.graph.lookup(name, n.flow.Declared.Context)
	if d == nil {
		return nil
	}
	n.link(d)
	if err := n.resolve(ctx, d); err != nil {
		return err
	}
	n.flow.Eager = true
	*subject = scope.Subject{Name: d.Name, Storage: d.Storage, Pipeline: n.resolver.graph.Pipeline.Name, Tested: d.Columns, CDC: d.CDC}
	if rows := d.Flows[0].Rows; rows != nil {
		subject.Tested = plan.Schema(rows)
	}
	return nil
}

func (n *flowNames) link(d *Dataset) {
	if reader := n.flow.Dataset; !slices.Contains(reader.Inputs, d) {
		reader.Inputs = append(reader.Inputs, d)
	}
}

func (n *flowNames) resolve(ctx context.Context, d *Dataset) error {
	if d.progress == resolving {
		return n.resolver.enter(d, nil)
	}
	if n.resolver.dataset(ctx, d); d.Broken {
		return errUpstream
	}
	return nil
}

func (n *flowNames) view(ctx context.Context, d *Dataset, ref analyze.TableRef) (plan.Relation, error) {
	f, err := n.viewFlow(ctx, d)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(scope.CheckViewRead(ref), n.checkViewRead(f, ref)); err != nil {
		return nil, err
	}
	maps.Copy(n.flow.Views, f.Views)
	n.flow.Eager = n.flow.Eager || f.Eager
	n.viewPlans = append(n.viewPlans, f.Rows)
	return f.Rows, nil
}

// viewFlow resolves a view. One that streams files is resolved for each reader, since each has seen its own files,
// and one that read rows is resolved again when its reader is.
func (n *flowNames) viewFlow(ctx context.Context, d *Dataset) (*Flow, error) {
	if f := n.views[d]; f != nil {
		return f, nil
	}
	if d.Kind == report.View && d.progress == unresolved {
		n.resolver.dataset(ctx, d)
	}
	if d.Broken {
		return nil, errUpstream
	}
	f := d.Flows[0]
	if d.progress == resolved && len(f.FileStreams()) == 0 && (!f.Eager || !n.resolver.built) {
		return f, nil
	}
	if d.progress == resolved {
		f = &Flow{Declared: f.Declared, Dataset: d, Name: f.Name, Label: f.Label, QueryHash: f.QueryHash}
	}
	n.views[d] = f
	return f, n.resolver.enter(d, func() error { return n.resolver.viewFlow(ctx, f, n.streams) })
}

func (n *flowNames) checkViewRead(view *Flow, ref analyze.TableRef) error {
	streams, label := plan.IsStreaming(view.Rows), view.Dataset.Label
	switch {
	case streams == ref.Streaming || strings.EqualFold(n.flow.Declared.Context.Conf["pipelines.incompatibleViewCheck.enabled"], "false"):
		return nil
	case streams:
		return diag.Errorf(ref.At, "INCOMPATIBLE_STREAMING_VIEW_READ", "The view `%s` is a stream, and is read here as a batch.", label).
			WithHint("Read it as STREAM(%s), or with readStream.", label)
	default:
		return diag.Errorf(ref.At, "INCOMPATIBLE_BATCH_VIEW_READ", "The view `%s` is a batch, and is read here as a stream.", label).
			WithHint("Make the view's own query read a stream.")
	}
}

// Configure implements define.FlowScope.
func (n *flowNames) Configure(at define.Context) error {
	s := n.flow.Scope
	settings, err := scope.Settings(at)
	if err == nil {
		settings.Now, settings.User = s.Settings.Now, s.Settings.User
		s.Context, s.Settings = at, settings
	}
	return err
}

func (n *flowNames) Analyze(ctx context.Context, query syntax.Relation) (plan.Relation, error) {
	return n.flow.Scope.Analyze(ctx, query)
}

func (n *flowNames) Rows(ctx context.Context, query syntax.Relation) (exec.Rows, error) {
	n.flow.Eager = true
	resolved, err := n.Analyze(ctx, query)
	if err != nil {
		return nil, err
	}
	simulation := &Simulation{Graph: n.resolver.graph, Trust: func(d *Dataset) bool { return d.Stored != nil || n.resolver.built }}
	if resolved, err = simulation.Expand(ctx, n.flow, resolved); err != nil {
		return nil, err
	}
	return n.flow.Scope.Tables.Executor.Query(ctx, exec.Query{Plan: resolved, Settings: n.flow.Scope.Settings})
}
