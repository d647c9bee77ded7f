package server

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"sync"

	"tarn/kernel/results"
	"tarn/kernel/wire"
	"tarn/notebook/api"
	"tarn/notebook/refusal"
)

const cachedResults = 4

func (s *Server) resultHandlers() map[string]handler {
	return map[string]handler{
		"listOutputs":    gives(func(r *request) ([]api.Output, error) { return s.rooms.Room(r.notebook).Outputs(0) }),
		"getResult":      answers(s.getResult),
		"downloadResult": sends(s.downloadResult),
	}
}

// resultCache holds the last few results that were paged, each with its last order. Loading one at a time bounds memory.
type resultCache struct {
	mutex   sync.Mutex
	entries []*cachedResult
}

type cachedResult struct {
	path       string
	result     *results.Result
	sort       int
	descending bool
	order      []int
}

func newResultCache() *resultCache { return &resultCache{} }

func (c *resultCache) get(ctx context.Context, path string, query api.PageQuery) (*results.Result, []int, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil, refusal.NotFound.Because("The result is gone. Run the cell again.")
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	at := slices.IndexFunc(c.entries, func(entry *cachedResult) bool { return entry.path == path })
	if at < 0 {
		result, err := results.Open(ctx, path)
		if err != nil {
			return nil, nil, err
		}
		c.entries = slices.Insert(c.entries[:min(len(c.entries), cachedResults-1)], 0, &cachedResult{path: path, result: result})
		at = 0
	}
	entry := c.entries[at]
	if query.Sort == 0 {
		return entry.result, nil, nil
	}
	if query.Sort < 0 || query.Sort > len(entry.result.Schema) {
		return nil, nil, refusal.Invalid.Because("The result has columns 1 to %d.", len(entry.result.Schema))
	}
	if entry.sort != query.Sort || entry.descending != query.Descending {
		entry.sort, entry.descending, entry.order = query.Sort, query.Descending, entry.result.Order(query.Sort-1, query.Descending)
	}
	return entry.result, entry.order, nil
}

func (s *Server) resultPath(r *request) string {
	return results.Path(s.compute.ResultDir(r.notebook), r.Param("result"))
}

func (s *Server) getResult(r *request, query api.PageQuery) (wire.Page, error) {
	if query.Offset < 0 || query.Limit < 0 || query.Limit > results.MaxPageRows {
		return wire.Page{}, refusal.Invalid.Because("A page has an offset of 0 or more, and up to 1,000 rows.")
	}
	result, order, err := s.results.get(r.ctx, s.resultPath(r), query)
	if err != nil {
		return wire.Page{}, err
	}
	page := result.Page(order, query.Offset, cmp.Or(query.Limit, 200))
	page.Result = r.Param("result")
	return page, nil
}

func (s *Server) downloadResult(r *request, format api.Format) error {
	result, _, err := s.results.get(r.ctx, s.resultPath(r), api.PageQuery{})
	if err != nil {
		return err
	}
	// The name says so when the file is not the query's whole answer.
	name := "result"
	if result.Truncated && result.AllRows == 0 {
		name = "result-first-rows"
	}
	switch format.Format {
	case "csv":
		attach(r, name+".csv", "text/csv; charset=utf-8")
		return results.WriteCSV(r.ctx, s.resultPath(r), r.Writer)
	case "parquet":
		attach(r, name+".parquet", "application/vnd.apache.parquet")
		http.ServeFile(r.Writer, r.Request, s.resultPath(r))
		return nil
	}
	return refusal.Invalid.Because("A result's format is csv or parquet, not %q.", format.Format)
}
