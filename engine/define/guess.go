package define

import (
	"regexp"

	"tarn/sparksql/diag"
)

var plainStatement = regexp.MustCompile(`(?is)^\s*(\(|(select|with|values|from|table|show|describe|desc|explain|insert|update|` +
	`delete|merge|truncate|drop|alter|optimize|vacuum|restore)\b)`)

// MayDeclare reports whether a statement that does not parse could have been meant as part of a graph. A half-written
// query in a notebook must not stop its pipeline, and a misspelt declaration must.
func MayDeclare(statement diag.Range) bool {
	return !plainStatement.MatchString(statement.Text())
}
