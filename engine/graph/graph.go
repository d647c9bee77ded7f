// Package graph turns a pipeline's declarations into a checked graph: every name resolved, every table's schema
// settled, every dataset after those that it reads. It writes nothing, so a dry run is this package alone.
package graph

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"tarn/cdc"
	"tarn/engine/checkpoint"
	"tarn/engine/define"
	"tarn/engine/expect"
	"tarn/engine/ingest"
	"tarn/engine/report"
	"tarn/engine/scope"
	"tarn/engine/tables"
	"tarn/lakehouse"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
)

// Graph is a pipeline as one update would run it.
type Graph struct {
	Pipeline    *define.Pipeline
	World       *scope.World
	Checkpoints *checkpoint.Store
	// Datasets stand after those that they read, once the graph is resolved.
	Datasets []*Dataset
	// Mistakes stop an update before any flow runs.
	Mistakes []error

	tables map[lakehouse.Name]*Dataset
	stored map[lakehouse.Name]*Dataset
	views  map[string]*Dataset
	sinks  map[string]*Dataset
	// misdeclared holds the last part of each name whose mistake is reported, and must not be blamed on its readers.
	misdeclared []string
	// rebuilding keeps resolution to one goroutine while flows run side by side.
	rebuilding sync.Mutex
}

// Dataset is a table or view of the pipeline.
type Dataset struct {
	Declared *define.Dataset
	// Name is the full name, and Label is the same less the pipeline's own catalog and schema.
	Name  lakehouse.Name
	Label string
	// Storage is the table's name in the catalog. It differs from Name for a private table.
	Storage lakehouse.Name
	Kind    report.Kind
	Flows   []*Flow
	Inputs  []*Dataset

	// Stored is the table as it stands, or nil.
	Stored *tables.Table
	// Definition is the table's after this update. A view's has only its columns.
	tables.Definition
	// CDC is set when the flows apply changes.
	CDC *cdc.Target
	// Generation is new whenever the table starts over or replays. Flows' ids derive from it.
	Generation string

	FullRefresh, Excluded bool
	// Replays is a sink's full refresh: its flows read from the start, and its rows stay.
	Replays bool
	// Blocked says why the table cannot be updated as it stands.
	Blocked error
	// Broken is set when the dataset, or one that it reads, has a mistake.
	Broken bool

	progress resolution
	// codeHash is a view's CodeHash, kept so that a long chain of views is walked once.
	codeHash string
}

type resolution int

const (
	unresolved resolution = iota
	resolving
	resolved
)

// Flow is a resolved flow.
type Flow struct {
	Declared *define.Flow
	Dataset  *Dataset
	// Name is the full name, and Label is the same less the pipeline's own catalog and schema.
	Name, Label string
	ID          string
	// QueryHash changes when the flow's code does.
	QueryHash string
	// Checkpoint is nil when the flow starts from the beginning.
	Checkpoint *checkpoint.Checkpoint

	Scope *scope.Scope
	// Query is the user's query, and Rows is the same in the form that is written: the table's columns, or for CDC
	// the source's own. Both are nil for a source of snapshots that has none to give.
	Query, Rows plan.Relation
	Rules       expect.Rules
	// Views are the views with rules that Query reads, by the first column of the plan.Named that stands for each.
	Views map[plan.ColumnID]*Flow
	// Snapshot is the version of the snapshot in Query, when a function gave it.
	Snapshot *syntax.Literal
	// Eager is set when the code read rows to build Query, so that it must be built again once its inputs are current.
	Eager bool

	// qualifiers are the names of the query's tables, which a rule may put before a column.
	qualifiers []string
	sources    []string
	noticing   sync.Mutex
	notices    []ingest.Notice
}

// Options say how to resolve a graph.
type Options struct {
	Request report.Request
	// Checkpoints may be shared by the rounds of one continuous update.
	Checkpoints *checkpoint.Store
	// Preview, when set, limits the graph to the datasets that it accepts and those that they read. The accepted ones
	// start over, and so does any whose code has changed or whose table this user and pipeline may not write.
	Preview func(*Dataset) bool
}

// Resolve builds and checks a pipeline's graph. The user's mistakes are in the graph, not in the error.
func Resolve(ctx context.Context, world *scope.World, pipeline *define.Pipeline, options Options) (*Graph, error) {
	g := Declare(pipeline)
	g.World, g.Checkpoints = world, options.Checkpoints
	if g.Checkpoints == nil {
		g.Checkpoints = &checkpoint.Store{Lake: world.Lake, Pipeline: pipeline.Name}
	}
	g.selectDatasets(options.Request)
	r := &resolver{graph: g, now: world.Lake.Now(), preview: options.Preview}
	declared := g.Datasets
	g.Datasets = nil
	// Views wait for their readers, whose checkpoints say what a view's stream has seen.
	for _, stored := range []bool{true, false} {
		for _, d := range declared {
			if (d.Kind != report.TemporaryView) == stored && (r.preview == nil || r.preview(d)) {
				r.dataset(ctx, d)
			}
		}
	}
	if r.preview == nil {
		g.checkResets()
	}
	g.sortMistakes()
	return g, cmp.Or(ctx.Err(), r.fault)
}

// Find gives the dataset that is stored under a name, or nil.
func (g *Graph) Find(storage lakehouse.Name) *Dataset {
	return g.stored[storage.Folded()]
}

// TakeNotices gives what has been found unusual about the flow's files since the last call.
func (f *Flow) TakeNotices() []ingest.Notice {
	f.noticing.Lock()
	defer f.noticing.Unlock()
	taken := f.notices
	f.notices = nil
	return taken
}

func (f *Flow) notice(notice ingest.Notice) {
	f.noticing.Lock()
	defer f.noticing.Unlock()
	if !slices.Contains(f.notices, notice) {
		f.notices = append(f.notices, notice)
	}
}

// StartsOver reports whether the update builds the table from nothing.
func (d *Dataset) StartsOver() bool { return d.Stored == nil || d.FullRefresh }

// Property reads one of the declared table properties.
func (d *Dataset) Property(key string) (string, bool) {
	for _, property := range d.Declared.Spec.Properties {
		if property.Key == key {
			return property.Value, true
		}
	}
	return "", false
}
