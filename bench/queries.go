package main

import (
	"context"
	"fmt"
	"time"

	"tarn/bench/harness"
	"tarn/bench/tpc"
	"tarn/sparksql/value"
)

const (
	tpcScale = 1
	tpcBar   = 1.2
)

// queries times TPC-H and TPC-DS through the front end beside bare DuckDB, query by query.
func queries(ctx context.Context, b *harness.Bench) error {
	var tarnTotal, bareTotal time.Duration
	for _, benchmark := range []tpc.Benchmark{tpc.H, tpc.DS} {
		tarn, bare, err := timeSuite(ctx, b, benchmark)
		if err != nil {
			return err
		}
		b.Time(benchmark.Name+" in bare DuckDB", bare, 0)
		b.Time(benchmark.Name+" as Spark SQL", tarn, 0)
		tarnTotal, bareTotal = tarnTotal+tarn, bareTotal+bare
	}
	b.Ratio("both, as Spark SQL over bare DuckDB", tarnTotal, bareTotal, tpcBar)
	return nil
}

func timeSuite(ctx context.Context, b *harness.Bench, benchmark tpc.Benchmark) (tarn, bare time.Duration, err error) {
	suite, err := tpc.Open(ctx, benchmark, tpcScale, b.Dir)
	if err != nil {
		return 0, 0, err
	}
	defer suite.Close()
	for i, query := range suite.Queries {
		var tarnRows, bareRows [][]value.Value
		rival := func(run func(context.Context, string) ([][]value.Value, error), rows *[][]value.Value) func(int) (time.Duration, error) {
			return func(int) (took time.Duration, err error) {
				start := time.Now()
				*rows, err = run(ctx, query)
				return time.Since(start), err
			}
		}
		times, err := b.Medians(rival(suite.Tarn, &tarnRows), rival(suite.Bare, &bareRows))
		if err == nil {
			err = tpc.Agree(tarnRows, bareRows)
		}
		if err != nil {
			return 0, 0, fmt.Errorf("%s query %d: %w", benchmark.Name, i+1, err)
		}
		tarn, bare = tarn+times[0], bare+times[1]
	}
	return tarn, bare, nil
}
