// Package conformance has only tests. They run the queries of ../testdata through the front end and DuckDB, and
// compare values, types, column names and error conditions with what Spark gave.
package conformance
