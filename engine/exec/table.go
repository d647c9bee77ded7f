package exec

import (
	"context"

	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// StoredColumn is a column of Parquet files that Iceberg knows by its field id.
type StoredColumn struct {
	ID   int
	Name string
	Type types.Type
	// Nested holds a struct's fields, an array's element, or a map's key and value.
	Nested []StoredColumn
}

// TableScan is the leaf for a table's rows. The scan's columns are Columns, then one for each of a file's Constants,
// then the row's position in its file.
type TableScan struct {
	Columns []StoredColumn
	// Unaltered holds the ids of the columns that every file of Tarn's has, under their present names and types.
	Unaltered []int
	// Names lists, in lower case, every name that a column has in some file. It matters only beside Unaltered.
	Names []string
	// Open gives local files with every row that can meet the predicates. They stay until release is called.
	Open func(ctx context.Context, predicates []Predicate) (parts []Part, release func(), err error)
}

// Predicate compares a column of a scan, by position, with constants of its type.
type Predicate struct {
	Column int
	// Op is one of = < <= > >= in isnull isnotnull.
	Op     string
	Values []value.Value
}

// Part is the rows of Files, in order, less the positions in the Iceberg delete files Except. When Only is not
// empty, just the positions in those files count.
type Part struct {
	Files        []StoredFile
	Except, Only []string
}

// StoredFile is a local Parquet file. A column that it lacks reads as NULL.
type StoredFile struct {
	Path string
	Size int64
	// Foreign is set when another engine wrote the file, which may have spelled its columns in its own way.
	Foreign bool
	// ID is the name that delete files know the file by.
	ID        string
	Constants []value.Value
}
