package cdc

import (
	"slices"
	"strings"

	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

// column spells a column, of the relation with the given alias when there is one.
func column(alias string, f types.Field) string {
	if alias == "" {
		return syntax.QuoteIdentifier(f.Name)
	}
	return alias + "." + syntax.QuoteIdentifier(f.Name)
}

// comparableColumn spells a column so that it can be compared and sorted. Maps and variants compare as JSON text.
func comparableColumn(alias string, f types.Field) string {
	if f.Type.Orderable() {
		return column(alias, f)
	}
	return "to_json(array(" + column(alias, f) + "))"
}

func each(fields types.Schema, spell func(types.Field) string) []string {
	spelled := make([]string, len(fields))
	for i, field := range fields {
		spelled[i] = spell(field)
	}
	return spelled
}

func columns(alias string, fields types.Schema) string {
	return list(each(fields, func(f types.Field) string { return column(alias, f) }))
}

func list(groups ...[]string) string { return strings.Join(slices.Concat(groups...), ", ") }

// same is true when two rows agree on the fields, NULL being a value.
func same(left, right string, fields types.Schema) string {
	return all(each(fields, func(f types.Field) string {
		return comparableColumn(left, f) + " <=> " + comparableColumn(right, f)
	}))
}

func all(conditions []string) string {
	if len(conditions) == 0 {
		return "true"
	}
	return "(" + strings.Join(conditions, " AND ") + ")"
}

// keyText describes a row's key for a message.
func (t Target) keyText() string {
	parts := each(t.keys(), func(f types.Field) string {
		return "concat(" + syntax.QuoteString(f.Name+" = ") + ", coalesce(CAST(" + column("", f) + " AS STRING), 'NULL'))"
	})
	return "concat_ws(', ', " + list(parts) + ")"
}

// byKey opens a window over one key's events in the order of their sequence.
func (t Target) byKey() string {
	return "PARTITION BY " + columns("", t.keys()) + " ORDER BY " + Sequence
}
