package graph

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tarn/engine/checkpoint"
	"tarn/engine/ingest"
	"tarn/engine/scope"
	"tarn/engine/tables"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
)

// streams answers for a flow's streams of files from its checkpoint.
type streams struct {
	flow  *Flow
	store *checkpoint.Store
}

func (s *streams) Progress(ctx context.Context, selection string) (string, ingest.Progress, error) {
	if s.flow.Checkpoint == nil {
		return selection, ingest.Progress{}, nil
	}
	saved := s.flow.Checkpoint.Files
	for key, files := range saved {
		// A flow's only stream may move to another path, and still knows the files that it has read.
		if files.Selection == selection || len(saved) == 1 {
			seen, err := s.store.Seen(ctx, s.flow.ID, key)
			return key, ingest.Progress{State: files.State, Seen: seen}, err
		}
	}
	return selection, ingest.Progress{}, nil
}

// TableStreams lists the tables that the flow streams from.
func (f *Flow) TableStreams() []*scope.TableRead { return streamed[*scope.TableRead](f.Query) }

// FileStreams lists the flow's streams of files.
func (f *Flow) FileStreams() []*scope.FileRead { return streamed[*scope.FileRead](f.Query) }

func streamed[Read any](query plan.Relation) []Read {
	if query == nil {
		return nil
	}
	var reads []Read
	for _, scan := range plan.Scans(query) {
		if read, ok := scan.Source.(Read); ok && scan.Streaming {
			reads = append(reads, read)
		}
	}
	return reads
}

// changedStreams says how the flow's streams differ from those of its checkpoint, or nothing when they do not.
func (f *Flow) changedStreams() string {
	if f.Checkpoint == nil {
		return ""
	}
	before, now, selections := map[string]bool{}, map[string]bool{}, map[string]string{}
	for name := range f.Checkpoint.Tables {
		before[name] = true
	}
	for _, files := range f.Checkpoint.Files {
		before[files.Selection] = true
	}
	for _, read := range f.TableStreams() {
		now[read.Key()] = true
	}
	for _, read := range f.FileStreams() {
		saved, known := f.Checkpoint.Files[read.Key]
		if other, shared := selections[read.Key]; known && (!shared || other == read.Selection) {
			now[saved.Selection], selections[read.Key] = true, read.Selection
		} else {
			now[other], now[read.Selection] = true, true
			delete(now, "")
		}
	}
	if maps.Equal(before, now) {
		return ""
	}
	names := func(set map[string]bool) string {
		return cmp.Or(strings.Join(slices.Sorted(maps.Keys(set)), ", "), "nothing")
	}
	return fmt.Sprintf("the flow `%s` streamed from %s and now streams from %s", f.Label, names(before), names(now))
}

// CheckSources reports a table that the flow can no longer follow from its checkpoint.
func (g *Graph) CheckSources(ctx context.Context, f *Flow) error {
	if f.Checkpoint == nil || f.Declared.Once {
		return nil
	}
	for _, read := range f.TableStreams() {
		if table := g.storedTable(read); table != nil {
			if _, _, err := read.Since(ctx, table, f.Checkpoint.Tables[read.Key()]); err != nil {
				return diag.Locate(err, f.Declared.At)
			}
		}
	}
	return nil
}

// storedTable gives the table behind a read as it stood when the graph was resolved, or nil.
func (g *Graph) storedTable(read *scope.TableRead) *tables.Table {
	if d := g.Find(read.Name); d != nil && read.Table == nil {
		return d.Stored
	}
	return read.Table
}
