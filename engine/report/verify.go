package report

// Verification compares a materialized view's stored rows with those that its query gives now.
type Verification struct {
	Name string `json:"name"`
	// Unchecked says why the view could not be compared. It is empty when it was.
	Unchecked string `json:"unchecked,omitempty"`
	Stored    int64  `json:"stored"`
	// Missing rows are the query's alone, and Extra ones the table's alone.
	Missing int64 `json:"missing"`
	Extra   int64 `json:"extra"`
}
