package formats

import (
	"fmt"
	"strings"
	"unicode/utf8"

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

// seeAsSpark changes a footer in memory so that arrow-go finds the types that Spark would. It reports whether a column
// was marked as JSON, which DuckDB would give a type of its own.
func seeAsSpark(footer *metadata.FileMetaData) (hasJSON bool) {
	// Spark takes no notice of the Arrow schema that pandas and others store here.
	footer.FileMetaData.KeyValueMetadata = nil
	var asText func(node schema.Node) schema.Node
	asText = func(node schema.Node) schema.Node {
		name, repetition, id := node.Name(), node.RepetitionType(), node.FieldID()
		group, ok := node.(*schema.GroupNode)
		if !ok {
			leaf, _ := node.(*schema.PrimitiveNode)
			isJSON := leaf.ConvertedType() == schema.ConvertedTypes.JSON
			if hasJSON = hasJSON || isJSON; isJSON || leaf.ConvertedType() == schema.ConvertedTypes.Enum {
				return schema.Must(schema.NewPrimitiveNodeLogical(name, repetition, schema.StringLogicalType{}, leaf.PhysicalType(), -1, id))
			}
			return leaf
		}
		fields := make(schema.FieldList, group.NumFields())
		for i := range fields {
			fields[i] = asText(group.Field(i))
		}
		if logical := group.LogicalType(); logical.IsNested() && group.ConvertedType() == schema.ConvertedTypes.None {
			return schema.Must(schema.NewGroupNodeLogical(name, repetition, fields, logical, id))
		}
		return schema.Must(schema.NewGroupNodeConverted(name, repetition, fields, group.ConvertedType(), id))
	}
	root, _ := asText(footer.Schema.Root()).(*schema.GroupNode)
	footer.Schema = schema.NewSchema(root)
	return hasJSON
}
