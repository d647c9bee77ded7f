package main

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"tarn/bench/harness"
)

const (
	smallUpdateCount = 1000
	// smallWindow is how many updates on each side of the 10th and the 1,000th go into their medians.
	smallWindow = 5

	smallPipeline = `CREATE STREAMING TABLE events (CONSTRAINT known EXPECT (id > 0))
AS SELECT * FROM STREAM read_files('in', format => 'csv')`
)

// smallUpdates checks that a table's history does not slow its next update or swell its metadata.
func smallUpdates(ctx context.Context, b *harness.Bench) error {
	if err := b.Write("events.sql", smallPipeline); err != nil {
		return err
	}
	times := []time.Duration{0}
	for n := 1; n <= smallUpdateCount+smallWindow; n++ {
		if err := b.Write(fmt.Sprintf("in/%d.csv", n), fmt.Sprintf("id,note\n%d,one\n%[1]d,two\n", n)); err != nil {
			return err
		}
		run, err := b.Tarn(ctx, "run", "events.sql")
		if err != nil {
			return err
		}
		times = append(times, run.Took)
	}
	around := func(n int) time.Duration { return harness.Median(times[n-smallWindow : n+smallWindow+1]) }
	b.Time("the 10th small update", around(10), 0)
	b.Time("the 1,000th", around(smallUpdateCount), 0)
	b.Ratio("against the 10th", around(smallUpdateCount), around(10), 1.5)
	var metadata int64
	err := filepath.Walk(filepath.Join(b.Dir, ".tarn", "warehouse"), func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && filepath.Ext(path) != ".parquet" {
			metadata += info.Size()
		}
		return err
	})
	if err != nil {
		return err
	}
	b.Figure("metadata files", float64(metadata)/1e6, 0, "MB")
	return b.Expect(ctx, nil, nil, "SELECT count(*) FROM events", 2*(len(times)-1))
}
