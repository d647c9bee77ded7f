package alert

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"tarn/engine/eventlog"
	"tarn/engine/quality"
	"tarn/engine/report"
	"tarn/notebook/api"
)

// namedStalls is how many tables a message names.
const namedStalls = 3

// Findings reads a rule's results, one point for each update, against its anomalies and thresholds.
func Findings(series report.QualitySeries, notebook string, thresholds []api.Threshold) []api.Alert {
	bound := slices.IndexFunc(thresholds, func(t api.Threshold) bool {
		return t.Dataset == series.Dataset && t.Rule == series.Rule.Name
	})
	var findings []api.Alert
	for _, point := range series.Points {
		add := func(kind, message string) {
			if message != "" {
				message = fmt.Sprintf("%s, rule %s: %s", series.Dataset, series.Rule.Name, message)
			}
			findings = append(findings, api.Alert{
				Kind: kind, Pipeline: series.Pipeline, Notebook: notebook, Dataset: series.Dataset, Rule: series.Rule.Name,
				UpdateID: point.UpdateID, Message: message, At: point.End,
			})
		}
		// A full refresh counts all of history at once, which says nothing about today.
		if point.FullRefresh {
			continue
		}
		add(Anomaly, point.Anomaly)
		if bound >= 0 {
			add(Threshold, crossing(thresholds[bound], point))
		} else {
			add(Threshold, "")
		}
	}
	return findings
}

func crossing(bound api.Threshold, point report.QualityPoint) string {
	total := point.Passed + point.Failed
	failed := fmt.Sprintf("%s of %s rows failed", humanize.Comma(point.Failed), humanize.Comma(total))
	if bound.MaxFailed != nil && point.Failed > *bound.MaxFailed {
		return fmt.Sprintf("%s, over the threshold of %s.", failed, humanize.Comma(*bound.MaxFailed))
	}
	if rate := float64(point.Failed) / float64(max(total, 1)); bound.MaxRate != nil && rate > *bound.MaxRate {
		return fmt.Sprintf("%s (%.3g%%), over the threshold of %.3g%%.", failed, 100*rate, *bound.MaxRate*100)
	}
	return ""
}

// StallFinding is one finding for all of an update's stalled flows, since a feed that stops starves all below it too.
func StallFinding(update eventlog.Update, notebook string, stalls []quality.Stall, at time.Time) api.Alert {
	finding := api.Alert{Kind: Stall, Pipeline: update.Pipeline, Notebook: notebook, UpdateID: update.ID, At: at}
	if len(stalls) == 0 {
		return finding
	}
	var names []string
	for _, stall := range stalls {
		name := strings.TrimPrefix(stall.Dataset, strings.ToLower(update.Catalog+"."+update.Schema+"."))
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if more := len(names) - namedStalls; more > 0 {
		names = append(names[:namedStalls], fmt.Sprintf("and %d more", more))
	}
	finding.Message = fmt.Sprintf("New rows are overdue in %s. The last reached %s on %s UTC.",
		strings.Join(names, ", "), names[0], stalls[0].Since.Format("2 Jan 2006 at 15:04"))
	return finding
}
