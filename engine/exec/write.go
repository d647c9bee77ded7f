package exec

import "tarn/sparksql/value"

// Output says where and how Write stores rows.
type Output struct {
	// Dir is a local folder that exists and that no other write uses.
	Dir string
	// Columns describe the plan's columns, in order.
	Columns []StoredColumn
	// PartitionBy keeps rows that differ in these apart.
	PartitionBy []Partition
	// Split says that the plan ends in one more column, a boolean, which is not stored. Rows for which it is true
	// go to files of their own.
	Split bool
	// AnyOrder lets a large write give up the plan's order, as PartitionBy and Split do with any write.
	AnyOrder bool
	// FileBytes is about where a write that keeps no order starts another file. Zero is never.
	FileBytes int64
	// Finished, which may be nil, may be told of large files that seem whole while the write goes on, split ones
	// aside. It is called from another goroutine, and may hear of a file again.
	Finished func(path string, size int64)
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
