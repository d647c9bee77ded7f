package engine

import (
	"fmt"
	"slices"

	"tarn/engine/eventlog"
	"tarn/engine/expect"
	"tarn/engine/flows"
	"tarn/engine/graph"
	"tarn/engine/report"
)

func startEvents(update eventlog.Update) []eventlog.Event {
	request := update.Request
	who := update.User
	if who == "" {
		who = "The command line"
	}
	return []eventlog.Event{
		eventlog.NewEvent(eventlog.UserAction, who+" started an update.", eventlog.Fields{"action": "START", "user_name": update.User}),
		eventlog.NewEvent(eventlog.CreateUpdate, fmt.Sprintf("Update %s started by %s.", eventlog.ShortID(update.ID), request.Cause), eventlog.Fields{
			"cause": request.Cause, "full_refresh": request.FullRefreshAll, "development": request.Development, "continuous": request.Continuous,
			"refresh_selection": append([]string{}, request.Refresh...), "full_refresh_selection": append([]string{}, request.FullRefresh...),
			"cluster": update.Cluster,
		}),
		eventlog.UpdateEvent(update.ID, report.Initializing),
	}
}

// graphEvents record what an update is about to run.
func graphEvents(updateID string, g *graph.Graph) []eventlog.Event {
	var events []eventlog.Event
	if slices.ContainsFunc(g.Datasets, func(d *graph.Dataset) bool { return d.FullRefresh }) {
		events = append(events, eventlog.UpdateEvent(updateID, "RESETTING"))
	}
	events = append(events, eventlog.UpdateEvent(updateID, "SETTING_UP_TABLES"))
	for _, d := range g.Datasets {
		rules := []eventlog.Fields{}
		for _, rule := range expect.Describe(d.Declared.Spec.Expectations) {
			rules = append(rules, eventlog.Fields{"name": rule.Name, "condition": rule.Condition, "action": rule.Action})
		}
		event := eventlog.NewEvent(eventlog.DatasetDefinition, fmt.Sprintf("Dataset '%s' is defined as a %s.", d.Label, d.Kind),
			eventlog.Fields{"dataset_type": datasetTypes[d.Kind], "num_flows": len(d.Flows), "expectations": rules})
		event.Dataset = d.FullName()
		events = append(events, event)
		for _, f := range d.Flows {
			events = append(events, flowDefinition(f))
		}
	}
	return append(events, eventlog.UpdateEvent(updateID, report.Running))
}

var datasetTypes = map[report.Kind]string{
	report.StreamingTable: "STREAMING_TABLE", report.MaterializedView: "MATERIALIZED_VIEW", report.TemporaryView: "VIEW", report.View: "VIEW",
}

func flowDefinition(f *graph.Flow) eventlog.Event {
	d := f.Dataset
	flowType := datasetTypes[d.Kind]
	switch {
	case f.FromSnapshots():
		flowType = "SNAPSHOT_CHANGE"
	case f.Declared.Changes != nil:
		flowType = "CHANGE"
	case d.Kind == report.StreamingTable:
		flowType = "APPEND"
	}
	inputs, schema := []eventlog.Fields{}, []eventlog.Fields{}
	for _, input := range d.Inputs {
		inputs = append(inputs, eventlog.Fields{"name": input.FullName()})
	}
	for _, column := range d.Columns {
		schema = append(schema, eventlog.Fields{"name": column.Name, "path": []string{column.Name}, "data_type": column.Type.String()})
	}
	return flows.About(f, eventlog.NewEvent(eventlog.FlowDefinition, fmt.Sprintf("Flow '%s' defined as %s.", f.Label, flowType), eventlog.Fields{
		"output_dataset": d.FullName(), "input_datasets": inputs, "schema": schema, "flow_type": flowType,
		"comment": f.Declared.Comment, "language": f.Declared.Language, "once": f.Declared.Once,
	}))
}
