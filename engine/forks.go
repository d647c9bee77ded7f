package engine

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tarn/engine/authz"
	"tarn/engine/checkpoint"
	"tarn/engine/exec"
	"tarn/engine/report"
	"tarn/engine/tables"
	"tarn/lakehouse"
	"tarn/sparksql/analyze"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

// Differences compares each table that the engine's environment holds, and the user may read, with production's.
func (e *Engine) Differences(ctx context.Context) ([]report.Difference, error) {
	entries, err := e.Lake.Tables(ctx, lakehouse.Name{})
	differences := []report.Difference{}
	for _, entry := range entries {
		if entry.Env == "" || entry.Name.Part != "" || e.Check(authz.Read, entry.Name) != nil {
			continue
		}
		difference, err := e.difference(ctx, entry.Name)
		if err != nil {
			return nil, fmt.Errorf("compare %s: %w", entry.Name, err)
		}
		differences = append(differences, difference)
	}
	return differences, err
}

func (e *Engine) difference(ctx context.Context, name lakehouse.Name) (report.Difference, error) {
	d := report.Difference{Table: name.String()}
	fork, err := e.Tables.Typed(e.Lake.Load(ctx, name))
	if err != nil {
		return d, err
	}
	production, err := tables.Store{Lake: e.Lake.In(""), Executor: e.Tables.Executor}.Find(ctx, name)
	if err != nil {
		return d, err
	}
	d.Rows, d.Added, d.New = fork.Rows(), fork.Rows(), production == nil
	if d.Rules, err = e.Log.LatestRules(ctx, fork.Owner, d.Table); err != nil || d.New {
		return d, err
	}
	productionLog := *e.Log
	productionLog.Environment = ""
	if d.ProductionRules, err = productionLog.LatestRules(ctx, production.Owner, d.Table); err != nil {
		return d, err
	}
	var shared []string
	d.Columns, shared = compareColumns(production.Columns, fork.Columns)
	d.ProductionRows, d.Removed = production.Rows(), production.Rows()
	if len(shared) == 0 {
		return d, nil
	}
	columns := strings.Join(shared, ", ")
	counts, err := analyze.Analyzer{Catalog: analyze.Tables{"fork": fork.Scan(), "production": production.Scan()}}.SQL(ctx, `
		SELECT coalesce(sum(greatest(net, 0)), 0), coalesce(sum(greatest(-net, 0)), 0) FROM (
			SELECT sum(side) AS net FROM (
				SELECT array(`+columns+`) AS cells, 1 AS side FROM fork UNION ALL SELECT array(`+columns+`), -1 FROM production)
			GROUP BY cells)`)
	if err != nil {
		return d, err
	}
	rows, err := e.Tables.Collect(ctx, exec.Query{Plan: counts})
	if err != nil {
		return d, err
	}
	d.Added, _ = rows[0][0].(int64)
	d.Removed, _ = rows[0][1].(int64)
	return d, nil
}

// compareColumns describes the changes, and gives an expression for the text of each column that both sides have.
func compareColumns(before, after types.Schema) (changes, shared []string) {
	for _, column := range after {
		i := before.Index(column.Name)
		if i < 0 {
			changes = append(changes, fmt.Sprintf("+ %s %s", column.Name, column.Type))
			continue
		}
		if !before[i].Type.Equal(column.Type) {
			changes = append(changes, fmt.Sprintf("~ %s %s -> %s", column.Name, before[i].Type, column.Type))
		}
		shared = append(shared, "CAST("+syntax.QuoteIdentifier(column.Name)+" AS STRING)")
	}
	for _, column := range before {
		if after.Index(column.Name) < 0 {
			changes = append(changes, fmt.Sprintf("- %s %s", column.Name, column.Type))
		}
	}
	return changes, shared
}

// DropEnv removes the engine's environment: its tables, checkpoints and events. Production is not touched.
func (e *Engine) DropEnv(ctx context.Context) error {
	forks, err := e.Lake.Forks(ctx)
	if err != nil {
		return err
	}
	for _, fork := range slices.DeleteFunc(forks, func(f lakehouse.Fork) bool { return f.Env != e.Lake.Env() || f.Pipeline == "" }) {
		if err := authz.Check(e.Authorizer, authz.Write, authz.Object{Kind: authz.Pipeline, Name: fork.Pipeline}); err != nil {
			return err
		}
		lock, err := e.Lake.LockPipeline(ctx, fork.Pipeline)
		if err != nil {
			return err
		}
		defer lock.Release()
	}
	return e.Lake.DropEnv(ctx, func(tx *sql.Tx) error { return errors.Join(checkpoint.DropEnv(tx, e.Lake.Env()), e.Log.Forget(tx)) })
}
