package formats

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"tarn/engine/ingest/delimited"
	"tarn/engine/ingest/options"
	"tarn/engine/ingest/record"
	"tarn/sparksql/types"
)

func openAvro(in Input) (*ocf.Reader, types.Type, error) {
	reader, err := ocf.NewReader(bufio.NewReader(in.fromStart()))
	if err != nil {
		return nil, types.Null, fmt.Errorf("it is not an Avro container file (%w)", err)
	}
	root := reader.Schema().Root()
	t, err := (&avroTypes{named: map[string]types.Type{}}).convert(root)
	if err == nil && t.Kind != types.KindStruct {
		err = fmt.Errorf("it holds values of the type %s, not records", t)
	}
	if err != nil {
		return nil, t, errors.Join(err, reader.Close())
	}
	return reader, t, nil
}

func examineAvro(_ context.Context, in Input, _ *options.Options, _ delimited.Known, survey *Survey) error {
	reader, t, err := openAvro(in)
	if err != nil {
		return err
	}
	for _, field := range t.Fields {
		survey.Columns.AddMember(field.Name).Declared = &field.Type
	}
	return reader.Close()
}

// avroTypes maps Avro's types as Spark does.
type avroTypes struct {
	named map[string]types.Type
	// fields bounds a schema whose named types refer to each other so that it grows exponentially.
	fields int
}

var (
	avroScalars = map[string]types.Type{
		"null": types.Null, "boolean": types.Boolean, "int": types.Int, "long": types.Long, "float": types.Float,
		"double": types.Double, "string": types.String, "enum": types.String, "bytes": types.Binary, "fixed": types.Binary,
	}
	avroLogical = map[string]types.Type{
		"date": types.Date, "uuid": types.String, "time-millis": types.String, "time-micros": types.String,
		"timestamp-millis": types.Timestamp, "timestamp-micros": types.Timestamp, "timestamp-nanos": types.Timestamp,
		"local-timestamp-millis": types.TimestampNTZ, "local-timestamp-micros": types.TimestampNTZ, "local-timestamp-nanos": types.TimestampNTZ,
	}
	momentLayouts = map[types.Kind]string{
		types.KindDate: record.DateLayout, types.KindTimestamp: record.InstantLayout, types.KindTimestampNTZ: record.WallLayout,
	}
)

func (a *avroTypes) convert(node *avro.SchemaNode) (t types.Type, err error) {
	t, known := avroLogical[node.LogicalType]
	switch {
	case known:
	case node.LogicalType == "decimal" && isDecimal(node.Precision, node.Scale):
		t = types.Decimal(node.Precision, node.Scale)
	case node.Type == "record":
		t, err = a.convertRecord(node)
	case node.Type == "array":
		t, err = a.convert(node.Items)
		t = types.Array(t)
	case node.Type == "map":
		t, err = a.convert(node.Values)
		t = types.Map(types.String, t)
	case node.Type == "union":
		t, err = a.convertUnion(node.Branches)
	default:
		if t, known = avroScalars[node.Type]; !known {
			t, known = a.named[node.Type]
		}
		if a.fields += countFields(t); !known || a.fields > delimited.MaxColumns {
			err = fmt.Errorf("the type %s refers to itself, or makes more than %d fields", node.Type, delimited.MaxColumns)
		}
	}
	if node.Name != "" {
		a.named[node.Name], a.named[node.Namespace+"."+node.Name] = t, t
	}
	return t, err
}

func countFields(t types.Type) int {
	if t.Elem != nil {
		return countFields(*t.Elem)
	}
	n := 1
	for _, field := range t.Fields {
		n += countFields(field.Type)
	}
	return n
}

func (a *avroTypes) convertRecord(node *avro.SchemaNode) (types.Type, error) {
	var fields types.Schema
	for _, field := range node.Fields {
		t, err := a.convert(&field.Type)
		if err != nil {
			return t, err
		}
		fields = append(fields, types.Field{Name: field.Name, Type: t})
	}
	return types.Struct(fields...), nil
}

func (a *avroTypes) convertUnion(branches []avro.SchemaNode) (types.Type, error) {
	united := types.Null
	for i := range branches {
		t, err := a.convert(&branches[i])
		switch {
		case err != nil:
			return t, err
		case t.Kind == types.KindNull:
		case united.Kind == types.KindNull:
			united = t
		case united.IsIntegral() && t.IsIntegral():
			united = types.Long
		case min(united.Kind, t.Kind) == types.KindFloat && max(united.Kind, t.Kind) == types.KindDouble:
			united = types.Double
		default:
			return t, fmt.Errorf("it has a union of %s and %s, which Tarn does not read", united, t)
		}
	}
	return united, nil
}

func readAvro(ctx context.Context, in Input, _ *options.Options, _ *Survey, yield Yield) error {
	reader, t, err := openAvro(in)
	if err != nil {
		return err
	}
	defer reader.Close()
	var r record.Record
	for ctx.Err() == nil {
		var decoded any
		err := reader.Decode(&decoded)
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a file that is cut short.
			return nil
		}
		if r.Line++; err != nil {
			return fmt.Errorf("record %d: %w", r.Line, err)
		}
		r.Node = avroNode(decoded, t)
		if err := yield(&r); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func avroNode(decoded any, t types.Type) record.Node {
	switch v := decoded.(type) {
	case map[string]any:
		return avroObject(v, t)
	case []any:
		node := record.Node{Kind: record.Array, Children: make([]record.Node, len(v))}
		for i, element := range v {
			node.Children[i] = avroNode(element, *t.Elem)
		}
		return node
	case time.Time:
		return momentNode(v, momentLayouts[t.Kind])
	default:
		return avroScalar(decoded, t)
	}
}

func avroObject(members map[string]any, t types.Type) record.Node {
	node := record.Node{Kind: record.Object, Children: make([]record.Node, 0, len(members))}
	add := func(key string, t types.Type) {
		member := avroNode(members[key], t)
		member.Key = []byte(key)
		node.Children = append(node.Children, member)
	}
	for _, field := range t.Fields {
		add(field.Name, field.Type)
	}
	if t.Kind == types.KindMap {
		for _, key := range slices.Sorted(maps.Keys(members)) {
			add(key, *t.Elem)
		}
	}
	return node
}

func avroScalar(decoded any, t types.Type) record.Node {
	switch v := decoded.(type) {
	case nil:
		return record.Node{}
	case bool:
		return record.Node{Kind: record.Boolean, Text: strconv.AppendBool(nil, v)}
	case int32, int64:
		return record.Node{Kind: record.Number, Text: fmt.Append(nil, v)}
	case float32:
		return floatNode(float64(v))
	case float64:
		return floatNode(v)
	case *big.Rat:
		return record.Node{Kind: record.Number, Text: []byte(v.FloatString(t.Scale))}
	case []byte:
		return record.Node{Kind: record.Binary, Text: v}
	case time.Duration:
		return record.Node{Kind: record.String, Text: time.Time{}.Add(v).AppendFormat(nil, "15:04:05.999999")}
	}
	if id, ok := decoded.([16]byte); ok && t.Kind == types.KindString {
		decoded = uuid.UUID(id)
	} else if fixed := reflect.ValueOf(decoded); fixed.Kind() == reflect.Array {
		content := make([]byte, fixed.Len())
		reflect.Copy(reflect.ValueOf(content), fixed)
		return record.Node{Kind: record.Binary, Text: content}
	}
	return textNode(fmt.Sprint(decoded))
}

func momentNode(at time.Time, layout string) record.Node {
	return record.Node{Kind: record.Moment, Text: at.UTC().AppendFormat(nil, layout)}
}
