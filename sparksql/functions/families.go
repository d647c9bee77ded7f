package functions

import (
	"tarn/sparksql/functions/collections"
	"tarn/sparksql/functions/hashes"
	"tarn/sparksql/functions/patterns"
	"tarn/sparksql/functions/text"
)

// Families lists the table by family.
func Families() []Family {
	return []Family{
		{"Strings, binary values and URLs", text.Entries()},
		{"Patterns and regular expressions", patterns.Entries()},
		{"Arrays", collections.Arrays()},
		{"Maps and structs", collections.Maps()},
		{"Higher-order functions", collections.Lambdas()},
		{"Hashes and ciphers", hashes.Entries()},
	}
}
