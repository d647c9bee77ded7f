package aggregates

import (
	"strings"

	"tarn/sparksql/functions/fn"
	"tarn/sparksql/functions/operators"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

const summable = "expr numeric|yearmonth|daytime"

var sums = []fn.Entry{
	{Name: "sum try_sum", Takes: summable, Resolve: resolveSum, Print: printSum},
	{Name: "avg mean try_avg", Takes: summable, Resolve: resolveAverage, Print: printAverage},
	{Name: "sum avg mean try_sum try_avg", Takes: "expr exact timestamp", Returns: "double", Resolve: inSeconds, Print: func(p *fn.Printing) string {
		return p.Expand("@" + strings.TrimPrefix(p.Name, "try_") + "($1)")
	}},
}

func inSeconds(c *fn.Call) error {
	c.CastArg(0, types.Double)
	return nil
}

func isTry(c *fn.Call) bool { return strings.HasPrefix(c.Name, "try_") }

func resolveSum(c *fn.Call) error {
	switch t := c.Arg(0); {
	case t.Kind == types.KindDecimal:
		c.T = types.BoundedDecimal(t.Precision+10, t.Scale)
	case t.IsIntegral():
		c.T = types.Long
	case t.IsFloating():
		c.T = types.Double
	default:
		c.T = t
	}
	return nil
}

// safeDigits is the precision up to which ten billion decimals add up to no more than 38 digits.
const safeDigits = 28

// total prints the sum of a template of the type t. DuckDB fails on a running sum past 38 digits, so where that must
// give NULL, the few values that could cause it are added in Go.
func total(p *fn.Printing, operand string, t types.Type) string {
	if t.Kind != types.KindDecimal || t.Precision <= safeDigits || !p.Legacy && !isTry(p.Call) {
		return p.Expand("@sum(" + operand + ")")
	}
	sql, sumType := p.Expand(operand), types.Decimal(types.MaxPrecision, t.Scale)
	isSmall := "abs(" + sql + ") < " + fn.Constant(value.NewDecimal(1, t.Scale-safeDigits), t)
	large := fn.As(p.Aggregate("list", sql, "NOT "+isSmall), types.Array(sumType))
	added := p.Helper("add", addAll, []types.Type{types.Array(sumType)}, sumType, "list_append($2, $1)")
	return p.Out.Template("CASE WHEN $2 IS NULL THEN $1 ELSE "+added+" END", p.Aggregate("sum", sql, isSmall), large)
}

func addAll(_ *fn.Call, args []value.Value) (value.Value, error) {
	sum := value.NewDecimal(0, 0)
	for _, v := range args[0].([]value.Value) {
		if term, ok := v.(value.Decimal); ok {
			sum = sum.Add(term)
		}
	}
	if !sum.Fits(types.MaxPrecision) {
		return nil, nil
	}
	return sum, nil
}

func printSum(p *fn.Printing) string {
	sum := total(p, "$1", p.Arg(0))
	switch t := p.Arg(0); {
	case t.IsFloating(), t.IsIntegral() && t.Kind != types.KindLong:
		return sum
	case isTry(p.Call), p.Legacy && t.Kind == types.KindDecimal:
		return "TRY_" + fn.As(sum, p.T)
	case t.Kind == types.KindDecimal:
		return sum
	case p.Legacy && t.Kind == types.KindLong:
		return fn.Wrapped(sum, p.T)
	default:
		// Adding the excess to the limit makes DuckDB report an overflow, without the volatile error().
		fitted := "TRY_" + fn.As("$1", p.T)
		overflow := fn.As("$1 IS NOT NULL", p.T) + " + " + fn.Constant(int64(1)<<(value.Bits(p.T)-1)-1, p.T)
		return strings.ReplaceAll("coalesce("+fitted+", CASE WHEN $1 IS NOT NULL THEN "+overflow+" END)", "$1", "("+sum+")")
	}
}

func resolveAverage(c *fn.Call) error {
	c.T = averageType(c.Arg(0))
	return nil
}

func averageType(t types.Type) types.Type {
	switch t.Kind {
	case types.KindDecimal:
		return types.BoundedDecimal(t.Precision+4, t.Scale+4)
	case types.KindYearMonth:
		return types.Interval(types.Year, types.Month)
	case types.KindDayTime:
		return types.Interval(types.Day, types.Second)
	default:
		return types.Double
	}
}

func printAverage(p *fn.Printing) string { return average(p, "$1", p.Arg(0)) }

// average prints the mean of a template of the type t: exactly, unless the result is a double.
func average(p *fn.Printing, operand string, t types.Type) string {
	if p.T.Kind == types.KindDouble {
		return p.Expand("@avg(" + operand + ")")
	}
	sumType, countType, result := types.Decimal(types.MaxPrecision, t.Scale), types.Decimal(20, 0), p.T
	if p.T.IsInterval() {
		result = types.Decimal(20, 0)
	}
	sum, count := fn.As(total(p, operand, t), sumType), fn.As(p.Expand("@count("+operand+")"), countType)
	native, conditions := operators.Quotient("$1", "$2", sumType, countType, result)
	if native != "" && t.Precision+4 > types.MaxPrecision && (p.Legacy || isTry(p.Call)) {
		native = "TRY_" + native
	}
	exact := p.Helper("divide", divideSum, []types.Type{sumType, countType}, result, "$1", "$2")
	return p.Out.Template(operators.Guarded(native, exact, conditions...), sum, count)
}

func divideSum(c *fn.Call, args []value.Value) (value.Value, error) {
	mean := args[0].(value.Decimal).Div(args[1].(value.Decimal), c.T.Scale, value.HalfUp)
	switch {
	case c.T.IsInterval() || mean.Fits(c.T.Precision):
		return mean, nil
	case c.Legacy || isTry(c):
		return nil, nil
	default:
		return nil, value.OutOfRange(mean.String(), c.T)
	}
}
