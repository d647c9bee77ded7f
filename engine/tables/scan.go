package tables

import (
	"context"
	"slices"
	"strings"

	"tarn/engine/exec"
	"tarn/lakehouse"
	"tarn/lakehouse/objstore"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// FileColumn and PositionColumn are hidden columns of every scan, which together identify a stored row.
const (
	FileColumn     = "_file"
	PositionColumn = "_pos"
)

// labelled is rows with the values of a scan's extra columns.
type labelled struct {
	lakehouse.Slice
	labels []value.Value
}

// Scan returns a leaf for this version's rows. It reads nothing until a query runs.
func (t *Table) Scan() *plan.Scan {
	return t.leaf(nil, func(ctx context.Context) ([]labelled, error) {
		all, err := t.Table.Scan(ctx)
		return []labelled{{Slice: all}}, err
	})
}

// Appended returns a leaf for the rows added after a position, and their number; from the zero Position, that is
// every row. A version that changed or deleted rows fails with ConditionSourceChanged, or is passed over whole.
func (t *Table) Appended(ctx context.Context, since lakehouse.Position, skipChangeCommits bool) (*plan.Scan, int64, error) {
	if since == (lakehouse.Position{}) {
		return t.Scan(), t.Rows(), nil
	}
	appended, err := t.Table.Appended(ctx, since, skipChangeCommits)
	return t.scanOf(appended), rowsIn(appended.Data), explain(err)
}

func rowsIn(files []lakehouse.File) (rows int64) {
	for _, file := range files {
		rows += file.Rows
	}
	return rows
}

func (t *Table) scanOf(slice lakehouse.Slice) *plan.Scan {
	return t.leaf(nil, func(context.Context) ([]labelled, error) { return []labelled{{Slice: slice}}, nil })
}

func (t *Table) leaf(labels types.Schema, find func(context.Context) ([]labelled, error)) *plan.Scan {
	open := func(ctx context.Context, predicates []exec.Predicate) ([]exec.Part, func(), error) {
		lease, err := t.store.Lake.Lease(ctx, t.UUID)
		if err != nil {
			return nil, nil, err
		}
		found, err := find(ctx)
		if err != nil {
			lease.Release()
			return nil, nil, err
		}
		parts, unpin, err := t.pin(ctx, found, t.filters(predicates))
		if err != nil {
			lease.Release()
			return nil, nil, err
		}
		return parts, func() {
			unpin()
			lease.Release()
		}, nil
	}
	source := &exec.TableScan{Columns: t.stored, Open: open}
	if !t.Foreign() {
		source.Unaltered, source.Names = t.columnHistory()
	}
	return newScan(fullName(t.Name), slices.Concat(t.Columns, labels), source)
}

// columnHistory gives the columns that every schema of the table has had as they are, and all the names ever used.
func (t *Table) columnHistory() (unaltered []int, names []string) {
	past := t.PastSchemas()
	kept := map[int]int{}
	for _, schema := range past {
		for _, field := range schema.Fields() {
			if now, ok := t.Schema().FindFieldByID(field.ID); ok && now.Name == field.Name && now.Type.Equals(field.Type) {
				kept[field.ID]++
			}
			names = append(names, strings.ToLower(field.Name))
		}
	}
	for _, column := range t.stored {
		if kept[column.ID] == len(past) {
			unaltered = append(unaltered, column.ID)
		}
	}
	return unaltered, names
}

// newScan adds the hidden columns. A table's own column keeps its name, so a hidden one may gain underscores.
func newScan(name string, schema types.Schema, source *exec.TableScan) *plan.Scan {
	free := func(name string) string {
		for schema.Index(name) >= 0 {
			name = "_" + name
		}
		return name
	}
	return plan.NewScan(name, schema, source,
		types.Field{Name: free(FileColumn), Type: types.String, NotNull: true},
		types.Field{Name: free(PositionColumn), Type: types.Long, NotNull: true})
}

// pin prunes the slices and makes their files local.
func (t *Table) pin(ctx context.Context, found []labelled, filters []lakehouse.Filter) ([]exec.Part, func(), error) {
	pruned := make([]lakehouse.Slice, len(found))
	var objects []objstore.Object
	numbers := map[string]int{}
	for i, slice := range found {
		pruned[i] = slice.Prune(filters)
		for _, file := range slices.Concat(pruned[i].Data, pruned[i].Except, pruned[i].Only) {
			if _, listed := numbers[file.ID]; !listed {
				numbers[file.ID] = len(objects)
				objects = append(objects, file.Object)
			}
		}
	}
	paths, release, err := t.store.Lake.Cache().Pin(ctx, objects)
	if err != nil {
		return nil, nil, err
	}
	pathsOf := func(files []lakehouse.File) (local []string) {
		for _, file := range files {
			local = append(local, paths[numbers[file.ID]])
		}
		return local
	}
	var parts []exec.Part
	respelled := respelledNestedField(t.stored)
	for i, slice := range pruned {
		part := exec.Part{Except: pathsOf(slice.Except), Only: pathsOf(slice.Only)}
		// Neighbours with the same deletes share a part, which keeps a long change feed's SQL short.
		if last := len(parts) - 1; last < 0 || !slices.Equal(parts[last].Except, part.Except) || len(parts[last].Only)+len(part.Only) > 0 {
			parts = append(parts, part)
		}
		last := &parts[len(parts)-1]
		for _, file := range slice.Data {
			if file.Foreign() && respelled != "" {
				release()
				return nil, nil, diag.Unsupported(diag.Range{}, "reading %s, whose nested field %s another engine has written under another name",
					Quote(t.Name), quote(respelled))
			}
			constants := append(slices.Clone(found[i].labels), file.ID)
			last.Files = append(last.Files, exec.StoredFile{Path: paths[numbers[file.ID]], Size: file.Object.Size, Foreign: file.Foreign(), ID: file.ID, Constants: constants})
		}
	}
	return parts, release, nil
}

func (t *Table) filters(predicates []exec.Predicate) []lakehouse.Filter {
	var filters []lakehouse.Filter
	for _, predicate := range predicates {
		if predicate.Column >= len(t.stored) {
			continue
		}
		column := t.stored[predicate.Column]
		// A UUID reads as text but is bounded as bytes.
		if stored, ok := t.Schema().FindTypeByID(column.ID); !ok || stored.Type() == "uuid" {
			continue
		}
		filter := lakehouse.Filter{FieldID: column.ID, Op: predicate.Op}
		for _, v := range predicate.Values {
			filter.Values = append(filter.Values, boundValue(v, column.Type))
		}
		filters = append(filters, filter)
	}
	return filters
}

func boundValue(v value.Value, t types.Type) any {
	switch v := v.(type) {
	case value.Date:
		return int64(v)
	case value.Timestamp:
		return int64(v)
	case float32:
		return float64(v)
	case value.Decimal:
		if v.Scale == t.Scale {
			return v.Unscaled
		}
	}
	return v
}
