// Package documents holds the functions that read and write JSON, variants, CSV and XML within a column.
// They are all in Go: DuckDB's own parsers accept other texts than Spark's, and spell numbers otherwise.
package documents

import (
	"slices"

	"tarn/sparksql/functions/fn"
)

// Entries lists the family.
func Entries() []fn.Entry {
	return slices.Concat(pathEntries(), jsonEntries(), variantEntries(), csvEntries(), xmlEntries(), xpathEntries())
}

// optionsParam ends the parameters of a function that takes options.
const optionsParam = ", options const any?"

// labelFirst names a call for its first arguments, since Spark leaves out the schema and the options.
func labelFirst(count int) func(*fn.Call, []string) string {
	return func(c *fn.Call, args []string) string { return fn.Apply(c.Name, args[:count]...) }
}
