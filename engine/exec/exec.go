// Package exec is the seam between the engine, which decides what to compute and commits it, and an executor,
// which computes it. A plan's leaves are plain data, so that any executor can read them.
package exec

import (
	"context"

	"tarn/sparksql/plan"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// Query is a plan with the settings that it was analysed under.
type Query struct {
	Plan     plan.Relation
	Settings plan.Settings
	// Progress, which may be nil, is told now and then how far the query is, from 0 to 1.
	Progress func(fraction float64)
}

// Executor runs plans. It is used from several goroutines, and stops a query when its context ends.
// A mistake in the query or the data comes back as a *diag.Error.
type Executor interface {
	// Query gives the plan's rows. It never holds a large result in memory.
	Query(ctx context.Context, query Query) (Rows, error)
	// Write evaluates the plan once and stores its rows as Parquet files.
	Write(ctx context.Context, query Query, to Output) ([]File, error)
}

// Rows is a result, read in order. The caller closes it.
type Rows interface {
	Schema() types.Schema
	Next() bool
	// Row returns the current row, which the caller may keep.
	Row() []value.Value
	Err() error
	Close() error
}

// Checker is an executor that cannot run every plan, and can say so before any data is read.
type Checker interface {
	// Check refuses what is known not to run there.
	Check(query Query) error
	// Rehearse has the executor itself resolve a plan, with its scans empty. Its refusal is a *diag.Error.
	Rehearse(ctx context.Context, query Query) error
}
