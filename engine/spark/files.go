package spark

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"tarn/engine/exec"
	"tarn/engine/spark/connect"
	"tarn/sparksql/sparkprint"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// filePart prints the used columns of a part of a user's files. The position after the schema's is _metadata.
func (l *leaves) filePart(schema types.Schema, part *exec.FilePart, used []int) string {
	table, key := l.readPart(schema, part)
	join, fact := joinFiles(key, fileFacts(part))
	needsFacts, sifted := false, part.Sifting.Usual != ""
	sql := selectList(used, func(i int) string {
		folder := slices.Index(part.FromFolders, i)
		switch {
		case i == len(schema):
			needsFacts = true
			return fact(0)
		case part.Format == exec.FileStaged:
			return sparkprint.Cast(fromStored(position(i), schema[i].Type), schema[i].Type)
		case folder >= 0:
			needsFacts = true
			return l.fromText(fact(folder+1), schema[i].Type)
		case sifted && i == part.Sifting.RescueInto:
			needsFacts = true
			return rescued(schema, part, fact(0)+".file_path")
		case !slices.ContainsFunc(part.Columns, func(column exec.FileColumn) bool { return column.Into == i }):
			return sparkprint.Literal(nil, schema[i].Type)
		case sifted:
			return l.fromText(siftedText(part, i, schema[i].Type), schema[i].Type)
		case part.Format != exec.FileParquet:
			return l.fromText(position(i), schema[i].Type)
		default:
			return sparkprint.Cast(position(i), schema[i].Type)
		}
	})
	if needsFacts {
		table += join
	}
	return sql + " FROM " + table
}

// fromText casts texts in standard spelling. Their timestamps are in UTC, whatever the session's zone.
func (l *leaves) fromText(sql string, t types.Type) string {
	needsZone := func(t types.Type) bool { return t.Kind == types.KindTimestamp && l.settings.Location() != time.UTC }
	return sparkprint.Cast(sparkprint.Convert(sql, t, needsZone, func(text string, _ types.Type) string {
		return fmt.Sprintf("concat(rtrim('Z', %s), if(length(%[1]s) = 10, ' 00:00:00Z', 'Z'))", text)
	}), t)
}

// fileFacts gives for each file what finds it, its _metadata, and the values of its folders.
func fileFacts(part *exec.FilePart) [][]string {
	files := make([][]string, len(part.Files))
	for i, file := range part.Files {
		key := syntax.QuoteString(file.Local)
		if part.Format == exec.FileStaged {
			key = strconv.Itoa(i)
		}
		metadata := []value.Value{file.URI, file.Name, file.Size, int64(0), file.Size, value.Timestamp(file.Modified.UnixMilli() * 1000)}
		files[i] = []string{key, sparkprint.Literal(metadata, exec.MetadataType())}
		for _, text := range file.FolderValues {
			var folder value.Value
			if text != "" {
				folder = text
			}
			files[i] = append(files[i], sparkprint.Literal(folder, types.String))
		}
	}
	return files
}

// readPart registers a part's files as a table whose columns are named by their positions in the scan, and returns
// it with the column that tells its files apart.
func (l *leaves) readPart(schema types.Schema, part *exec.FilePart) (table, key string) {
	var fields []string
	var items []connect.Item
	add := func(name string, t types.Type, as string) {
		fields = append(fields, syntax.QuoteIdentifier(name)+" "+t.DDL())
		items = append(items, connect.Item{SQL: syntax.QuoteIdentifier(name), Name: as})
	}
	if part.Format == exec.FileStaged {
		for i, field := range schema {
			add(exec.StagedName(i), storedType(field.Type), position(i))
		}
		add(exec.FileIndex, types.Long, exec.FileIndex)
		return l.read("parquet", strings.Join(fields, ", "), nil, []string{part.Staged}, items...), exec.FileIndex
	}
	paths := make([]string, len(part.Files))
	for i, file := range part.Files {
		paths[i] = file.Local
	}
	if part.Sifting.Usual != "" {
		return l.readUsualLines(part, paths), "path"
	}
	for i, column := range part.Columns {
		switch t, as := schema[column.Into].Type, position(column.Into); part.Format {
		case exec.FileCSV:
			add(fmt.Sprintf("field%d", i), types.String, as)
		case exec.FileJSON:
			add(column.Name, textsOf(t), as)
		default:
			add(column.Name, storedType(t), as)
		}
	}
	options := map[string]string{"mode": "FAILFAST", "timeZone": "UTC"}
	if part.Format == exec.FileCSV {
		options["header"], options["sep"], options["escape"] = strconv.FormatBool(part.Header), part.Separator, `"`
	}
	return l.read(string(part.Format), strings.Join(fields, ", "), options, paths, items...), "path"
}
