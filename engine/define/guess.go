package define

import (
	"regexp"

	"tarn/sparksql/diag"
	"tarn/sparksql/syntax"
)

var plainStatement = regexp.MustCompile(`(?is)^\s*(\(|(select|with|values|from|table|show|describe|desc|explain|insert|update|` +
	`delete|merge|truncate|drop|alter|optimize|vacuum|restore|set|use|` +
	`create\s+(or\s+replace\s+)?(temp\w*\s+)?(table|schema|database|catalog|volume|function))\b)`)

// Declares reports whether a statement belongs to a pipeline's graph. One that does not parse is judged by its first
// words: a half-written query in a notebook must not stop its pipeline, and a misspelt declaration must.
func Declares(text diag.Range) bool {
	switch statement, err := syntax.ParseStatement(text, syntax.Options{}); statement.(type) {
	case *syntax.CreateDataset, *syntax.CreateFlow, *syntax.ApplyChanges, *syntax.CreateView:
		return true
	default:
		return err != nil && !plainStatement.MatchString(text.Text())
	}
}
