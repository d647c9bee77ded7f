package graph

import (
	"slices"
	"strings"

	"tarn/engine/report"
	"tarn/sparksql/lineage"
	"tarn/sparksql/plan"
)

// traceColumns fills in which columns of its inputs and sources each of a dataset's columns is computed from.
func (d *Dataset) traceColumns(columns []report.Column) {
	// A view is read through a node with its full name, and a table through a scan with the same.
	labels := map[string]string{}
	for _, input := range d.Inputs {
		labels[input.FullName()] = input.Label
	}
	isInput := func(named *plan.Named) bool { return labels[strings.ToLower(named.Name)] != "" }
	for _, f := range d.Flows {
		if f.Rows == nil || d.Broken {
			continue
		}
		output := f.Rows.Output()
		for i, sources := range lineage.Trace(f.Rows, isInput) {
			at := slices.IndexFunc(columns, func(c report.Column) bool { return strings.EqualFold(c.Name, output[i].Name) })
			for _, source := range sources {
				from := report.ColumnRef{Dataset: source.Relation, Column: source.Column}
				if label := labels[strings.ToLower(source.Relation)]; label != "" {
					from.Dataset = label
				}
				if at >= 0 && !slices.Contains(columns[at].From, from) {
					columns[at].From = append(columns[at].From, from)
				}
			}
		}
	}
}
