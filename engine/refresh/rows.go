package refresh

import (
	"context"
	"strings"

	"tarn/engine/tables"
	"tarn/sparksql/analyze"
	"tarn/sparksql/plan"
)

// maintainRows gives the view the rows that came, and takes out those that went.
func (r *refresher) maintainRows(ctx context.Context) (*Work, error) {
	added, err := r.delta(ctx, r.query, came)
	switch {
	case err != nil:
		return nil, err
	case len(r.Rules) > 0:
		return nil, obstacle("its expectations count every row")
	case !r.hasDeletes(r.query):
		return &Work{Technique: AppendOnly, Reason: r.describeChanges(), Rows: added}, nil
	}
	net, err := r.netChange(ctx, added)
	if err != nil {
		return nil, err
	}
	work := &Work{Technique: RowBased, Reason: r.describeChanges()}
	if work.Rows, err = r.gained(ctx, net); err != nil {
		return nil, err
	}
	work.Gone, err = r.lost(ctx, net)
	return work, err
}

// netChange counts, in a last column n, how many more of each row the view is to have.
func (r *refresher) netChange(ctx context.Context, added plan.Relation) (plan.Relation, error) {
	for _, column := range r.query.Output() {
		if !column.T.Orderable() {
			return nil, obstaclef("rows were deleted, and they cannot be matched by the column %s", column.Name)
		}
	}
	removed, err := r.delta(ctx, r.query, went)
	if err != nil {
		return nil, err
	}
	over := analyze.Tables{}
	var names []string
	for name, rows := range map[string]plan.Relation{"added": added, "removed": removed} {
		if rows, err = r.asStored(rows); err != nil {
			return nil, err
		}
		over[name], names = numbered(rows)
	}
	net, err := r.compose(ctx, over, `SELECT %[1]s, sum(n) AS n
		FROM (SELECT *, 1 AS n FROM added UNION ALL SELECT *, -1 FROM removed) GROUP BY %[1]s HAVING sum(n) != 0`, strings.Join(names, ", "))
	if err != nil {
		return nil, err
	}
	staged, err := r.Tx.Scratch(ctx, r.run(net))
	if err != nil {
		return nil, err
	}
	return staged.Scan(), nil
}

// asStored casts the query's columns to the types that the table has for them.
func (r *refresher) asStored(rows plan.Relation) (plan.Relation, error) {
	project := &plan.Project{Input: rows}
	for _, column := range rows.Output() {
		e, err := tables.Assign(r.Settings, column, r.Stored.Columns[r.Stored.Columns.Index(column.Name)])
		if err != nil {
			return nil, err
		}
		project.Items = append(project.Items, plan.Assign(column.Name, e))
	}
	return project, nil
}

func (r *refresher) gained(ctx context.Context, net plan.Relation) (plan.Relation, error) {
	rows, err := r.compose(ctx, analyze.Tables{"net": net},
		"SELECT * EXCEPT (n, copy) FROM (SELECT * FROM net WHERE n > 0) LATERAL VIEW explode(array_repeat(0, int(n))) copies AS copy")
	if err != nil {
		return nil, err
	}
	columns := plan.Fresh(rows.Output())
	for i, column := range r.query.Output() {
		columns[i].Name = column.Name
	}
	return &plan.Named{Input: rows, Columns: columns}, nil
}

// lost finds stored rows to delete. Of equal rows any will do.
func (r *refresher) lost(ctx context.Context, net plan.Relation) (plan.Relation, error) {
	scan := r.Stored.Scan()
	columns := r.storedColumns(scan)
	stored, names := numbered(&plan.Project{Input: scan, Items: plan.Keep(append(columns, scan.Columns[len(scan.Columns)-2:]...)...)})
	names, place := names[:len(names)-2], names[len(names)-2:]
	return r.compose(ctx, analyze.Tables{"stored": stored, "net": net}, `SELECT s.%s, s.%s FROM stored s JOIN net ON n < 0 AND %s
		QUALIFY row_number() OVER (PARTITION BY %s ORDER BY s.%[1]s, s.%[2]s) <= -n`,
		place[0], place[1], strings.Join(each(names, "s.%[1]s <=> net.%[1]s"), " AND "), strings.Join(each(names, "s.%[1]s"), ", "))
}

// storedColumns picks the query's columns from a scan of the view's table.
func (r *refresher) storedColumns(scan *plan.Scan) []*plan.Column {
	var columns []*plan.Column
	for _, column := range r.query.Output() {
		columns = append(columns, scan.Columns[r.Stored.Columns.Index(column.Name)])
	}
	return columns
}
