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

// Quality is the data_quality of a flow_progress event, or nil when no rule saw a row.
func Quality(results []Result) Fields {
	type expectation struct {
		Name    string `json:"name"`
		Dataset string `json:"dataset"`
		Passed  int64  `json:"passed_records"`
		Failed  int64  `json:"failed_records"`
	}
	var expectations []expectation
	var seen, dropped, warned int64
	for _, result := range results {
		dropped, warned = dropped+result.RowsDropped, warned+result.RowsWarned
		for _, rule := range result.Rules {
			seen += rule.Passed + rule.Failed
			expectations = append(expectations, expectation{
				Name: rule.Name, Dataset: result.Dataset, Passed: rule.Passed, Failed: rule.Failed,
			})
		}
	}
	if seen == 0 {
		return nil
	}
	return Fields{"dropped_records": dropped, "warned_records": warned, "expectations": expectations}
}
