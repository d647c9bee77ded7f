package report

import "time"

// QualityQuery chooses a part of the expectation history.
type QualityQuery struct {
	// Pipeline is empty for every pipeline that the viewer may see.
	Pipeline string `json:"pipeline,omitempty"`
	// Bucket is "day" (the default), "hour" or "update".
	Bucket string `json:"bucket,omitempty"`
	// Zone is the IANA time zone in which days begin. The default is UTC.
	Zone string    `json:"zone,omitempty"`
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// QualitySeries is one rule's history.
type QualitySeries struct {
	Pipeline string `json:"pipeline"`
	// Dataset is the name within the pipeline; Table is the full name.
	Dataset string `json:"dataset"`
	Table   string `json:"table"`
	Rule    Rule   `json:"rule"`
	// Learning is set while the rule's past was too short for its latest result to be judged.
	Learning bool `json:"learning,omitempty"`
	// Points are in time order. A bucket with no update has no point.
	Points []QualityPoint `json:"points"`
}

// QualityPoint sums a rule's results over one bucket, which runs from At up to End.
type QualityPoint struct {
	At      time.Time `json:"at"`
	End     time.Time `json:"end"`
	Passed  int64     `json:"passed"`
	Failed  int64     `json:"failed"`
	Written int64     `json:"written"`
	// UpdateID is the bucket's last update.
	UpdateID     string `json:"updateId"`
	FullRefresh  bool   `json:"fullRefresh,omitempty"`
	RuleChanged  bool   `json:"ruleChanged,omitempty"`
	QueryChanged bool   `json:"queryChanged,omitempty"`
	// Anomaly says in a sentence what is far from the rule's history. It is empty when nothing is.
	Anomaly string `json:"anomaly,omitempty"`
}

// BacktestPoint is how a rule would have fared on the rows that one commit wrote.
type BacktestPoint struct {
	At     time.Time `json:"at"`
	Passed int64     `json:"passed"`
	Failed int64     `json:"failed"`
}
