package fn

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"

	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// Quote prints a DuckDB string constant.
func Quote(text string) string {
	if strings.ContainsRune(text, 0) {
		return "decode(" + blob([]byte(text)) + ")"
	}
	return "'" + strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "'", "''") + "'"
}

func blob(data []byte) string { return "unhex('" + hex.EncodeToString(data) + "')" }

// Identifier prints a DuckDB name.
func Identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// FieldNames returns the names that a struct's fields have in DuckDB, which allows no empty or repeated name.
func FieldNames(fields types.Schema) []string {
	names := make([]string, len(fields))
	taken := make(map[string]bool, len(fields))
	for i, field := range fields {
		name := strings.ReplaceAll(field.Name, "\x00", "_")
		for name == "" || taken[strings.ToLower(name)] {
			name += "_" + strconv.Itoa(i)
		}
		taken[strings.ToLower(name)] = true
		names[i] = name
	}
	return names
}

var duckTypes = map[types.Kind]string{
	types.KindNull: "INTEGER", types.KindBoolean: "BOOLEAN", types.KindByte: "TINYINT", types.KindShort: "SMALLINT",
	types.KindInt: "INTEGER", types.KindLong: "BIGINT", types.KindFloat: "FLOAT", types.KindDouble: "DOUBLE",
	types.KindString: "VARCHAR", types.KindBinary: "BLOB", types.KindDate: "DATE", types.KindTimestamp: "TIMESTAMP",
	types.KindTimestampNTZ: "TIMESTAMP", types.KindYearMonth: "INTEGER", types.KindDayTime: "BIGINT",
	types.KindCalendarInterval: "INTERVAL", types.KindVariant: "VARCHAR",
}

// TypeName spells the DuckDB type that holds a Spark type. Void is held as INTEGER.
func TypeName(t types.Type) string {
	switch t.Kind {
	case types.KindDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case types.KindArray:
		return TypeName(*t.Elem) + "[]"
	case types.KindMap:
		return Apply("MAP", TypeName(*t.Key), TypeName(*t.Elem))
	case types.KindStruct:
		if len(t.Fields) == 0 {
			return "STRUCT"
		}
		fields := FieldNames(t.Fields)
		for i, field := range t.Fields {
			fields[i] = Identifier(fields[i]) + " " + TypeName(field.Type)
		}
		return Apply("STRUCT", fields...)
	default:
		return duckTypes[t.Kind]
	}
}

// As prints DuckDB's own cast to the type that holds t.
func As(sql string, t types.Type) string { return "CAST(" + sql + " AS " + TypeName(t) + ")" }

// Pack prints a struct of the type t from the texts of its fields.
func Pack(t types.Type, values ...string) string {
	fields := FieldNames(t.Fields)
	for i := range fields {
		fields[i] = Identifier(fields[i]) + " := " + values[i]
	}
	return Apply("struct_pack", fields...)
}

// FieldOf prints the field at position i of a struct.
func FieldOf(sql string, i int) string { return Apply("struct_extract_at", sql, strconv.Itoa(i+1)) }

// Constant prints a value with exactly the DuckDB type of t.
func Constant(v value.Value, t types.Type) string {
	switch v := v.(type) {
	case bool:
		return strconv.FormatBool(v)
	case int64:
		if t.Kind == types.KindInt && v >= 0 {
			return strconv.FormatInt(v, 10)
		}
		return As(strconv.FormatInt(v, 10), t)
	case float32:
		return As(Quote(strconv.FormatFloat(float64(v), 'g', -1, 32)), t)
	case float64:
		return As(Quote(strconv.FormatFloat(v, 'g', -1, 64)), t)
	case value.Decimal:
		return As(Quote(v.String()), t)
	case string:
		return Quote(v)
	case []byte:
		return blob(v)
	case value.Date:
		return fmt.Sprintf("(DATE '1970-01-01' + %d)", max(v, -math.MaxInt32))
	case value.Timestamp:
		return fmt.Sprintf("make_timestamp(CAST(%d AS BIGINT))", v)
	case value.Interval:
		return fmt.Sprintf("(to_months(%d) + to_days(%d) + to_microseconds(%d))", v.Months, v.Days, v.Micros)
	case []value.Value:
		return sequence(v, t)
	case []value.Entry:
		keys, values := make([]value.Value, len(v)), make([]value.Value, len(v))
		for i, entry := range v {
			keys[i], values[i] = entry.Key, entry.Value
		}
		return Apply("map", sequence(keys, types.Array(*t.Key)), sequence(values, types.Array(*t.Elem)))
	default:
		return As("NULL", t)
	}
}

func sequence(values []value.Value, t types.Type) string {
	parts := make([]string, len(values))
	for i, v := range values {
		if t.Kind == types.KindStruct {
			parts[i] = Constant(v, t.Fields[i].Type)
		} else {
			parts[i] = Constant(v, *t.Elem)
		}
	}
	if t.Kind == types.KindStruct {
		return Pack(t, parts...)
	}
	return As("["+strings.Join(parts, ", ")+"]", t)
}
