package report

// Difference is how a table of an environment differs from production's.
type Difference struct {
	Table string `json:"table"`
	// New is set when production has no such table.
	New bool `json:"new"`
	// Columns has a line for each column that was added (+), dropped (-) or given another type (~).
	Columns        []string `json:"columns"`
	Rows           int64    `json:"rows"`
	ProductionRows int64    `json:"productionRows"`
	// Added and Removed count the rows that only one side has, by the text of the columns that both have.
	Added   int64 `json:"added"`
	Removed int64 `json:"removed"`
	// Rules and ProductionRules are from each side's last update that counted rows.
	Rules           []RuleTotal `json:"rules"`
	ProductionRules []RuleTotal `json:"productionRules"`
}

// RuleTotal is what a rule of a dataset counted in one update.
type RuleTotal struct {
	Rule   string `json:"rule"`
	Passed int64  `json:"passed"`
	Failed int64  `json:"failed"`
}
