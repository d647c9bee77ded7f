// Package medallion times a bronze, silver and gold pipeline over generated orders, beside bare DuckDB writing the
// same three outputs and beside Spark's own spark-pipelines.
package medallion

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tarn/bench/harness"
)

var (
	//go:embed orders.sql
	ordersSQL string
	//go:embed floor.sql
	floorSQL string
	//go:embed medallion.sql
	pipelineSQL string
	//go:embed medallion_spark.py
	sparkPipeline string
)

const (
	rows     = 10_000_000
	fileRows = 1_000_000
	// digest stands for gold's rows. DuckDB and Tarn both run it.
	digest = "SELECT concat(count(*), ' ', sum(revenue), ' ', sum(orders * month(ordered_at) * ascii(country))) FROM "
)

// workload is a landing folder with the pipeline beside it.
type workload struct {
	*harness.Bench
	landing string
	// landed counts the rows in the folder.
	landed int
}

func prepare(ctx context.Context, b *harness.Bench) (*workload, error) {
	return prepareRows(ctx, b, rows)
}

func prepareRows(ctx context.Context, b *harness.Bench, count int) (*workload, error) {
	w := &workload{Bench: b, landing: filepath.Join(b.Dir, fmt.Sprint("landing-", count))}
	if err := errors.Join(os.Mkdir(w.landing, 0o777), b.Write("medallion.sql", pipelineSQL)); err != nil {
		return nil, err
	}
	return w, w.land(ctx, count)
}

func (w *workload) land(ctx context.Context, more int) error {
	for ; more > 0; more -= fileRows {
		count := min(more, fileRows)
		path := filepath.Join(w.landing, fmt.Sprintf("%010d.csv", w.landed))
		values := strings.NewReplacer("$first", fmt.Sprint(w.landed), "$rows", fmt.Sprint(count), "$path", path)
		if _, err := w.Duck(ctx, values.Replace(ordersSQL)); err != nil {
			return err
		}
		w.landed += count
	}
	return nil
}

func (w *workload) floor(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	_, err := w.Duck(ctx, strings.NewReplacer("$landing", w.landing, "$out", w.Dir).Replace(floorSQL))
	return time.Since(start), err
}

// digestOf reads gold from Parquet files.
func (w *workload) digestOf(ctx context.Context, files string) (string, error) {
	result, err := w.Duck(ctx, digest+"'"+filepath.Join(w.Dir, files)+"'")
	if err != nil {
		return "", err
	}
	return result[0][0].(string), nil
}

// home is a place for Tarn's tables.
type home struct {
	*workload
	env, flags []string
	peakBytes  int64
	latest     harness.Run
}

func (h *home) update(ctx context.Context) (time.Duration, error) {
	args := append([]string{"run", "medallion.sql", "--conf", "landing=" + h.landing}, h.flags...)
	run, err := h.Command(ctx, h.env, h.Binary, args...)
	h.peakBytes, h.latest = max(h.peakBytes, run.PeakBytes), run
	return run.Took, err
}

// full gives a rival that loads everything into a new home.
func (h *home) full(ctx context.Context, name string) func(int) (time.Duration, error) {
	folder := filepath.Join(h.Dir, name)
	h.flags = append(h.flags, "--home", folder)
	return func(int) (time.Duration, error) {
		if err := os.RemoveAll(folder); err != nil {
			return 0, err
		}
		return h.update(ctx)
	}
}

// agree compares the home's gold with the floor's over the input as it stands.
func (h *home) agree(ctx context.Context) error {
	if _, err := h.floor(ctx); err != nil {
		return err
	}
	want, err := h.digestOf(ctx, "gold.parquet")
	if err != nil {
		return err
	}
	return h.Expect(ctx, h.env, h.flags, digest+"gold", want)
}
