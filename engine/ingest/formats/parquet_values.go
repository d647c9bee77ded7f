package formats

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"tarn/engine/ingest/record"
	"tarn/sparksql/value"
)

// node gives one of the values, whose type in the file is declared.
func (f *parquetFile) node(values arrow.Array, i int, declared arrow.DataType) record.Node {
	if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
		return record.Node{}
	}
	switch values := values.(type) {
	case *array.Struct:
		node := record.Node{Kind: record.Object, Children: make([]record.Node, values.NumField())}
		fields, _ := declared.(*arrow.StructType)
		for at := range node.Children {
			field := fields.Field(at)
			node.Children[at] = f.node(values.Field(at), i, field.Type)
			node.Children[at].Key = []byte(field.Name)
		}
		return node
	case *array.Map:
		node := record.Node{Kind: record.Object}
		entries, _ := declared.(*arrow.MapType)
		for at, end := values.ValueOffsets(i); at < end; at++ {
			entry := f.node(values.Items(), int(at), entries.ItemType())
			entry.Key = f.node(values.Keys(), int(at), entries.KeyType()).Text
			node.Children = append(node.Children, entry)
		}
		return node
	case array.ListLike:
		node := record.Node{Kind: record.Array}
		list, _ := declared.(arrow.ListLikeType)
		for at, end := values.ValueOffsets(i); at < end; at++ {
			node.Children = append(node.Children, f.node(values.ListValues(), int(at), list.Elem()))
		}
		return node
	case *array.Date32:
		return momentNode(rebased(values.Value(i).ToTime(), f.julian), record.DateLayout)
	case *array.Timestamp:
		t, _ := declared.(*arrow.TimestampType)
		if t.TimeZone == "" {
			return momentNode(values.Value(i).ToTime(t.Unit), record.WallLayout)
		}
		return momentNode(rebased(values.Value(i).ToTime(t.Unit), f.julian), record.InstantLayout)
	case *array.FixedSizeBinary:
		if declared.ID() == arrow.TIMESTAMP {
			return momentNode(rebased(int96Time(values.Value(i)), f.julianInt96), record.InstantLayout)
		}
	}
	return arrowScalar(values, i)
}

func arrowScalar(values arrow.Array, i int) record.Node {
	switch values := values.(type) {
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
