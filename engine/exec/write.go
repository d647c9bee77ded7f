package exec

// Output says where and how Write stores rows.
type Output struct {
	// Dir is a local folder that exists and that no other write uses.
	Dir string
}

// File is a Parquet file that Write made.
type File struct {
	Path string
	Rows int64
}
