package eventlog

import (
	"encoding/json"
	"fmt"
	"strings"

	"tarn/engine/report"
)

// Fields are the details of an event.
type Fields = map[string]any

// shortIDLength is how much of an update's id Databricks' messages show.
const shortIDLength = 6

// ShortID is an update's id as messages give it.
func ShortID(id string) string { return id[:min(len(id), shortIDLength)] }

// NewEvent makes an event of the level INFO.
func NewEvent(eventType, message string, details Fields) Event {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(Fields{eventType: details}); err != nil {
		panic(err) // Details hold only text, whole numbers and lists of them.
	}
	return Event{Level: report.Info, Type: eventType, Message: message, Details: strings.TrimSpace(encoded.String())}
}

// UpdateEvent says that an update has reached a state.
func UpdateEvent(id string, state report.State) Event {
	event := NewEvent(UpdateProgress, fmt.Sprintf("Update %s is %s.", ShortID(id), state), Fields{"state": state})
	if state == report.Failed {
		event.Level = report.Error
	}
	return event
}

// Quality is the data_quality of a flow_progress event.
func Quality(dataset string, rules []report.RuleResult, dropped, warned int64) Fields {
	type expectation struct {
		Name    string `json:"name"`
		Dataset string `json:"dataset"`
		Passed  int64  `json:"passed_records"`
		Failed  int64  `json:"failed_records"`
	}
	expectations := make([]expectation, len(rules))
	for i, rule := range rules {
		expectations[i] = expectation{Name: rule.Name, Dataset: dataset, Passed: rule.Passed, Failed: rule.Failed}
	}
	return Fields{"dropped_records": dropped, "warned_records": warned, "expectations": expectations}
}
