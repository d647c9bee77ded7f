package aggregates

import (
	"math"
	"strings"

	"tarn/sparksql/functions/fn"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

var statistics = []fn.Entry{
	spread("stddev std stddev_samp", "stddev_samp"), spread("stddev_pop", "stddev_pop"),
	spread("variance var_samp", "var_samp"), spread("var_pop", "var_pop"),
	moment("skewness", func(n, m2, m3, _ float64) float64 { return math.Sqrt(n) * m3 / math.Sqrt(m2*m2*m2) }),
	moment("kurtosis", func(n, m2, _, m4 float64) float64 { return n*m4/(m2*m2) - 3 }),
	// Only DataFrames have product, so it must not take that name from a user's SQL function.
	{Name: "dataframe_product", Internal: true, Label: fn.Named("product"), Takes: "expr double", Returns: "double", SQL: "@product($1)"},
	paired("covar_pop", "@covar_pop($1, $2)"), paired("covar_samp", "@covar_samp($1, $2)"),
	{Name: "corr", Takes: pair, Returns: "double", Print: printCorrelation},
	{Name: "regr_count", Takes: pair, Returns: "bigint", Nulls: fn.Never, SQL: "@count($1 + $2)"},
	pairedAverage("regr_avgy", 0), pairedAverage("regr_avgx", 1),
	paired("regr_sxx", "@regr_sxx($1, $2)"), paired("regr_syy", "@regr_syy($1, $2)"), paired("regr_sxy", "@regr_sxy($1, $2)"),
	paired("regr_slope", whenSpread("@regr_slope($1, $2)")), paired("regr_intercept", whenSpread("@regr_intercept($1, $2)")),
	paired("regr_r2", "@regr_r2($1, $2)"),
}

const pair = "y double, x double"

// spread keeps values that are not finite from DuckDB, which fails on them where Spark gives NaN.
func spread(names, duck string) fn.Entry {
	return fn.Entry{Name: names, Takes: "expr double", Returns: "double",
		SQL: "@" + duck + "(CASE WHEN isfinite($1) THEN $1 WHEN $1 IS NOT NULL THEN 0 END) + @sum($1 * 0)"}
}

func paired(name, sql string) fn.Entry {
	return fn.Entry{Name: name, Takes: pair, Returns: "double", SQL: sql}
}

func whenSpread(sql string) string {
	return "CASE WHEN @regr_sxx($1, $2) <> 0 THEN coalesce(" + sql + ", 'nan') END"
}

func printCorrelation(p *fn.Printing) string {
	divisor := "sqrt(@regr_sxx($1, $2) * @regr_syy($1, $2))"
	if p.Legacy {
		divisor = "nullif(" + divisor + ", 0)"
	}
	return p.Expand("CASE WHEN @count($1 + $2) > 1 THEN @regr_sxy($1, $2) // " + divisor + " END")
}

func pairedAverage(name string, i int) fn.Entry {
	return fn.Entry{
		Name: name, Takes: "y numeric, x numeric",
		Resolve: func(c *fn.Call) error {
			c.T = averageType(c.Arg(i))
			return nil
		},
		Print: func(p *fn.Printing) string {
			operand := strings.ReplaceAll("CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN # END", "#", [...]string{"$1", "$2"}[i])
			return average(p, operand, p.Arg(i))
		},
	}
}

// gathered prints Go applied to the list of a group's first arguments that are not NULL, and to the call's other
// arguments, which are constants. A group without such values gives NULL.
func gathered(p *fn.Printing, eval fn.Eval) string {
	argTypes, args := []types.Type{types.Array(p.Arg(0))}, []string{collected(p, p.SQL(0))}
	for i := 1; i < len(p.Args); i++ {
		argTypes, args = append(argTypes, p.Arg(i)), append(args, p.SQL(i))
	}
	return p.Helper("group", eval, argTypes, p.T, args...)
}

// moment works from central moments. DuckDB's own sums of powers cancel badly far from zero.
func moment(name string, formula func(n, m2, m3, m4 float64) float64) fn.Entry {
	eval := func(_ *fn.Call, args []value.Value) (value.Value, error) {
		var n, mean, m2, m3, m4 float64
		for _, v := range args[0].([]value.Value) {
			n++
			delta := v.(float64) - mean
			step := delta / n
			mean += step
			m2 += delta * (delta - step)
			m3 += -3*step*m2 + delta*(delta*delta-step*step)
			m4 += -4*step*m3 - 6*step*step*m2 + delta*(delta*delta*delta-step*step*step)
		}
		if m2 == 0 {
			return nil, nil
		}
		return formula(n, m2, m3, m4), nil
	}
	return fn.Entry{Name: name, Takes: "expr double", Returns: "double", Print: func(p *fn.Printing) string { return gathered(p, eval) }}
}
