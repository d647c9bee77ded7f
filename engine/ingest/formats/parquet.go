package formats

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"tarn/engine/ingest/delimited"
	"tarn/engine/ingest/options"
	"tarn/engine/ingest/record"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// openParquet also reports whether executors find the same values in the file, provided that its types are Spark's.
func openParquet(in Input) (_ *pqarrow.FileReader, standard bool, err error) {
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.BufferedStreamEnabled = true
	stored, err := file.NewParquetReader(in.fromStart(), file.WithReadProps(properties))
	if err != nil {
		return nil, false, fmt.Errorf("it is not a complete Parquet file (%w)", err)
	}
	if err := checkFooter(stored.MetaData(), in.Content.Size()); err != nil {
		return nil, false, err
	}
	hasJSON := seeAsSpark(stored.MetaData())
	reader, err := pqarrow.NewFileReader(stored, pqarrow.ArrowReadProperties{BatchSize: 4096}, memory.DefaultAllocator)
	return reader, !hasJSON && !hasNanoseconds(stored), err
}

func examineParquet(_ context.Context, in Input, o *options.Options, _ delimited.Known, survey *Survey) error {
	reader, standard, err := openParquet(in)
	if err != nil {
		return err
	}
	schema, err := reader.Schema()
	if err != nil {
		return err
	}
	survey.standard = standard
	for _, field := range schema.Fields() {
		declared, err := sparkType(field.Type, &survey.standard)
		if err != nil && (o.Schema == nil || o.Schema.Index(field.Name) >= 0) {
			return fmt.Errorf("column `%s`: %w", field.Name, err)
		}
		survey.Columns.AddMember(field.Name).Declared = &declared
	}
	return nil
}

var sparkScalars = map[arrow.Type]types.Type{
	arrow.NULL: types.Null, arrow.BOOL: types.Boolean, arrow.INT8: types.Byte, arrow.INT16: types.Short,
	arrow.INT32: types.Int, arrow.INT64: types.Long, arrow.UINT8: types.Short, arrow.UINT16: types.Int,
	arrow.UINT32: types.Long, arrow.UINT64: types.Decimal(20, 0), arrow.FLOAT32: types.Float, arrow.FLOAT64: types.Double,
	arrow.STRING: types.String, arrow.LARGE_STRING: types.String, arrow.STRING_VIEW: types.String,
	arrow.BINARY: types.Binary, arrow.LARGE_BINARY: types.Binary, arrow.FIXED_SIZE_BINARY: types.Binary,
	arrow.BINARY_VIEW: types.Binary, arrow.DATE32: types.Date, arrow.DATE64: types.Date,
}

// sparkType clears standard for a type that is not exactly one of Spark's.
func sparkType(t arrow.DataType, standard *bool) (types.Type, error) {
	switch t := t.(type) {
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return types.TimestampNTZ, nil
		}
		return types.Timestamp, nil
	case arrow.DecimalType:
		if precision, scale := int(t.GetPrecision()), int(t.GetScale()); isDecimal(precision, scale) {
			return types.Decimal(precision, scale), nil
		}
	case *arrow.DictionaryType:
		return sparkType(t.ValueType, standard)
	case *arrow.MapType:
		key, keyErr := sparkType(t.KeyType(), standard)
		item, err := sparkType(t.ItemType(), standard)
		return types.Map(key, item), errors.Join(keyErr, err)
	case arrow.ListLikeType:
		elem, err := sparkType(t.Elem(), standard)
		return types.Array(elem), err
	case *arrow.StructType:
		return sparkStruct(t, standard)
	case *arrow.Time32Type, *arrow.Time64Type, arrow.ExtensionType:
		*standard = false
		return types.String, nil
	}
	if known, ok := sparkScalars[t.ID()]; ok {
		return known, nil
	}
	return types.Null, fmt.Errorf("its type, %s, has no counterpart in Spark", t)
}

func isDecimal(precision, scale int) bool {
	return 0 < precision && precision <= types.MaxPrecision && 0 <= scale && scale <= precision
}

func sparkStruct(t *arrow.StructType, standard *bool) (types.Type, error) {
	var fields types.Schema
	for _, field := range t.Fields() {
		inner, err := sparkType(field.Type, standard)
		if err != nil {
			return inner, err
		}
		fields = append(fields, types.Field{Name: field.Name, Type: inner})
	}
	return types.Struct(fields...), nil
}

// isSafeCast reports whether every value of one type is the same value of the other.
func isSafeCast(from, to types.Type) bool {
	switch {
	case from.IsIntegral() && to.IsIntegral():
		return from.Kind <= to.Kind
	case from.Kind == types.KindDecimal && to.Kind == types.KindDecimal:
		return from.Scale <= to.Scale && from.Precision-from.Scale <= to.Precision-to.Scale
	case from.Kind == types.KindArray && to.Kind == types.KindArray:
		return isSafeCast(*from.Elem, *to.Elem)
	case from.Kind == types.KindStruct && to.Kind == types.KindStruct:
		return slices.EqualFunc(from.Fields, to.Fields, func(a, b types.Field) bool { return a.Name == b.Name && isSafeCast(a.Type, b.Type) })
	}
	return from.Equal(to)
}

func readParquet(ctx context.Context, in Input, _ *options.Options, _ *Survey, yield Yield) error {
	reader, _, err := openParquet(in)
	if err != nil {
		return err
	}
	if err := checkLegacyTimestamps(reader.ParquetReader()); err != nil {
		return err
	}
	batches, err := reader.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return err
	}
	defer batches.Release()
	var r record.Record
	for batches.Next() && ctx.Err() == nil {
		rows := array.RecordToStructArray(batches.RecordBatch())
		for i := range rows.Len() {
			r.Node = arrowNode(rows, i)
			r.Line++
			if err := yield(&r); err != nil {
				return err
			}
		}
	}
	if err := batches.Err(); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var promised int64
	for _, group := range reader.ParquetReader().MetaData().RowGroups {
		promised += group.NumRows
	}
	if ctx.Err() == nil && int64(r.Line) != promised {
		return fmt.Errorf("it holds %d rows where its footer says %d", r.Line, promised)
	}
	return ctx.Err()
}

func arrowNode(values arrow.Array, i int) record.Node {
	if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
		return record.Node{}
	}
	switch values := values.(type) {
	case *array.Dictionary:
		return arrowNode(values.Dictionary(), values.GetValueIndex(i))
	case *array.Struct:
		node := record.Node{Kind: record.Object, Children: make([]record.Node, values.NumField())}
		fields, _ := values.DataType().(*arrow.StructType)
		for f := range node.Children {
			node.Children[f] = arrowNode(values.Field(f), i)
			node.Children[f].Key = []byte(fields.Field(f).Name)
		}
		return node
	case *array.Map:
		node := record.Node{Kind: record.Object}
		for at, end := values.ValueOffsets(i); at < end; at++ {
			entry := arrowNode(values.Items(), int(at))
			entry.Key = arrowNode(values.Keys(), int(at)).Text
			node.Children = append(node.Children, entry)
		}
		return node
	case array.ListLike:
		node := record.Node{Kind: record.Array}
		for at, end := values.ValueOffsets(i); at < end; at++ {
			node.Children = append(node.Children, arrowNode(values.ListValues(), int(at)))
		}
		return node
	}
	return arrowScalar(values, i)
}

func arrowScalar(values arrow.Array, i int) record.Node {
	switch values := values.(type) {
	case *array.Timestamp:
		t, _ := values.DataType().(*arrow.TimestampType)
		if t.TimeZone == "" {
			return momentNode(values.Value(i).ToTime(t.Unit), record.WallLayout)
		}
		return momentNode(values.Value(i).ToTime(t.Unit), record.InstantLayout)
	case *array.Float32:
		return floatNode(float64(values.Value(i)))
	case *array.Float64:
		return floatNode(values.Value(i))
	case *array.Decimal128:
		t, _ := values.DataType().(*arrow.Decimal128Type)
		return record.Node{Kind: record.Number, Text: []byte(value.Decimal{Unscaled: values.Value(i).BigInt(), Scale: int(t.Scale)}.String())}
	case interface{ Value(int) []byte }:
		return record.Node{Kind: record.Binary, Text: values.Value(i)}
	}
	node := textNode(values.ValueStr(i))
	switch id := values.DataType().ID(); {
	case id == arrow.BOOL:
		node.Kind = record.Boolean
	case id == arrow.DATE32 || id == arrow.DATE64:
		node.Kind = record.Moment
	case arrow.IsInteger(id) || arrow.IsDecimal(id):
		node.Kind = record.Number
	}
	return node
}

// textNode keeps the bytes of a string that is not UTF-8, so that they are rescued whole.
func textNode(text string) record.Node {
	if !utf8.ValidString(text) {
		return record.Node{Kind: record.Binary, Text: []byte(text)}
	}
	return record.Node{Kind: record.String, Text: []byte(text)}
}

func floatNode(x float64) record.Node {
	return record.Node{Kind: record.Number, Text: []byte(strings.TrimPrefix(strconv.FormatFloat(x, 'g', -1, 64), "+"))}
}
