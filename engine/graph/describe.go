package graph

import (
	"cmp"
	"errors"
	"slices"

	"tarn/engine/define"
	"tarn/engine/expect"
	"tarn/engine/report"
	"tarn/engine/scope"
	"tarn/lakehouse"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
)

// Describe reports the graph. Its problems are the mistakes alone; see Dataset.Blocked for the rest.
func (g *Graph) Describe() *report.Graph {
	described := &report.Graph{
		Pipeline: g.Pipeline.Name, Datasets: []report.Dataset{},
		Problems: append([]diag.Problem{}, diag.Problems(errors.Join(g.Mistakes...))...), Warnings: append([]string{}, g.Pipeline.Warnings...),
	}
	stale := map[*Dataset]string{}
	for _, d := range g.Datasets {
		node := d.describe()
		d.traceColumns(node.Columns)
		if node.Stale = g.staleness(d, stale); d.Declared.Spec.Location != "" {
			described.Warnings = append(described.Warnings, d.Declared.At.String()+": `"+d.Label+"` is kept in the warehouse; its location is not used.")
		}
		stale[d] = node.Stale
		described.Datasets = append(described.Datasets, node)
	}
	return described
}

func (d *Dataset) describe() report.Dataset {
	node := report.Dataset{
		Name: d.Label, FullName: d.FullName(), Kind: cmp.Or(d.Kind, report.MaterializedView), Comment: d.Declared.Spec.Comment,
		Private: d.Declared.Private, Place: d.Declared.At.Place(), Cells: d.Cells(), Inputs: []string{}, Sources: []string{},
		Columns: report.Columns(d.Columns), Rules: expect.Describe(d.Declared.Spec.Expectations),
	}
	for _, input := range d.Inputs {
		node.Inputs = append(node.Inputs, input.Label)
	}
	for _, f := range d.Flows {
		for _, source := range f.sources {
			if !slices.Contains(node.Sources, source) {
				node.Sources = append(node.Sources, source)
			}
		}
	}
	if d.CDC != nil {
		node.SCDType, node.Keys = d.CDC.Type, d.CDC.Keys
	}
	if d.Stored != nil {
		node.StoredRows = new(d.Stored.Rows())
	}
	return node
}

// FullName is the dataset's name in the event log.
func (d *Dataset) FullName() string { return d.Name.Folded().String() }

// Cells lists the notebook cells that declare the dataset or a flow into it.
func (d *Dataset) Cells() []string {
	cells := []string{}
	add := func(at diag.Range) {
		if at.Known() && at.Source.Cell != "" && !slices.Contains(cells, at.Source.Cell) {
			cells = append(cells, at.Source.Cell)
		}
	}
	add(d.Declared.At)
	for _, f := range d.Flows {
		add(f.Declared.At)
	}
	return cells
}

// outsideSources names the tables and paths that a query reads, apart from datasets and what is behind the given views.
func outsideSources(query plan.Relation, views []plan.Relation) []string {
	var names []string
	plan.Walk(query, func(r plan.Relation) bool {
		if scan, ok := r.(*plan.Scan); ok {
			if read, isTable := scan.Source.(*scope.TableRead); !isTable || read.Table != nil {
				names = append(names, scan.Name)
			}
		}
		return !slices.Contains(views, r)
	})
	return names
}

func (g *Graph) staleness(d *Dataset, stale map[*Dataset]string) string {
	if d.Broken || d.Excluded || d.progress != resolved {
		return ""
	}
	if d.Kind.Stored() && d.Stored == nil {
		return notBuilt
	}
	for _, f := range d.Flows {
		if reason := g.flowStaleness(f); reason != "" && d.Kind.Stored() {
			return reason
		}
	}
	if i := slices.IndexFunc(d.Inputs, func(input *Dataset) bool { return stale[input] != "" }); i >= 0 {
		return "Its input " + d.Inputs[i].Label + " is stale."
	}
	return ""
}

const (
	notBuilt    = "It has not been built yet."
	codeChanged = "Its code has changed since the last update."
)

func (f *Flow) edited() bool {
	return f.Checkpoint == nil || f.Checkpoint.QueryHash != f.QueryHash || f.Checkpoint.CodeHash != f.CodeHash()
}

func (g *Graph) flowStaleness(f *Flow) string {
	if f.edited() {
		return codeChanged
	}
	if f.Declared.Once || f.Query == nil {
		return ""
	}
	for _, read := range f.FileStreams() {
		if len(read.Batches) > 0 {
			return "New files are waiting."
		}
	}
	for _, scan := range plan.Scans(f.Query) {
		read, ok := scan.Source.(*scope.TableRead)
		if !ok || !scan.Streaming && f.Dataset.Kind == report.StreamingTable {
			continue
		}
		table := g.storedTable(read)
		at := cmp.Or(f.Checkpoint.Tables[read.Key()], f.Checkpoint.Inputs[read.Key()])
		if table != nil && at != (lakehouse.Position{}) && !table.IsAt(at) {
			return "Its input " + g.label(read.Name) + " has changed."
		}
	}
	return ""
}

// CodeHash covers what decides a flow's rows beside its own query: its rules, and the views that it reads.
func (f *Flow) CodeHash() string {
	var parts []string
	for _, rule := range expect.Describe(f.Dataset.Declared.Spec.Expectations) {
		parts = append(parts, rule.Name, rule.Condition, string(rule.Action))
	}
	for _, input := range f.Dataset.Inputs {
		if !input.Kind.Stored() && !input.Broken {
			parts = append(parts, input.Flows[0].QueryHash, input.codeHash)
		}
	}
	return hashOf(parts...)
}

// MistakesFor gives the mistakes that keep a cell's datasets from being previewed, or nil. Those of other cells do not,
// unless something that this cell reads is broken.
func (g *Graph) MistakesFor(cell string) error {
	broken := slices.ContainsFunc(g.Datasets, func(d *Dataset) bool { return d.Broken })
	return errors.Join(slices.DeleteFunc(slices.Clone(g.Mistakes), func(mistake error) bool {
		place := diag.Problems(mistake)[0].Place
		return place == nil || !broken && place.Cell != cell
	})...)
}

// Outline reports what a pipeline declares, with only the mistakes that show before flows meet their targets.
func Outline(pipeline *define.Pipeline) *report.Graph {
	g := Declare(pipeline)
	// A pipeline that is too large has no outline, and must say why.
	if len(pipeline.Datasets) <= MaxDatasets {
		g.Mistakes = pipeline.Mistakes
	}
	return g.Describe()
}

// Behind says why a materialized view's table does not match its code, or nothing.
func (d *Dataset) Behind() string {
	switch {
	case d.Stored == nil:
		return notBuilt
	case !d.Stored.Columns.Equal(d.Columns):
		return "Its columns have changed since the last update."
	case d.Flows[0].edited():
		return codeChanged
	default:
		return ""
	}
}
