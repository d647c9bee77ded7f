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

// Convert prints a value with f applied to each value within it whose type is one for which changes holds.
func Convert(sql string, t types.Type, changes func(types.Type) bool, f func(sql string, t types.Type) string) string {
	return converter{changes, f}.convert(sql, t, 0)
}

type converter struct {
	changes func(types.Type) bool
	f       func(sql string, t types.Type) string
}

func (c converter) touches(t types.Type) bool {
	touched := c.changes(t) || t.Key != nil && c.touches(*t.Key) || t.Elem != nil && c.touches(*t.Elem)
	for _, field := range t.Fields {
		touched = touched || c.touches(field.Type)
	}
	return touched
}

func (c converter) convert(sql string, t types.Type, depth int) string {
	part, key := "part"+strconv.Itoa(depth), "key"+strconv.Itoa(depth)+"_"
	switch {
	case !c.touches(t):
		return sql
	case t.Kind == types.KindArray:
		return fmt.Sprintf("transform(%s, %s -> %s)", sql, part, c.convert(part, *t.Elem, depth+1))
	case t.Kind == types.KindMap:
		sql = fmt.Sprintf("transform_keys(%s, (%s, %s) -> %s)", sql, key, part, c.convert(key, *t.Key, depth+1))
		return fmt.Sprintf("transform_values(%s, (%s, %s) -> %s)", sql, key, part, c.convert(part, *t.Elem, depth+1))
	case t.Kind == types.KindStruct:
		var parts []string
		for i, each := range t.Fields {
			parts = append(parts, syntax.QuoteString(each.Name), c.convert(field(sql, t, i), each.Type, depth))
		}
		return fmt.Sprintf("if(%s IS NULL, NULL, named_struct(%s))", sql, list(parts))
	default:
		return c.f(sql, t)
	}
}
