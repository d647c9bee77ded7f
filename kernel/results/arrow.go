package results

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// Parquet has no calendar interval, so one is stored as its three parts.
var intervalParts = types.Struct(
	types.Field{Name: "months", Type: types.Int}, types.Field{Name: "days", Type: types.Int},
	types.Field{Name: "microseconds", Type: types.Long},
)

// arrowFields numbers repeated names, which Parquet readers refuse.
func arrowFields(schema types.Schema) []arrow.Field {
	fields := make([]arrow.Field, len(schema))
	taken := map[string]bool{"": true}
	for i, field := range schema {
		name := field.Name
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprintf("%s_%d", field.Name, n)
		}
		taken[strings.ToLower(name)] = true
		fields[i] = arrow.Field{Name: name, Type: arrowType(field.Type), Nullable: true}
	}
	return fields
}

func arrowType(t types.Type) arrow.DataType {
	switch t.Kind {
	case types.KindNull, types.KindBoolean:
		return arrow.FixedWidthTypes.Boolean
	case types.KindByte, types.KindShort, types.KindInt, types.KindYearMonth:
		return arrow.PrimitiveTypes.Int32
	case types.KindLong, types.KindDayTime:
		return arrow.PrimitiveTypes.Int64
	case types.KindFloat:
		return arrow.PrimitiveTypes.Float32
	case types.KindDouble:
		return arrow.PrimitiveTypes.Float64
	case types.KindDecimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case types.KindBinary:
		return arrow.BinaryTypes.Binary
	case types.KindDate:
		return arrow.FixedWidthTypes.Date32
	case types.KindTimestamp:
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	case types.KindTimestampNTZ:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case types.KindCalendarInterval:
		return arrowType(intervalParts)
	case types.KindArray:
		return arrow.ListOf(arrowType(*t.Elem))
	case types.KindMap:
		return arrow.MapOf(arrowType(*t.Key), arrowType(*t.Elem))
	case types.KindStruct:
		if len(t.Fields) == 0 {
			// Parquet has no empty group either; whether the struct is NULL is all there is to keep.
			return arrow.FixedWidthTypes.Boolean
		}
		return arrow.StructOf(arrowFields(t.Fields)...)
	}
	return arrow.BinaryTypes.String
}

// store appends a value to a builder of its arrowType, and estimates the memory that it takes when read back.
func store(builder array.Builder, v value.Value, mask func(string) string) (size int) {
	size = 24
	switch v := v.(type) {
	case nil:
		builder.AppendNull()
	case bool:
		builder.(*array.BooleanBuilder).Append(v)
	case int64:
		if narrow, ok := builder.(*array.Int32Builder); ok {
			narrow.Append(int32(v))
		} else {
			builder.(*array.Int64Builder).Append(v)
		}
	case float32:
		builder.(*array.Float32Builder).Append(v)
	case float64:
		builder.(*array.Float64Builder).Append(v)
	case value.Decimal:
		builder.(*array.Decimal128Builder).Append(decimal128.FromBigInt(v.Unscaled))
	case string:
		builder.(*array.StringBuilder).Append(strings.ToValidUTF8(mask(v), "\uFFFD"))
		size += len(v)
	case []byte:
		builder.(*array.BinaryBuilder).AppendString(mask(string(v)))
		size += len(v)
	case value.Date:
		builder.(*array.Date32Builder).Append(arrow.Date32(v))
	case value.Timestamp:
		builder.(*array.TimestampBuilder).Append(arrow.Timestamp(v))
	case value.Interval:
		return store(builder, []value.Value{int64(v.Months), int64(v.Days), v.Micros}, mask)
	case []value.Entry:
		entries := builder.(*array.MapBuilder)
		entries.Append(true)
		for _, entry := range v {
			size += store(entries.KeyBuilder(), entry.Key, mask) + store(entries.ItemBuilder(), entry.Value, mask)
		}
	case []value.Value:
		size += storeParts(builder, v, mask)
	}
	return size
}

func storeParts(builder array.Builder, parts []value.Value, mask func(string) string) (size int) {
	switch builder := builder.(type) {
	case *array.BooleanBuilder:
		builder.Append(true)
	case *array.ListBuilder:
		builder.Append(true)
		for _, part := range parts {
			size += store(builder.ValueBuilder(), part, mask)
		}
	case *array.StructBuilder:
		builder.Append(true)
		for i, part := range parts {
			size += store(builder.FieldBuilder(i), part, mask)
		}
	}
	return size
}

// load is the reverse of store.
func load(column arrow.Array, row int, t types.Type) value.Value {
	if column.IsNull(row) {
		return nil
	}
	switch column := column.(type) {
	case *array.Boolean:
		if t.Kind == types.KindStruct {
			return []value.Value{}
		}
		return column.Value(row)
	case *array.Int32:
		return int64(column.Value(row))
	case *array.Int64:
		return column.Value(row)
	case *array.Float32:
		return column.Value(row)
	case *array.Float64:
		return column.Value(row)
	case *array.Decimal128:
		return value.Decimal{Unscaled: column.Value(row).BigInt(), Scale: t.Scale}
	case *array.String:
		return strings.Clone(column.Value(row))
	case *array.Binary:
		return bytes.Clone(column.Value(row))
	case *array.Date32:
		return value.Date(column.Value(row))
	case *array.Timestamp:
		return value.Timestamp(column.Value(row))
	}
	return loadNested(column, row, t)
}

func loadNested(column arrow.Array, row int, t types.Type) value.Value {
	parts := []value.Value{}
	switch column := column.(type) {
	case *array.Map:
		from, to := column.ValueOffsets(row)
		entries := make([]value.Entry, 0, to-from)
		for i := int(from); i < int(to); i++ {
			entries = append(entries, value.Entry{Key: load(column.Keys(), i, *t.Key), Value: load(column.Items(), i, *t.Elem)})
		}
		return entries
	case *array.List:
		from, to := column.ValueOffsets(row)
		parts = slices.Grow(parts, int(to-from))
		for i := int(from); i < int(to); i++ {
			parts = append(parts, load(column.ListValues(), i, *t.Elem))
		}
	case *array.Struct:
		if t.Kind == types.KindCalendarInterval {
			parts = loadNested(column, row, intervalParts).([]value.Value)
			return value.Interval{Months: int32(parts[0].(int64)), Days: int32(parts[1].(int64)), Micros: parts[2].(int64)}
		}
		for i, field := range t.Fields {
			parts = append(parts, load(column.Field(i), row, field.Type))
		}
	}
	return parts
}
