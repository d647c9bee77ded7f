package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tarn/bench/harness"
)

const loadedFiles = 100_000

// manyFiles times a whole `tarn run` that finds one new file among many that it has loaded.
func manyFiles(ctx context.Context, b *harness.Bench) error {
	const pipeline = "CREATE STREAMING TABLE events AS SELECT * FROM STREAM read_files('landing', format => 'csv');"
	if err := os.WriteFile(filepath.Join(b.Dir, "files.sql"), []byte(pipeline), 0o600); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(b.Dir, "landing"), 0o750); err != nil {
		return err
	}
	written := 0
	load := func(count int) (time.Duration, error) {
		for last := written + count; written < last; written++ {
			name := filepath.Join(b.Dir, "landing", fmt.Sprintf("events-%06d.csv", written))
			if err := os.WriteFile(name, fmt.Appendf(nil, "id,kind\n%d,click\n", written), 0o600); err != nil {
				return 0, err
			}
		}
		run, err := b.Tarn(ctx, "run", "files.sql")
		return run.Took, err
	}
	first, err := load(loadedFiles)
	if err != nil {
		return err
	}
	times, err := b.Medians(func(int) (time.Duration, error) { return load(1) })
	if err != nil {
		return err
	}
	counted, err := b.Tarn(ctx, "sql", "--format", "csv", "SELECT count(*) AS n, count(DISTINCT id) AS ids FROM events")
	if err != nil {
		return err
	}
	if !strings.Contains(counted.Stdout, fmt.Sprintf("\n%d,%[1]d\n", written)) {
		return fmt.Errorf("%d files gave the counts %q", written, counted.Stdout)
	}
	b.Time("first load of 100,000 files", first, 0)
	b.Time("one more file", times[0], 2*time.Second)
	return nil
}
