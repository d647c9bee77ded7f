package serving

import (
	"context"
	"errors"
	"regexp"
	"time"

	"tarn/bench/harness"
	"tarn/notebook/api"
)

var declaration = regexp.MustCompile(`^CREATE OR REFRESH (?:STREAMING TABLE|MATERIALIZED VIEW) (\w+)`)

// Demo times `tarn demo` on an empty home, and then the preview of each of the bookshop's declaring cells.
func Demo(ctx context.Context, b *harness.Bench) (err error) {
	began := time.Now()
	s, err := start(ctx, b, "demo")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	b.Time("tarn demo, until its link is printed", time.Since(began), 15*time.Second)
	admin, err := s.client(ctx, "admin")
	if err != nil {
		return err
	}
	var listed []api.Listing
	if _, err := admin.call(ctx, "GET", "/notebooks", nil, &listed); err != nil {
		return err
	}
	var bookshop api.Notebook
	if _, err := admin.call(ctx, "GET", "/notebooks/"+listed[0].ID, nil, &bookshop); err != nil {
		return err
	}
	open, err := admin.open(ctx, bookshop.ID)
	if err != nil {
		return err
	}
	defer open.Close()
	for _, cell := range bookshop.Cells {
		name := declaration.FindStringSubmatch(cell.Text)
		if name == nil {
			continue
		}
		times, err := b.Medians(func(int) (time.Duration, error) {
			began := time.Now()
			err := open.run(cell.ID)
			return time.Since(began), err
		})
		if err != nil {
			return err
		}
		b.Time("preview of "+name[1], times[0], 300*time.Millisecond)
	}
	return nil
}
