package duck

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tarn/engine/exec"
	"tarn/sparksql/duckprint"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// tableSQL prints the rows of a table's files.
func tableSQL(request duckprint.ScanRequest, leaf *exec.TableScan, parts []exec.Part) string {
	var selects []string
	for _, part := range parts {
		if len(part.Files) > 0 {
			selects = append(selects, partSQL(request, leaf, part))
		}
	}
	if len(selects) > 0 {
		return strings.Join(selects, " UNION ALL ")
	}
	return selectList(request, func(i int) string { return fn.As("NULL", request.Scan.Columns[i].T) }) + " WHERE false"
}

func selectList(request duckprint.ScanRequest, column func(i int) string) string {
	if len(request.Used) == 0 {
		return "SELECT true"
	}
	items := make([]string, len(request.Used))
	for n, i := range request.Used {
		items[n] = column(i) + " AS u" + strconv.Itoa(i)
	}
	return "SELECT " + strings.Join(items, ", ")
}

func partSQL(request duckprint.ScanRequest, leaf *exec.TableScan, part exec.Part) string {
	var paths, ids []string
	for _, file := range part.Files {
		paths, ids = append(paths, file.Path), append(ids, file.ID)
	}
	sql := selectList(request, func(i int) string {
		constant := i - len(leaf.Columns)
		switch {
		case constant < 0:
			return fromStored("c"+strconv.Itoa(i), leaf.Columns[i].Type)
		case constant < len(part.Files[0].Constants):
			return perFile(part.Files, constant, request.Scan.Columns[i].T)
		default:
			return "file_row_number"
		}
	})
	used := slices.DeleteFunc(slices.Clone(request.Used), func(i int) bool { return i >= len(leaf.Columns) })
	source := readStored(paths, leaf.Columns, used)
	foreign := slices.ContainsFunc(part.Files, func(file exec.StoredFile) bool { return file.Foreign })
	if len(used) > 0 && len(paths) <= maxFilesWithStatistics && !foreign && hasNames(leaf, used) {
		source = readNamed(paths, leaf.Columns, used)
	}
	return sql + " FROM " + source + " WHERE true" + positionTest("IN", part.Only, ids) + positionTest("NOT IN", part.Except, ids)
}

// maxFilesWithStatistics bounds the footers that DuckDB reads before it plans a query, at about 0.15 ms each.
const maxFilesWithStatistics = 1000

// placeColumns are what DuckDB adds to the rows of files, unless the files have columns so named.
var placeColumns = []string{"file_index", "file_row_number"}

// hasNames reports whether the used columns can be read by name.
func hasNames(leaf *exec.TableScan, used []int) bool {
	altered := func(i int) bool { return !slices.Contains(leaf.Unaltered, leaf.Columns[i].ID) }
	taken := func(name string) bool { return slices.Contains(leaf.Names, name) }
	return !slices.ContainsFunc(used, altered) && !slices.ContainsFunc(placeColumns, taken)
}

// readNamed is readStored by name. Only then does DuckDB know the columns' bounds, without which it orders joins badly.
func readNamed(paths []string, columns []exec.StoredColumn, used []int) string {
	items := make([]string, len(used))
	for n, i := range used {
		items[n] = "CAST(" + fn.Identifier(columns[i].Name) + " AS " + storedType(columns[i].Type) + ") AS c" + strconv.Itoa(i)
	}
	return "(SELECT " + strings.Join(append(items, placeColumns...), ", ") + " FROM read_parquet(" + stringList(paths) + ", hive_partitioning = false, union_by_name = true))"
}

// readStored reads the used columns by field id, as c0, c1 and so on.
func readStored(paths []string, columns []exec.StoredColumn, used []int) string {
	if len(used) == 0 {
		used = []int{0}
	}
	fields := make([]string, len(used))
	for n, i := range used {
		fields[n] = fmt.Sprintf("%d: {name: 'c%d', type: %s, default_value: NULL}", columns[i].ID, i, fn.Quote(storedType(columns[i].Type)))
	}
	return "read_parquet(" + stringList(paths) + ", hive_partitioning = false, schema = MAP {" + strings.Join(fields, ", ") + "})"
}

func perFile(files []exec.StoredFile, constant int, t types.Type) string {
	values := make([]value.Value, len(files))
	for i, file := range files {
		values[i] = file.Constants[constant]
	}
	if !slices.ContainsFunc(values, func(v value.Value) bool { return v != values[0] }) {
		return fn.Constant(values[0], t)
	}
	return "list_extract(" + fn.Constant(values, types.Array(t)) + ", CAST(file_index AS BIGINT) + 1)"
}

// positionTest packs a file's number and a row's into one integer. It is no anti join, because DuckDB reorders those
// with the query's own joins, and then chooses badly.
func positionTest(operator string, deletes, ids []string) string {
	if len(deletes) == 0 {
		return ""
	}
	return fmt.Sprintf(` AND (CAST(file_index AS BIGINT) << 40) + file_row_number %s (SELECT ((n - 1) << 40) + pos`+
		` FROM read_parquet(%s, hive_partitioning = false) JOIN unnest(%s) WITH ORDINALITY files(id, n) ON id = file_path)`,
		operator, stringList(deletes), stringList(ids))
}

// storedType spells the DuckDB type that Parquet holds a Spark type in, as Iceberg asks.
func storedType(t types.Type) string {
	switch t.Kind {
	case types.KindByte, types.KindShort:
		return "INTEGER"
	case types.KindTimestamp:
		return "TIMESTAMPTZ"
	case types.KindArray:
		return storedType(*t.Elem) + "[]"
	case types.KindMap:
		return fn.Apply("MAP", storedType(*t.Key), storedType(*t.Elem))
	case types.KindStruct:
		fields := fn.FieldNames(t.Fields)
		for i, field := range t.Fields {
			fields[i] = fn.Identifier(fields[i]) + " " + storedType(field.Type)
		}
		return fn.Apply("STRUCT", fields...)
	default:
		return fn.TypeName(t)
	}
}

// fromStored and toStored go around the cast between TIMESTAMP and TIMESTAMPTZ, which consults a calendar per row.
func fromStored(sql string, t types.Type) string {
	switch {
	case t.Kind == types.KindTimestamp:
		return "make_timestamp(epoch_us(" + sql + "))"
	case storedType(t) == fn.TypeName(t):
		return sql
	default:
		return fn.As(sql, t)
	}
}

func toStored(sql string, t types.Type) string {
	if t.Kind == types.KindTimestamp {
		return "make_timestamptz(epoch_us(" + sql + "))"
	}
	return "CAST(" + sql + " AS " + storedType(t) + ")"
}
