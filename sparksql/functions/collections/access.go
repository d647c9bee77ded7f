package collections

import (
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/types"
)

// arrayField takes one field, by its position, of every struct in an array.
const arrayField = "array_field"

func accessEntries() []fn.Entry {
	return []fn.Entry{
		{Name: "subscript", Internal: true, Takes: "array array, index exact integral|int", Resolve: resolveElement, Label: labelSubscript,
			Print: func(p *fn.Printing) string { return printFromZero(p, !p.Legacy) }},
		{Name: "get", Takes: "array array, index integral|int", Resolve: resolveElement,
			Print: func(p *fn.Printing) string { return printFromZero(p, false) }},
		{Name: "element_at try_element_at", Takes: "collection exact array|map, index any", Resolve: resolveElementAt, Print: printElementAt},
		{Name: arrayField, Internal: true, Takes: "array array, position const int", Nulls: fn.Total, Resolve: resolveArrayField,
			Label: func(c *fn.Call, args []string) string { return args[0] + "." + c.State.(string) },
			Print: func(p *fn.Printing) string {
				position, _ := p.Int(1)
				return p.Expand("list_transform($1, lambda _e: " + fn.FieldOf("_e", int(position)) + ")")
			}},
	}
}

func labelSubscript(_ *fn.Call, args []string) string { return args[0] + "[" + args[1] + "]" }

func resolveElement(c *fn.Call) error {
	c.T = *c.Arg(0).Elem
	return nil
}

func printFromZero(p *fn.Printing, strict bool) string {
	const element = "list_extract($1, CAST($2 AS BIGINT) + 1)"
	if !strict {
		return p.Expand("CASE WHEN $2 >= 0 THEN " + element + " END")
	}
	outside := fn.Raise("INVALID_ARRAY_INDEX",
		"The index {} is out of bounds. The array has {} elements. Use `get` to get NULL instead.", "$2", "len($1)")
	return p.Expand("CASE WHEN $2 >= len($1) OR $2 < 0 AND $1 IS NOT NULL THEN " + outside + " ELSE " + element + " END")
}

func resolveElementAt(c *fn.Call) error {
	c.T = *c.Arg(0).Elem
	if c.Arg(0).Kind == types.KindMap {
		return fitKey(c, tightest)
	}
	if index := c.Arg(1); index.Kind != types.KindNull && (!index.IsIntegral() || index.Kind == types.KindLong) {
		return c.WrongType(1, "INT")
	}
	c.CastArg(1, types.Int)
	return nil
}

func printElementAt(p *fn.Printing) string {
	if p.Arg(0).Kind == types.KindMap {
		return p.Expand(lookUp)
	}
	var checks string
	if index, _ := p.Int(1); index == 0 {
		checks = " WHEN $2 = 0 AND $1 IS NOT NULL THEN " +
			fn.Raise("INVALID_INDEX_OF_ZERO", "The index 0 is not valid: the first element is 1 and the last is -1.")
	}
	if p.Name == "element_at" && !p.Legacy {
		checks += " WHEN abs(CAST($2 AS BIGINT)) > len($1) THEN " + fn.Raise("INVALID_ARRAY_INDEX_IN_ELEMENT_AT",
			"The index {} is out of bounds. The array has {} elements. Use `try_element_at` to get NULL instead.", "$2", "len($1)")
	}
	if checks == "" {
		return p.Expand("list_extract($*)")
	}
	return p.Expand("CASE" + checks + " ELSE list_extract($*) END")
}

func resolveArrayField(c *fn.Call) error {
	fields := c.Arg(0).Elem.Fields
	position, ok := c.Int(1)
	if !ok || position < 0 || int(position) >= len(fields) {
		return c.WrongType(0, "an ARRAY of STRUCT")
	}
	c.T, c.State = types.Array(fields[position].Type), fields[position].Name
	return nil
}
