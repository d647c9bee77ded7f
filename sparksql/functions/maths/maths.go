// Package maths holds Spark's mathematical and bitwise functions.
package maths

import (
	"math"
	"slices"
	"strings"

	"tarn/sparksql/functions/fn"
	"tarn/sparksql/value"
)

// Entries lists the mathematical functions.
func Entries() []fn.Entry { return slices.Concat(ofDoubles, roundings(), others) }

func capitals(c *fn.Call, args []string) string { return fn.Apply(strings.ToUpper(c.Name), args...) }

// ofDouble makes a function of one double, which Spark names in capitals.
func ofDouble(name, sql string) fn.Entry {
	return fn.Entry{Name: name, Takes: "expr double", Returns: "double", Label: capitals, SQL: sql}
}

func inGo(name string, f func(float64) float64) fn.Entry {
	entry := ofDouble(name, "")
	entry.Go = func(_ *fn.Call, args []value.Value) (value.Value, error) { return f(args[0].(float64)), nil }
	return entry
}

func plainly(entry fn.Entry) fn.Entry {
	entry.Label = nil
	return entry
}

func ofTwo(name, sql string) fn.Entry {
	entry := ofDouble(name, sql)
	entry.Takes = "left double, right double"
	return entry
}

const (
	signum = "CASE WHEN $1 = 0 OR isnan($1) THEN $1 ELSE sign($1) END"
	// Java, unlike C, gives NaN for one to a power that is not finite.
	power     = "CASE WHEN abs($1) = 1 AND NOT isfinite($2) THEN 'nan' ELSE pow($1, $2) END"
	logarithm = "CASE WHEN $1 > 0 THEN ln($1) END"
)

var ofDoubles = []fn.Entry{
	{Name: "e", Returns: "double", Nulls: fn.Never, Label: capitals, SQL: "2.718281828459045e0"},
	{Name: "pi", Returns: "double", Nulls: fn.Never, Label: capitals, SQL: "pi()"},
	ofDouble("sqrt", "sqrt($1)"), ofDouble("cbrt", "cbrt($1)"), ofDouble("exp", "exp($1)"), inGo("expm1", math.Expm1),
	ofDouble("sin", "sin($1)"), ofDouble("cos", "cos($1)"), ofDouble("tan", "tan($1)"),
	ofDouble("csc", "1 / sin($1)"), ofDouble("sec", "1 / cos($1)"), ofDouble("cot", "1 / tan($1)"),
	ofDouble("asin", "asin($1)"), ofDouble("acos", "acos($1)"), ofDouble("atan", "atan($1)"),
	ofDouble("sinh", "sinh($1)"), ofDouble("cosh", "cosh($1)"), ofDouble("tanh", "tanh($1)"),
	ofDouble("asinh", "asinh($1)"), ofDouble("acosh", "acosh($1)"), inGo("atanh", math.Atanh),
	ofDouble("degrees", "$1 * 57.29577951308232e0"), ofDouble("radians", "$1 * 0.017453292519943295e0"),
	plainly(ofDouble("ln", logarithm)), ofDouble("log10", "CASE WHEN $1 > 0 THEN log10($1) END"),
	ofDouble("log2", "CASE WHEN $1 > 0 THEN ln($1) / ln(2) END"),
	{Name: "log1p", Takes: "expr double", Returns: "double", Label: capitals,
		Go: func(_ *fn.Call, args []value.Value) (value.Value, error) {
			if args[0].(float64) <= -1 {
				return nil, nil
			}
			return math.Log1p(args[0].(float64)), nil
		}},
	{Name: "log", Takes: "expr double", Returns: "double", SQL: logarithm,
		Label: func(_ *fn.Call, args []string) string { return fn.Apply("LOG", "E()", args[0]) }},
	{Name: "log", Takes: "base double, expr double", Returns: "double", Label: capitals, SQL: "CASE WHEN $1 > 0 AND $2 > 0 THEN ln($2) / ln($1) END"},
	plainly(inGo("rint", math.RoundToEven)),
	plainly(ofDouble("sign", signum)), ofDouble("signum", signum),
	{Name: "sign", Takes: "expr yearmonth|daytime", Returns: "double", SQL: "sign($1)"},
	{Name: "signum", Takes: "expr yearmonth|daytime", Returns: "double", SQL: "sign($1)", Label: capitals},
	plainly(ofTwo("pow", power)), ofTwo("power", power), ofTwo("atan2", "atan2($1 + 0e0, $2 + 0e0)"),
	{Name: "hypot", Takes: "left double, right double", Returns: "double", Label: capitals,
		Go: func(_ *fn.Call, args []value.Value) (value.Value, error) {
			return math.Hypot(args[0].(float64), args[1].(float64)), nil
		}},
}
