package aggregates

import (
	"strconv"

	"tarn/sparksql/functions/fn"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

// Windows lists the functions that need OVER.
func Windows() []fn.Entry {
	return ofKind(plan.WindowCall, []fn.Entry{
		{Name: "row_number", Returns: "int", Nulls: fn.Never, SQL: "@row_number()"},
		{Name: "rank", Takes: "ignored any...", Resolve: dropArguments, Returns: "int", Nulls: fn.Never, SQL: "@rank()", Label: fn.Named("RANK")},
		{Name: "dense_rank", Takes: "ignored any...", Resolve: dropArguments, Returns: "int", Nulls: fn.Never, SQL: "@dense_rank()", Label: fn.Named("DENSE_RANK")},
		{Name: "percent_rank", Takes: "ignored any...", Resolve: dropArguments, Returns: "double", Nulls: fn.Never, SQL: "@percent_rank()", Label: fn.Named("PERCENT_RANK")},
		{Name: "cume_dist", Returns: "double", Nulls: fn.Never, SQL: "@cume_dist()"},
		{Name: "ntile", Takes: "buckets const int = 1", Returns: "int", Nulls: fn.Never, Resolve: positive(0), SQL: "@ntile($1)"},
		{Name: "lag lead", Takes: "input any, offset const int = 1, default any = NULL", Returns: "$1", SkipsNulls: true,
			Resolve: resolveOffset, Print: func(p *fn.Printing) string {
				offset, _ := p.Int(1)
				return p.Expand("@" + p.Name + "($1, " + strconv.FormatInt(offset, 10) + ", $3" + nullTreatment(p) + ")")
			}},
		{Name: "nth_value", Takes: "input any, offset const int", Returns: "$1", SkipsNulls: true, Resolve: positive(1),
			Print: func(p *fn.Printing) string { return p.Expand("@nth_value($1, $2" + nullTreatment(p) + ")") },
			Label: func(c *fn.Call, args []string) string {
				if c.IgnoreNulls {
					return fn.Apply(c.Name, args...) + " ignore nulls"
				}
				return fn.Apply(c.Name, args...)
			}},
	})
}

func dropArguments(c *fn.Call) error {
	c.Args = nil
	return nil
}

func nullTreatment(p *fn.Printing) string {
	if p.IgnoreNulls {
		return " IGNORE NULLS"
	}
	return ""
}

func positive(i int) func(*fn.Call) error {
	return func(c *fn.Call) error {
		if n, _ := c.Int(i); n <= 0 {
			return c.Mismatch("VALUE_OUT_OF_RANGE", "argument %d must be above zero", i+1)
		}
		return nil
	}
}

func resolveOffset(c *fn.Call) error {
	if c.T.Kind == types.KindNull {
		c.T = c.Arg(2)
		c.CastArg(0, c.T)
	}
	if !types.CanPass(c.Arg(2), c.T) {
		return c.WrongType(2, c.T.Quoted())
	}
	c.CastArg(2, c.T)
	return nil
}
