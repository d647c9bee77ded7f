package refresh

import (
	"context"
	"strings"

	"tarn/engine/exec"
	"tarn/sparksql/analyze"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

// Compare counts the rows that a view's Query gives and Stored lacks, and the reverse. Floating-point columns are
// compared to single precision, since a sum of them depends on its order.
func Compare(ctx context.Context, view View) (missing, extra int64, err error) {
	r := &refresher{View: view, query: view.Query}
	fresh, err := r.asStored(view.Query)
	if err != nil {
		return 0, 0, err
	}
	fresh, names := numbered(fresh)
	scan := view.Stored.Scan()
	stored, _ := numbered(&plan.Project{Input: scan, Items: plan.Keep(r.storedColumns(scan)...)})
	keys := make([]string, len(names))
	for i, column := range fresh.Output() {
		switch keys[i] = names[i]; {
		case column.T.Kind == types.KindDouble:
			keys[i] = "CAST(" + names[i] + " AS FLOAT)"
		case !column.T.Orderable():
			keys[i] = "to_json(array(" + names[i] + "))"
		}
	}
	query, err := r.compose(ctx, analyze.Tables{"fresh": fresh, "stored": stored},
		`SELECT coalesce(sum(greatest(n, 0)), 0), coalesce(sum(greatest(-n, 0)), 0)
		FROM (SELECT sum(n) AS n FROM (SELECT *, 1 AS n FROM fresh UNION ALL SELECT *, -1 FROM stored) GROUP BY %s)`, strings.Join(keys, ", "))
	if err != nil {
		return 0, 0, err
	}
	row, err := exec.First(ctx, view.Store.Executor, r.run(query))
	if err != nil {
		return 0, 0, err
	}
	return row[0].(int64), row[1].(int64), nil
}
