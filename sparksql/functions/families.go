package functions

import (
	"tarn/sparksql/functions/aggregates"
	"tarn/sparksql/functions/casts"
	"tarn/sparksql/functions/collections"
	"tarn/sparksql/functions/conditional"
	"tarn/sparksql/functions/datetime"
	"tarn/sparksql/functions/documents"
	"tarn/sparksql/functions/hashes"
	"tarn/sparksql/functions/maths"
	"tarn/sparksql/functions/operators"
	"tarn/sparksql/functions/patterns"
	"tarn/sparksql/functions/session"
	"tarn/sparksql/functions/text"
)

// Families lists the table by family.
func Families() []Family {
	return []Family{
		{"Arithmetic", operators.Arithmetic()},
		{"Predicates", operators.Predicates()},
		{"Conditionals", conditional.Entries()},
		{"Mathematics", maths.Entries()},
		{"Bits", maths.Bitwise()},
		{"Dates, times and intervals", datetime.Entries()},
		{"Session, chance and errors", session.Entries()},
		{"Casts", casts.Entries()},
		{"Aggregates", aggregates.Entries()},
		{"Windows", aggregates.Windows()},
		{"Strings, binary values and URLs", text.Entries()},
		{"Patterns and regular expressions", patterns.Entries()},
		{"Arrays", collections.Arrays()},
		{"Maps and structs", collections.Maps()},
		{"Higher-order functions", collections.Lambdas()},
		{"JSON, variants, CSV and XML", documents.Entries()},
		{"Hashes and ciphers", hashes.Entries()},
	}
}
