package formats

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// checkFooter refuses what arrow-go would panic on in goroutines of its own, where nothing can recover, and names that
// no query could hold.
func checkFooter(footer *metadata.FileMetaData, fileBytes int64) error {
	for _, column := range footer.Schema.Columns() {
		if path := column.Path(); !utf8.ValidString(path) || strings.ContainsRune(path, 0) {
			return fmt.Errorf("its footer is damaged: the name %q is not text", path)
		}
	}
	for _, group := range footer.RowGroups {
		if len(group.Columns) != footer.Schema.NumColumns() {
			return fmt.Errorf("its footer is damaged: a row group has %d of the %d columns", len(group.Columns), footer.Schema.NumColumns())
		}
		for i, chunk := range group.Columns {
			if about := chunk.MetaData; about != nil && (about.TotalCompressedSize < 0 || about.TotalCompressedSize > fileBytes) {
				return fmt.Errorf("its footer is damaged: `%s` is said to take %d bytes", footer.Schema.Column(i).Path(), about.TotalCompressedSize)
			}
		}
	}
	return nil
}

// suitsExecutors reports whether DuckDB would find in a column, or in those of a group, the values that Spark does.
func suitsExecutors(node schema.Node, days calendar) bool {
	switch logical := node.LogicalType().(type) {
	case schema.JSONLogicalType:
		return false
	case schema.DateLogicalType:
		return !days.julian
	case schema.TimestampLogicalType:
		return !days.julian && logical.TimeUnit() != schema.TimeUnitNanos
	}
	group, ok := node.(*schema.GroupNode)
	if !ok {
		return !days.julianInt96 || !isInt96(node)
	}
	// In the old layout of lists such a group is the element, and DuckDB takes its field for that.
	if name := group.Name(); group.NumFields() == 1 && (name == "array" || strings.HasSuffix(name, "_tuple")) {
		return false
	}
	for i := range group.NumFields() {
		if !suitsExecutors(group.Field(i), days) {
			return false
		}
	}
	return true
}

func isInt96(node schema.Node) bool {
	leaf, ok := node.(*schema.PrimitiveNode)
	return ok && leaf.PhysicalType() == parquet.Types.Int96
}

// asText makes strings of enums and JSON, which arrow-go would give as binary.
func asText(leaf schema.Node) schema.Node {
	if kind := leaf.ConvertedType(); kind != schema.ConvertedTypes.JSON && kind != schema.ConvertedTypes.Enum {
		return leaf
	}
	return schema.Must(schema.NewPrimitiveNodeLogical(leaf.Name(), leaf.RepetitionType(), schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1))
}

// asBytes keeps INT96 timestamps from arrow-go, which wraps those outside the years 1678 to 2261 around in silence.
func asBytes(leaf schema.Node) schema.Node {
	if !isInt96(leaf) {
		return leaf
	}
	return schema.NewFixedLenByteArrayNode(leaf.Name(), leaf.RepetitionType(), int32(parquet.Int96SizeBytes), -1)
}

// retyped gives a schema with other leaves.
func retyped(columns *schema.Schema, change func(leaf schema.Node) schema.Node) *schema.Schema {
	return schema.NewSchema(retypedGroup(columns.Root(), change))
}

func retypedGroup(group *schema.GroupNode, change func(leaf schema.Node) schema.Node) *schema.GroupNode {
	fields := make(schema.FieldList, group.NumFields())
	for i := range fields {
		if inner, ok := group.Field(i).(*schema.GroupNode); ok {
			fields[i] = retypedGroup(inner, change)
		} else {
			fields[i] = change(group.Field(i))
		}
	}
	if logical := group.LogicalType(); logical.IsNested() && group.ConvertedType() == schema.ConvertedTypes.None {
		return schema.MustGroup(schema.NewGroupNodeLogical(group.Name(), group.RepetitionType(), fields, logical, -1))
	}
	return schema.MustGroup(schema.NewGroupNodeConverted(group.Name(), group.RepetitionType(), fields, group.ConvertedType(), -1))
}
