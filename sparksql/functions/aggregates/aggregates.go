// Package aggregates holds Spark's aggregate and window functions.
package aggregates

import (
	"fmt"
	"slices"
	"strings"

	"tarn/sparksql/functions/fn"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

// Entries lists the aggregate functions.
func Entries() []fn.Entry {
	return ofKind(plan.AggregateCall, general, sums, statistics, percentiles, summaries)
}

func ofKind(kind plan.CallKind, groups ...[]fn.Entry) []fn.Entry {
	entries := slices.Concat(groups...)
	for i := range entries {
		entries[i].Kind = kind
	}
	return entries
}

var general = []fn.Entry{
	{Name: "count", Takes: "expr any, more any...", Returns: "bigint", Nulls: fn.Never, Exact: true, Print: printCount},
	{Name: "count_if", Takes: "expr boolean", Returns: "bigint", Nulls: fn.Never, SQL: "@count(CASE WHEN $1 THEN 1 END)"},
	{Name: "min max", Takes: "expr ordered", Returns: "$1", Exact: true, Print: printExtreme},
	{Name: "min_by max_by", Takes: "expr any, ordering ordered", Returns: "$1", Print: func(p *fn.Printing) string {
		return p.Expand("@arg_" + p.Name[:3] + "_null($1, " + SortKey(p.Out, "$2", p.Arg(1)) + ")")
	}},
	pick("first first_value any_value", "first"),
	pick("last last_value", "last"),
	{Name: "bool_and every", Takes: "expr boolean", Returns: "boolean", SQL: "@bool_and($1)"},
	{Name: "bool_or any some", Takes: "expr boolean", Returns: "boolean", SQL: "@bool_or($1)"},
	{Name: "bit_and", Takes: "expr integral", Returns: "$1", SQL: "@bit_and($1)"},
	{Name: "bit_or", Takes: "expr integral", Returns: "$1", SQL: "@bit_or($1)"},
	{Name: "bit_xor", Takes: "expr integral", Returns: "$1", SQL: "@bit_xor($1)"},
	{Name: "collect_list array_agg", Takes: "expr any", Returns: "array<$1>", Nulls: fn.Never, Label: fn.Named("collect_list"),
		Print: func(p *fn.Printing) string { return "coalesce(" + collected(p, p.SQL(0)) + ", [])" }},
	{Name: "collect_set", Takes: "expr any", Returns: "array<$1>", Nulls: fn.Never, Resolve: refuseMaps,
		Print: func(p *fn.Printing) string {
			return "coalesce(list_sort(" + collected(p, "DISTINCT "+p.SQL(0)) + "), [])"
		}},
	{Name: "listagg string_agg", Takes: "expr string|binary, delimiter const string|binary = NULL", Returns: "$1", Ordered: true,
		Resolve: resolveListAgg, Label: labelListAgg, Print: printListAgg},
}

// collected prints a list of the rows whose first argument is not NULL, or NULL when there are none.
func collected(p *fn.Printing, element string) string {
	return p.Aggregate("list", element, p.SQL(0)+" IS NOT NULL")
}

func refuseMaps(c *fn.Call) error {
	if c.Arg(0).Contains(types.KindMap) {
		return c.Mismatch("UNSUPPORTED_INPUT_TYPE", "it does not take maps")
	}
	return nil
}

func printCount(p *fn.Printing) string {
	if len(p.Args) == 1 {
		if v, _ := p.Constant(0); v != nil && !p.Distinct && p.Over == "" {
			return p.Aggregate("count", "*", "")
		}
		return p.Expand("@count($1)")
	}
	present := strings.Join(p.All(), " IS NOT NULL AND ") + " IS NOT NULL"
	return p.Aggregate("count", fn.Apply("row", p.All()...), present)
}

func printExtreme(p *fn.Printing) string {
	if p.T.IsNested() {
		return p.Expand("@arg_" + p.Name + "($1, " + SortKey(p.Out, "$1", p.T) + ")")
	}
	return p.Expand("@" + p.Name + "($1)")
}

// SortKey prints a value that DuckDB orders as Spark orders the given one: with NULL first within arrays and structs.
func SortKey(out *fn.Output, sql string, t types.Type) string {
	if !t.IsNested() {
		return sql
	}
	// DuckDB puts a NULL within a value last whatever is asked, so each part goes behind a flag.
	flagged := func(part string, t types.Type) string { return part + " IS NOT NULL, " + SortKey(out, part, t) }
	return out.Let([]string{sql}, func(names []string) string {
		if t.Kind == types.KindArray {
			element := out.Variable()
			return "list_transform(" + names[0] + ", lambda " + element + ": row(" + flagged(element, *t.Elem) + "))"
		}
		parts := []string{"true"}
		for i, field := range t.Fields {
			parts = append(parts, flagged(fn.FieldOf(names[0], i), field.Type))
		}
		return "CASE WHEN " + names[0] + " IS NOT NULL THEN " + fn.Apply("row", parts...) + " END"
	})
}

func pick(names, duck string) fn.Entry {
	return fn.Entry{
		Name: names, Takes: "expr any, ignoreNulls const boolean?", Returns: "$1", SkipsNulls: true, Resolve: takeIgnoreNulls,
		Label: func(c *fn.Call, args []string) string { return fn.Apply(c.Name, args[0]) },
		Print: func(p *fn.Printing) string {
			switch {
			case !p.IgnoreNulls:
				return p.Expand("@" + duck + "($1)")
			case p.Over != "" && p.Filter == nil:
				return p.Expand("@" + duck + "_value($1 IGNORE NULLS)")
			default:
				return p.Aggregate(duck, p.SQL(0), p.SQL(0)+" IS NOT NULL")
			}
		},
	}
}

func takeIgnoreNulls(c *fn.Call) error {
	if ignore, _ := c.Constant(1); ignore == true {
		c.IgnoreNulls = true
	}
	c.Args = c.Args[:1]
	return nil
}

func resolveListAgg(c *fn.Call) error {
	if v, _ := c.Constant(1); v == nil {
		c.Args[1] = fn.Literal(nil, c.T)
	}
	if !c.Arg(1).Equal(c.T) {
		return c.Mismatch("DATA_DIFF_TYPES", "the values and the delimiter must have one type")
	}
	if c.Distinct && len(c.OrderBy) > 0 && (len(c.OrderBy) > 1 || !plan.Equal(c.OrderBy[0].Expr, c.Args[0])) {
		return fn.Fail("INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT", "With DISTINCT, `%s` can be ordered only by its argument.", c.Name)
	}
	return nil
}

// orderBy spells the call's sort keys, given their texts.
func orderBy(c *fn.Call, keys []string) string {
	terms := make([]string, len(keys))
	for i, key := range c.OrderBy {
		direction, nulls := " ASC", " NULLS LAST"
		if key.Descending {
			direction = " DESC"
		}
		if key.NullsFirst {
			nulls = " NULLS FIRST"
		}
		terms[i] = keys[i] + direction + nulls
	}
	return "ORDER BY " + strings.Join(terms, ", ")
}

func labelListAgg(c *fn.Call, args []string) string {
	if len(c.OrderBy) == 0 {
		return fn.Apply(c.Name, args...)
	}
	return fn.Apply("listagg", args[:2]...) + " WITHIN GROUP (" + orderBy(c, args[2:]) + ")"
}

func printListAgg(p *fn.Printing) string {
	order, keys := "", []string{p.SQL(0)}
	if !p.Distinct {
		keys = nil
		for _, key := range p.OrderBy {
			keys = append(keys, SortKey(p.Out, p.Out.Expr(key.Expr), key.Expr.Type()))
		}
	}
	if len(p.OrderBy) > 0 {
		order = " " + orderBy(p.Call, keys)
	}
	if p.T.Kind == types.KindBinary {
		return fmt.Sprintf("list_reduce(%s, lambda _a, _b: _a || coalesce(%s, ''::BLOB) || _b)", collected(p, p.SQL(0)+order), p.SQL(1))
	}
	delimiter, _ := p.Text(1)
	return p.Aggregate("string_agg", p.SQL(0)+", "+fn.Quote(delimiter)+order, "")
}
