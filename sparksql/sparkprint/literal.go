package sparkprint

import (
	"fmt"
	"math"
	"strconv"

	"tarn/sparksql/calendar"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// Literal prints a constant that has exactly the type t, in any session's zone.
func Literal(v value.Value, t types.Type) string {
	text := func() string { return syntax.QuoteString(value.Format(v, t, nil)) }
	switch v := v.(type) {
	case nil:
		return Cast("NULL", t)
	case bool:
		return strconv.FormatBool(v)
	case int64:
		if t.IsInterval() {
			return value.Format(v, t, nil)
		}
		return Cast(strconv.FormatInt(v, 10), t)
	case float64:
		if !math.IsNaN(v*0) && v != 0 {
			return "(" + value.FormatFloat(v, 64) + "D)"
		}
	case string:
		if t.Kind == types.KindVariant {
			return fn.Apply("parse_json", text())
		}
		return text()
	case []byte:
		return fmt.Sprintf("X'%X'", v)
	case value.Timestamp:
		if t.Kind == types.KindTimestamp {
			return fmt.Sprintf("timestamp_micros(%dL)", v)
		}
	case value.Interval:
		return fmt.Sprintf("make_interval(0, %d, 0, %d, %d, 0, %s)", v.Months, v.Days, v.Micros/calendar.Hour, value.NewDecimal(v.Micros%calendar.Hour, 6))
	case []value.Value:
		return sequence(v, t)
	case []value.Entry:
		var parts []string
		for _, entry := range v {
			parts = append(parts, Literal(entry.Key, *t.Key), Literal(entry.Value, *t.Elem))
		}
		return Cast(fn.Apply("map", parts...), t)
	}
	return Cast(text(), t)
}

func sequence(values []value.Value, t types.Type) string {
	parts := make([]string, len(values))
	for i, v := range values {
		if t.Kind == types.KindStruct {
			parts[i] = Literal(v, t.Fields[i].Type)
		} else {
			parts[i] = Literal(v, *t.Elem)
		}
	}
	if t.Kind == types.KindStruct {
		return Cast(fn.Apply("struct", parts...), t)
	}
	return Cast(fn.Apply("array", parts...), t)
}
