package operators

import (
	"fmt"
	"strings"

	"tarn/sparksql/functions/fn"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// exactType is the type of a decimal result before it is cut to 38 digits.
func (op arithmetic) exactType(c *fn.Call) types.Type {
	a, b := c.Arg(0), c.Arg(1)
	scale := max(a.Scale, b.Scale)
	switch op.symbol {
	case "+", "-":
		return types.Decimal(max(whole(a), whole(b))+scale+1, scale)
	case "*":
		return types.Decimal(a.Precision+b.Precision+1, a.Scale+b.Scale)
	case "/":
		scale = max(6, a.Scale+b.Precision+1)
		return types.Decimal(whole(a)+b.Scale+scale, scale)
	default:
		return types.Decimal(min(whole(a), whole(b))+scale, scale)
	}
}

func whole(t types.Type) int { return t.Precision - t.Scale }

// narrowDigits is the most digits that DuckDB keeps in 64 bits.
const narrowDigits = 18

// decimalTemplate computes natively whenever every step fits DuckDB's 38 digits, and leaves larger values to Go.
func (op arithmetic) decimalTemplate(p *fn.Printing) string {
	a, b, exact := p.Arg(0), p.Arg(1), op.exactType(p.Call)
	native := "$1 " + op.symbol + " $2"
	certain := exact.Precision <= types.MaxPrecision || exact.Scale == p.T.Scale && !op.lenient(p.Call)
	room := types.MaxPrecision - 1 - exact.Scale
	switch op.symbol {
	case "+", "-":
		if certain {
			return fn.As(native, p.T)
		}
		return guarded(fn.As(native, p.T), below("$1", a, room), below("$2", b, room))
	case "*":
		if exact.Precision > narrowDigits && max(a.Precision, b.Precision) <= narrowDigits {
			native = fn.As("$1", types.Decimal(narrowDigits+1, a.Scale)) + " * $2"
		}
		if certain {
			return fn.As(native, p.T)
		}
		right := min(whole(b), max(room/2, room-whole(a)))
		return guarded(fn.As(native, p.T), below("$1", a, room-right), below("$2", b, right))
	case "/":
		return op.quotientTemplate(p)
	case "%":
		if max(whole(a), whole(b))+exact.Scale <= types.MaxPrecision {
			return guarded(fn.As(native, p.T), "$2 <> 0")
		}
	}
	return "$go"
}

// reciprocalPlaces is how many decimal places the reciprocal of a constant divisor may have.
const reciprocalPlaces = 9

// byReciprocal prints a division by a constant such as 2 or 100 as a multiplication, which is as exact and far faster.
func byReciprocal(p *fn.Printing) (string, bool) {
	constant, _ := p.Constant(1)
	divisor, ok := constant.(value.Decimal)
	a, one := p.Arg(0), value.NewDecimal(1, 0)
	if !ok || divisor.Cmp(one) <= 0 || whole(p.T) < whole(a) {
		return "", false
	}
	for places := 1; places <= min(reciprocalPlaces, types.MaxPrecision-a.Precision); places++ {
		if reciprocal := one.Div(divisor, places, value.Down); reciprocal.Mul(divisor).Cmp(one) == 0 {
			dividend := "$1"
			if a.Precision+places > narrowDigits && a.Precision <= narrowDigits {
				dividend = fn.As("$1", types.Decimal(narrowDigits+1, a.Scale))
			}
			return fn.As(dividend+" * "+fn.Constant(reciprocal, types.Decimal(places, places)), p.T), true
		}
	}
	return "", false
}

func (op arithmetic) quotientTemplate(p *fn.Printing) string {
	if sql, ok := byReciprocal(p); ok {
		return sql
	}
	sql, conditions := Quotient("$1", "$2", p.Arg(0), p.Arg(1), p.T)
	return guarded(sql, append(conditions, "$2 <> 0")...)
}

// Quotient prints the division of two decimals, rounded half up, and the conditions under which the text is right.
// It divides whole numbers to one more place than it needs, since rounding a truncated quotient loses nothing.
func Quotient(dividend, divisor string, a, b, result types.Type) (sql string, conditions []string) {
	places := result.Scale + 1
	shift := places + b.Scale - a.Scale
	room := types.MaxPrecision - 1
	if shift < 0 || places > room {
		return "", []string{impossible}
	}
	quotient := fmt.Sprintf("%s * %s // %s", unscaled(dividend, a), powerOfTen(shift), unscaled(divisor, b))
	point := fn.Constant(value.NewDecimal(1, places), types.Decimal(places, places))
	return fn.As("CAST("+quotient+" AS DECIMAL(38,0)) * "+point, result), []string{
		below(dividend, a, room-max(2*a.Scale, a.Scale+shift)),
		below(divisor, b, room-2*b.Scale),
	}
}

func unscaled(sql string, t types.Type) string {
	if t.Scale == 0 {
		return "CAST(" + sql + " AS HUGEINT)"
	}
	if t.Precision+t.Scale >= narrowDigits {
		sql = fn.As(sql, types.Decimal(types.MaxPrecision, t.Scale))
	}
	return fmt.Sprintf("CAST(%s * CAST(%s AS DECIMAL(%d,0)) AS HUGEINT)", sql, powerOfTen(t.Scale), t.Scale+1)
}

func powerOfTen(n int) string { return "1" + strings.Repeat("0", n) }

// impossible is the condition of a native text that is never right.
const impossible = "false"

// below is the condition that a decimal has at most so many whole digits. It is empty when its type says so.
func below(sql string, t types.Type, digits int) string {
	switch {
	case whole(t) <= digits:
		return ""
	case digits < 0:
		return impossible
	default:
		return "abs(" + sql + ") < " + fn.As(fn.Quote(powerOfTen(digits)), t)
	}
}

func guarded(native string, conditions ...string) string {
	return Guarded(native, "$go", conditions...)
}

// Guarded prints the native text where all the conditions hold, and the fallback elsewhere.
func Guarded(native, fallback string, conditions ...string) string {
	var needed []string
	for _, condition := range conditions {
		if condition == impossible {
			return fallback
		}
		if condition != "" {
			needed = append(needed, condition)
		}
	}
	if needed == nil {
		return native
	}
	return "CASE WHEN " + strings.Join(needed, " AND ") + " THEN " + native + " ELSE " + fallback + " END"
}

func (op arithmetic) evalDecimal(c *fn.Call, a, b value.Decimal) (value.Value, error) {
	var result value.Decimal
	switch op.symbol {
	case "*":
		result = a.Mul(b)
	case "/":
		result = a.Div(b, c.T.Scale, value.HalfUp)
	default:
		scale := max(a.Scale, b.Scale)
		result = value.Decimal{Unscaled: op.evalInteger(a.Round(scale, value.Down).Unscaled, b.Round(scale, value.Down).Unscaled), Scale: scale}
		if op.symbol == "div" {
			return value.LowBits(result.Unscaled), nil
		}
	}
	switch rounded := result.Round(c.T.Scale, value.HalfUp); {
	case rounded.Fits(c.T.Precision):
		return rounded, nil
	case op.lenient(c):
		return nil, nil
	default:
		return nil, value.OutOfRange(result.String(), c.T)
	}
}
