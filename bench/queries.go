package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tarn/bench/harness"
	"tarn/bench/tpc"
)

const (
	tpcScale = 1
	tpcBar   = 1.2
)

// queries times TPC-H and TPC-DS through the front end beside bare DuckDB. Each query runs once in each, in turn: the
// sum over 121 is steady enough.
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
		start := time.Now()
		bareRows, bareErr := suite.Bare(ctx, query)
		between := time.Now()
		tarnRows, tarnErr := suite.Tarn(ctx, query)
		tarn, bare = tarn+time.Since(between), bare+between.Sub(start)
		err := errors.Join(bareErr, tarnErr)
		if err == nil {
			err = tpc.Agree(tarnRows, bareRows)
		}
		if err != nil {
			return 0, 0, fmt.Errorf("%s query %d: %w", benchmark.Name, i+1, err)
		}
	}
	return tarn, bare, nil
}
