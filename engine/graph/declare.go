package graph

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"tarn/engine/define"
	"tarn/engine/report"
	"tarn/engine/scope"
	"tarn/lakehouse"
	"tarn/sparksql/diag"
	"tarn/sparksql/syntax"
)

// MaxDatasets is the most datasets that one pipeline declares.
const MaxDatasets = 5000

// Declare names a pipeline's datasets and gives each its flows. It looks at no query and no table.
func Declare(pipeline *define.Pipeline) *Graph {
	g := &Graph{
		Pipeline: pipeline, Mistakes: slices.Clone(pipeline.Mistakes),
		tables: map[lakehouse.Name]*Dataset{}, stored: map[lakehouse.Name]*Dataset{}, views: map[string]*Dataset{},
		sinks: map[string]*Dataset{}, misdeclared: slices.Clone(pipeline.Unreadable),
	}
	if len(pipeline.Datasets) > MaxDatasets {
		g.fail(diag.Errorf(pipeline.Datasets[MaxDatasets].At, "PIPELINE_TOO_LARGE", "A pipeline has at most %d datasets.", MaxDatasets))
		return g
	}
	for _, declared := range pipeline.Datasets {
		if _, err := g.addDataset(declared); err != nil {
			g.fail(diag.Locate(err, declared.At))
			g.misdeclared = append(g.misdeclared, declared.Name.Last())
		}
	}
	flows := map[string]*Flow{}
	for _, declared := range pipeline.Flows {
		if err := g.addFlow(declared, flows); err != nil {
			g.fail(diag.Locate(err, declared.At))
			g.misdeclared = append(g.misdeclared, declared.Target.Last())
		}
	}
	for _, d := range g.Datasets {
		if err := d.checkFlows(); err != nil {
			// The flow that a table lacks may be in a statement that did not parse.
			if d.Broken = true; len(d.Flows) > 0 || !g.unreadable(d.Declared.Name) {
				g.fail(err)
			}
		}
	}
	if len(g.Mistakes) == 0 && !slices.ContainsFunc(g.Datasets, func(d *Dataset) bool { return d.Kind != report.TemporaryView }) {
		g.fail(diag.Errorf(diag.Range{}, conditionEmpty, "The pipeline %s declares no table.", pipeline.Name).
			WithHint("Declare a streaming table or a materialized view."))
	}
	return g
}

const conditionEmpty = "RUN_EMPTY_PIPELINE"

func (g *Graph) fail(err error) {
	if err != nil {
		g.Mistakes = append(g.Mistakes, err)
	}
}

// sortMistakes puts them in the order of the code, where they were found in the order of the graph.
func (g *Graph) sortMistakes() {
	place := func(err error) diag.Place { return *cmp.Or(diag.Problems(err)[0].Place, &diag.Place{}) }
	slices.SortStableFunc(g.Mistakes, func(a, b error) int {
		first, second := place(a), place(b)
		return cmp.Or(strings.Compare(first.Source, second.Source), first.Line-second.Line)
	})
}

// unreadable reports whether a name is that of a dataset whose declaration, or flow, has been reported as a mistake.
func (g *Graph) unreadable(name syntax.Name) bool {
	return slices.ContainsFunc(g.misdeclared, func(other string) bool { return strings.EqualFold(other, name.Last()) })
}

func (g *Graph) addDataset(declared *define.Dataset) (*Dataset, error) {
	name, err := scope.Qualify(declared.Name, declared.Context)
	if err != nil {
		return nil, err
	}
	d := &Dataset{Declared: declared, Name: name, Storage: name, Label: g.label(name), Kind: declared.Kind}
	if declared.Private {
		d.Storage = PrivateName(g.Pipeline.Name, name)
	}
	if d.Kind == report.TemporaryView {
		if len(scope.WithoutLive(declared.Name)) > 1 {
			return nil, diag.Errorf(declared.At, "MULTIPART_TEMPORARY_VIEW_NAME_NOT_SUPPORTED",
				"The temporary view %s must have a name of one part.", declared.Name.Quoted())
		}
		d.Label = name.Table
	}
	if earlier := cmp.Or(g.tables[name.Folded()], g.view(declared.Name)); earlier != nil {
		return nil, diag.Errorf(declared.At, "PIPELINE_DUPLICATE_IDENTIFIERS.OUTPUT",
			"The dataset `%s` is declared twice; the first is at %s.", d.Label, earlier.Declared.At)
	}
	if declared.Sink != "" {
		sink := strings.ToLower(declared.Sink)
		if earlier := g.sinks[sink]; earlier != nil {
			return nil, diag.Errorf(declared.At, "PIPELINE_DUPLICATE_IDENTIFIERS.OUTPUT",
				"The sink `%s` is declared twice; the first is at %s.", declared.Sink, earlier.Declared.At)
		}
		g.sinks[sink] = d
	}
	if d.Kind == report.TemporaryView {
		g.views[strings.ToLower(name.Table)] = d
	} else {
		g.tables[name.Folded()], g.stored[d.Storage.Folded()] = d, d
	}
	g.Datasets = append(g.Datasets, d)
	return d, nil
}

// PrivateName is where a pipeline's private table is kept: hidden, and apart from every other pipeline's.
func PrivateName(pipeline string, name lakehouse.Name) lakehouse.Name {
	name.Table = pipeline + "/" + name.Table
	return name.Hidden("private")
}

func (g *Graph) label(name lakehouse.Name) string {
	own := g.Pipeline.Defaults
	switch {
	case !strings.EqualFold(name.Catalog, own.Catalog):
		return name.Catalog + "." + name.Schema + "." + name.Table
	case !strings.EqualFold(name.Schema, own.Schema):
		return name.Schema + "." + name.Table
	default:
		return name.Table
	}
}

func (g *Graph) view(name syntax.Name) *Dataset {
	if name = scope.WithoutLive(name); len(name) == 1 {
		return g.views[strings.ToLower(name[0])]
	}
	return nil
}

// lookup finds the dataset that a name means where it is written, or nil.
func (g *Graph) lookup(name syntax.Name, at define.Context) *Dataset {
	full, err := scope.Qualify(name, at)
	if err != nil {
		return nil
	}
	d := cmp.Or(g.view(name), g.tables[full.Folded()])
	if d == nil && len(scope.WithoutLive(name)) < len(name) {
		// LIVE.x is this pipeline's x even after USE has moved elsewhere.
		full.Catalog, full.Schema = g.Pipeline.Defaults.Catalog, g.Pipeline.Defaults.Schema
		d = g.tables[full.Folded()]
	}
	return d
}

func (g *Graph) labels() []string {
	var labels []string
	for _, d := range g.tables {
		labels = append(labels, d.Label)
	}
	for _, d := range g.views {
		labels = append(labels, d.Label)
	}
	return labels
}

func (g *Graph) addFlow(declared *define.Flow, flows map[string]*Flow) (err error) {
	d := g.lookup(declared.Target, declared.Context)
	if sink := g.sinks[strings.ToLower(declared.Target.Last())]; sink != nil && len(declared.Target) == 1 && declared.Name != nil {
		d = sink
	}
	if d == nil && g.unreadable(declared.Target) {
		return nil
	}
	if d == nil && declared.Changes != nil {
		d, err = g.addDataset(&define.Dataset{Name: declared.Target, At: declared.At, Context: declared.Context, Kind: report.StreamingTable})
	}
	if d == nil {
		return cmp.Or[error](err, diag.Errorf(declared.At, "TABLE_OR_VIEW_NOT_FOUND", "The flow's target %s is not declared in this pipeline.",
			declared.Target.Quoted()).WithHint("Declare it with CREATE STREAMING TABLE.").Suggest(declared.Target.String(), g.labels()))
	}
	if d.Declared.Sink != "" && declared.Changes != nil {
		return diag.Unsupported(declared.At, "CDC flows into a sink").WithHint("Apply the changes to a streaming table.")
	}
	if declared.Name == nil && declared.Changes == nil && declared.At != d.Declared.At && len(d.Flows) > 0 {
		return nil // It is the query of a second declaration, which has been reported.
	}
	name := d.Name
	if declared.Name != nil {
		if len(declared.Name) > 1 {
			return diag.Errorf(declared.At, "MULTIPART_FLOW_NAME_NOT_SUPPORTED", "The flow %s must have a name of one part.", declared.Name.Quoted())
		}
		name = lakehouse.Name{Catalog: declared.Context.Catalog, Schema: declared.Context.Schema, Table: declared.Name[0]}
		if other := g.tables[name.Folded()]; other != nil && other != d {
			return diag.Errorf(declared.At, "FLOW_NAME_CONFLICTS_WITH_TABLE", "The flow `%s` has the name of a table that it does not write.", name.Table)
		}
	}
	f := &Flow{Declared: declared, Dataset: d, Name: name.Folded().String(), Label: g.label(name), QueryHash: hashOf(strings.Fields(declared.Text)...)}
	if earlier := flows[f.Name]; earlier != nil {
		return diag.Errorf(declared.At, "PIPELINE_DUPLICATE_IDENTIFIERS.FLOW", "The flow `%s` is declared twice; the first is at %s.",
			f.Label, earlier.Declared.At).WithHint("Give each flow into a table a name of its own.")
	}
	flows[f.Name] = f
	d.Flows = append(d.Flows, f)
	return nil
}

func hashOf(words ...string) string {
	hash := sha256.Sum256([]byte(strings.Join(words, " ")))
	return hex.EncodeToString(hash[:8])
}

func (d *Dataset) checkFlows() error {
	if len(d.Flows) == 0 {
		return diag.Errorf(d.Declared.At, "PIPELINE_DATASET_WITHOUT_FLOW", "Nothing writes the table `%s`.", d.Label).
			WithHint("Give it a query with AS, or add a flow into it.")
	}
	first, last := d.Flows[0].Declared, d.Flows[len(d.Flows)-1].Declared
	if d.Kind != report.StreamingTable && d.Kind != "" && (len(d.Flows) > 1 || last.Changes != nil) {
		return diag.Errorf(last.At, "MATERIALIZED_VIEW_WITH_MULTIPLE_QUERIES",
			"`%s` is a %s, which has only its own query.", d.Label, strings.ToLower(string(d.Kind))).
			WithHint("Only a streaming table takes flows.")
	}
	for _, f := range d.Flows {
		if (f.Declared.Changes == nil) != (first.Changes == nil) {
			return diag.Errorf(f.Declared.At, "INVALID_FLOW_QUERY_TYPE", "The table `%s` has both append flows and CDC flows.", d.Label).
				WithHint("A table takes one kind or the other.")
		}
	}
	return nil
}
