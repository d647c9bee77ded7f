package graph

import (
	"slices"
	"strings"

	"tarn/engine/report"
	"tarn/sparksql/diag"
	"tarn/sparksql/syntax"
)

const resetAllowedProperty = "pipelines.reset.allowed"

func (d *Dataset) resettable() bool {
	allowed, _ := d.Property(resetAllowedProperty)
	return !strings.EqualFold(allowed, "false")
}

// selectDatasets marks what a request leaves out and what it starts over. It adds neither upstream nor downstream.
func (g *Graph) selectDatasets(request report.Request) {
	selective := len(request.Refresh)+len(request.FullRefresh) > 0
	for _, d := range g.Datasets {
		d.Excluded = selective && d.Kind != report.TemporaryView
		d.FullRefresh = request.FullRefreshAll && d.resettable()
	}
	for i, name := range slices.Concat(request.Refresh, request.FullRefresh) {
		d, err := g.named(strings.TrimSpace(name))
		full := i >= len(request.Refresh)
		switch {
		case err != nil:
			g.fail(err)
		case full && !d.resettable():
			g.fail(diag.Errorf(d.Declared.At, "TABLE_NOT_RESETTABLE", "`%s` cannot be fully refreshed, because it sets %s to false.",
				d.Label, resetAllowedProperty))
		default:
			d.Excluded, d.FullRefresh = false, d.FullRefresh || full
		}
	}
	for _, d := range g.sinks {
		d.Replays, d.FullRefresh = d.FullRefresh, false
	}
}

func (g *Graph) named(text string) (*Dataset, error) {
	if i := slices.IndexFunc(g.Datasets, func(d *Dataset) bool { return strings.EqualFold(d.Label, text) }); i >= 0 {
		return g.Datasets[i], nil
	}
	if sink := g.sinks[strings.ToLower(text)]; sink != nil {
		return sink, nil
	}
	if name, err := syntax.ParseName(text); err == nil {
		if d := g.lookup(name, g.Pipeline.Defaults); d != nil {
			return d, nil
		}
	}
	return nil, diag.Errorf(diag.Range{}, "TABLE_OR_VIEW_NOT_FOUND", "The pipeline %s has no dataset `%s` to refresh.", g.Pipeline.Name, text).
		Suggest(text, g.labels())
}

// checkResets refuses to start a table over under a stream that could then never be mended.
func (g *Graph) checkResets() {
	for _, d := range g.Datasets {
		if d.resettable() || d.Stored == nil || d.Broken {
			continue
		}
		for _, f := range d.Flows {
			for _, read := range f.TableStreams() {
				if source := g.Find(read.Name); source != nil && source.FullRefresh && source.Stored != nil && !read.SkipChanges && !read.ChangeFeed {
					g.fail(diag.Errorf(d.Declared.At, "INVALID_RESETTABLE_DEPENDENCY",
						"`%s` streams from `%s` and cannot be fully refreshed, so a full refresh of `%[2]s` would stop it for good.", d.Label, source.Label).
						WithHint("Set %s alike on both, or read the stream with skipChangeCommits.", resetAllowedProperty))
				}
			}
		}
	}
}
