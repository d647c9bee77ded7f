package exec

import (
	"context"
	"errors"

	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// Collect reads a small result whole and closes it.
func Collect(rows Rows) ([][]value.Value, error) {
	var all [][]value.Value
	for rows.Next() {
		all = append(all, rows.Row())
	}
	return all, errors.Join(rows.Err(), rows.Close())
}

// Static returns rows that are already in memory. With no schema, it is the result of a statement that has none.
func Static(schema types.Schema, rows ...[]value.Value) Rows {
	return &static{schema: schema, rows: rows}
}

type static struct {
	schema types.Schema
	rows   [][]value.Value
	read   int
}

func (s *static) Schema() types.Schema { return s.schema }
func (s *static) Row() []value.Value   { return s.rows[s.read-1] }
func (s *static) Err() error           { return nil }
func (s *static) Close() error         { return nil }

func (s *static) Next() bool {
	s.read++
	return s.read <= len(s.rows)
}

// First runs a query and gives its first row, or nil when it has none.
func First(ctx context.Context, executor Executor, query Query) ([]value.Value, error) {
	rows, err := executor.Query(ctx, query)
	if err != nil {
		return nil, err
	}
	var first []value.Value
	if rows.Next() {
		first = rows.Row()
	}
	return first, errors.Join(rows.Err(), rows.Close())
}
