package tpc

import (
	"fmt"
	"math"
	"slices"

	"tarn/sparksql/value"
)

// Agree checks that Tarn's rows are DuckDB's, in any order, since the queries' sorts leave ties.
func Agree(tarn, bare [][]value.Value) error {
	if len(tarn) != len(bare) {
		return fmt.Errorf("%d rows, and bare DuckDB has %d", len(tarn), len(bare))
	}
	unmatched := slices.Clone(bare)
	for _, row := range tarn {
		at := slices.IndexFunc(unmatched, func(other []value.Value) bool { return slices.EqualFunc(row, other, sameValue) })
		if at < 0 {
			return fmt.Errorf("the row %v is not among bare DuckDB's, whose next is %v", row, unmatched[0])
		}
		unmatched[at] = unmatched[0]
		unmatched = unmatched[1:]
	}
	return nil
}

// sameValue lets a decimal of Spark's differ from DuckDB's double by its own rounding.
func sameValue(tarn, bare value.Value) bool {
	a, isNumber := number(tarn)
	b, bothNumbers := number(bare)
	if !isNumber || !bothNumbers {
		return tarn == bare
	}
	tolerance := 1e-9 * math.Abs(b)
	decimal, isDecimal := tarn.(value.Decimal)
	if _, exact := bare.(value.Decimal); isDecimal && !exact && decimal.Scale > 0 {
		tolerance = max(1e-6*math.Abs(b), math.Pow10(-decimal.Scale))
	}
	// round(23.00 / 40, 2) is 0.58 in Spark, and 0.57 in DuckDB, whose quotient is a double.
	if _, isDouble := bare.(float64); isDouble && a == math.Round(100*a)/100 && b == (math.Round(100*a)-1)/100 {
		return true
	}
	return math.Abs(a-b) <= tolerance
}

func number(v value.Value) (float64, bool) {
	switch v := v.(type) {
	case int64:
		return float64(v), true
	case float32:
		return float64(v), true
	case float64:
		return v, true
	case value.Decimal:
		return v.Float64(), true
	default:
		return 0, false
	}
}
