package duck

import (
	"slices"
	"strconv"
	"strings"

	"tarn/engine/exec"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// fileScanSQL prints the used columns of a scan of a user's files. The position after the schema's is _metadata.
func fileScanSQL(scan *exec.FileScan, used []int) string {
	if len(scan.Parts) == 0 {
		return "SELECT " + fileColumns(scan, &exec.FilePart{}, used) + " WHERE false"
	}
	parts := make([]string, len(scan.Parts))
	for i := range scan.Parts {
		part := &scan.Parts[i]
		parts[i] = "SELECT " + fileColumns(scan, part, used) + " FROM " + fileReader(scan.Schema, part)
	}
	return strings.Join(parts, " UNION ALL ")
}

func fileColumns(scan *exec.FileScan, part *exec.FilePart, used []int) string {
	if len(used) == 0 {
		return "true"
	}
	columns := make([]string, len(used))
	for i, index := range used {
		if index < len(scan.Schema) {
			columns[i] = fn.As(fileColumn(part, index), scan.Schema[index].Type)
		} else {
			columns[i] = fileMetadata(part)
		}
		columns[i] += " AS u" + strconv.Itoa(i)
	}
	return strings.Join(columns, ", ")
}

func fileColumn(part *exec.FilePart, index int) string {
	if part.Format == exec.FileStaged {
		return exec.StagedName(index)
	}
	if at := slices.Index(part.FromFolders, index); at >= 0 {
		return byFile(part, types.String, func(file exec.ScannedFile) value.Value {
			if file.FolderValues[at] == "" {
				return nil
			}
			return file.FolderValues[at]
		})
	}
	at := slices.IndexFunc(part.Columns, func(column exec.FileColumn) bool { return column.Into == index })
	switch {
	case at < 0:
		return "NULL"
	case part.Format == exec.FileCSV:
		return exec.StagedName(at)
	}
	return fn.Identifier(part.Columns[at].Name)
}

// fileMetadata is packed field by field, so that DuckDB computes only the fields that the query uses.
func fileMetadata(part *exec.FilePart) string {
	size := byFile(part, types.Long, func(file exec.ScannedFile) value.Value { return file.Size })
	micros := byFile(part, types.Long, func(file exec.ScannedFile) value.Value { return file.Modified.UnixMilli() * 1000 })
	return fn.Pack(exec.MetadataType(),
		byFile(part, types.String, func(file exec.ScannedFile) value.Value { return file.URI }),
		byFile(part, types.String, func(file exec.ScannedFile) value.Value { return file.Name }),
		size, fn.Constant(int64(0), types.Long), size, fn.Apply("make_timestamp", micros))
}

// byFile prints a value that depends on the file that a row came from. DuckDB's readers offer exec.FileIndex too.
func byFile(part *exec.FilePart, t types.Type, of func(exec.ScannedFile) value.Value) string {
	values := make([]value.Value, len(part.Files))
	for i, file := range part.Files {
		values[i] = of(file)
	}
	switch {
	case len(values) == 0:
		return fn.As("NULL", t)
	case len(values) == 1:
		return fn.Constant(values[0], t)
	}
	return fn.Apply("list_extract", fn.Constant(values, types.Array(t)), fn.As(exec.FileIndex, types.Long)+" + 1")
}

// fileReader turns off every guess that DuckDB would make about a file.
func fileReader(schema types.Schema, part *exec.FilePart) string {
	const literal = "hive_partitioning = false"
	if part.Format == exec.FileStaged {
		return fn.Apply("read_parquet", fn.Quote(part.Staged), literal)
	}
	paths := make([]string, len(part.Files))
	for i, file := range part.Files {
		paths[i] = file.Local
	}
	columns := make([]string, len(part.Columns))
	for i, column := range part.Columns {
		columns[i] = fileColumn(part, column.Into) + ": " + fn.Quote(fn.TypeName(schema[column.Into].Type))
	}
	typed := "auto_detect = false, compression = 'uncompressed', columns = {" + strings.Join(columns, ", ") + "}"
	switch part.Format {
	case exec.FileCSV:
		return fn.Apply("read_csv", stringList(paths), literal, typed, "header = "+strconv.FormatBool(part.Header),
			"delim = "+fn.Quote(part.Separator), `quote = '"', escape = '"', comment = ''`)
	case exec.FileJSON:
		return fn.Apply("read_json", stringList(paths), literal, typed, "format = 'newline_delimited', records = true")
	default:
		return fn.Apply("read_parquet", stringList(paths), literal)
	}
}
