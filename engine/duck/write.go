package duck

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tarn/engine/duck/native"
	"tarn/engine/exec"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// splitColumn and the partition keys name folders and are not stored.
const splitColumn = "__tarn_split"

// dictionaryEntries is a sixth of DuckDB's default. Giving up sooner on a column of distinct values takes a fifth
// off a typical write.
const dictionaryEntries = 4096

// Write implements exec.Executor.
func (e *Engine) Write(ctx context.Context, query exec.Query, to exec.Output) ([]exec.File, error) {
	names := make([]string, len(query.Plan.Output()))
	for i := range names {
		names[i] = "c" + strconv.Itoa(i)
	}
	statement, release, err := printStatement(ctx, query, names)
	if err != nil {
		return nil, err
	}
	defer release()
	statement.SQL = copySQL(statement.SQL, to, isBulkLoad(query.Plan))
	result, err := e.collect(ctx, statement)
	if err != nil {
		return nil, err
	}
	written, _ := result[0][1].([]value.Value)
	files := make([]exec.File, len(written))
	for i, path := range written {
		files[i].Path, _ = path.(string)
		files[i].Split = strings.Contains(strings.TrimPrefix(files[i].Path, to.Dir), splitColumn+"=true")
	}
	slices.SortFunc(files, func(a, b exec.File) int { return strings.Compare(a.Path, b.Path) })
	return files, e.samplePartitions(ctx, files, to)
}

// bulkBytes is the size from which a load gives up the order of its files' rows, which nothing promises. Keeping it
// holds a gigabyte or more in memory.
const bulkBytes = 256 << 20

// isBulkLoad reports whether a plan only filters and projects that much of a user's files.
func isBulkLoad(root plan.Relation) bool {
	switch r := root.(type) {
	case *plan.Project, *plan.Filter, *plan.Named:
		return isBulkLoad(plan.Inputs(r)[0])
	case *plan.Scan:
		var size int64
		if files, ok := r.Source.(*exec.FileScan); ok {
			for _, part := range files.Parts {
				for _, file := range part.Files {
					size += file.Size
				}
			}
		}
		return size >= bulkBytes
	default:
		return false
	}
}

func copySQL(query string, to exec.Output, anyOrder bool) string {
	var items, ids, folders []string
	for i, column := range to.Columns {
		items = append(items, toStored("c"+strconv.Itoa(i), column.Type)+" AS "+fn.Identifier(column.Name))
		ids = append(ids, fn.Identifier(column.Name)+": "+fieldIDs(column))
	}
	if to.Split {
		items = append(items, fmt.Sprintf("coalesce(c%d, false) AS %s", len(to.Columns), splitColumn))
		folders = append(folders, splitColumn)
	}
	for i, partition := range to.PartitionBy {
		name := "__tarn_key" + strconv.Itoa(i)
		items = append(items, partitionKey(partition, to.Columns[partition.Column].Type)+" AS "+name)
		folders = append(folders, name)
	}
	target := filepath.Join(to.Dir, "rows.parquet")
	options := fmt.Sprintf("FORMAT parquet, RETURN_FILES, DICTIONARY_SIZE_LIMIT %d, FIELD_IDS {%s}", dictionaryEntries, strings.Join(ids, ", "))
	if len(folders) > 0 {
		target = filepath.Join(to.Dir, "rows")
		options += ", PARTITION_BY (" + strings.Join(folders, ", ") + ")"
	} else if anyOrder {
		options += ", PRESERVE_ORDER false"
	}
	return fmt.Sprintf("COPY (SELECT %s FROM (%s) source) TO %s (%s)", strings.Join(items, ", "), query, fn.Quote(target), options)
}

func fieldIDs(column exec.StoredColumn) string {
	if len(column.Nested) == 0 {
		return strconv.Itoa(column.ID)
	}
	entries := []string{"__duckdb_field_id: " + strconv.Itoa(column.ID)}
	for _, nested := range column.Nested {
		entries = append(entries, fn.Identifier(nested.Name)+": "+fieldIDs(nested))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// partitionKey is equal for the rows of one partition, and short enough to name a folder.
func partitionKey(partition exec.Partition, t types.Type) string {
	column := "source.c" + strconv.Itoa(partition.Column)
	switch {
	case partition.Transform != "identity":
		return "epoch_us(date_trunc(" + fn.Quote(partition.Transform) + ", " + column + "))"
	case t.Kind == types.KindString || t.Kind == types.KindBinary:
		return "md5(" + column + ")"
	default:
		return column
	}
}

// samplePartitions reads a row's partition columns back from each file, since a folder's name loses their values.
func (e *Engine) samplePartitions(ctx context.Context, files []exec.File, to exec.Output) error {
	if len(to.PartitionBy) == 0 || len(files) == 0 {
		return nil
	}
	var paths, items []string
	var used []int
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	for _, partition := range to.PartitionBy {
		used = append(used, partition.Column)
		items = append(items, fromStored("c"+strconv.Itoa(partition.Column), to.Columns[partition.Column].Type))
	}
	slices.Sort(used)
	rows, err := e.collect(ctx, native.Statement{SQL: "SELECT CAST(file_index AS BIGINT), " + strings.Join(items, ", ") +
		" FROM " + readStored(paths, to.Columns, slices.Compact(used)) + " WHERE file_row_number = 0"})
	for _, row := range rows {
		index, _ := row[0].(int64)
		files[index].Partition = row[1:]
	}
	return err
}
