package exec

import "tarn/sparksql/value"

// Output says where and how Write stores rows.
type Output struct {
	// Dir is a local folder that exists and that no other write uses.
	Dir string
	// Columns describe the plan's columns, in order.
	Columns []StoredColumn
	// PartitionBy keeps rows that differ in these apart. Without it, the files hold the rows in the plan's order.
	PartitionBy []Partition
	// Split says that the plan ends in one more column, a boolean, which is not stored. Rows for which it is true
	// go to files of their own.
	Split bool
}

// Partition is a column, by position, under one of Iceberg's transforms: identity, year, month, day or hour.
type Partition struct {
	Column    int
	Transform string
}

// File is a Parquet file that Write made. It may have no rows.
type File struct {
	Path string
	// Partition holds the value of each of PartitionBy's columns, untransformed, in some row of the file.
	Partition []value.Value
	// Split is set when the file's rows had true in the split column.
	Split bool
}
