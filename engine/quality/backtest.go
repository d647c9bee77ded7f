package quality

import (
	"context"
	"slices"

	"tarn/engine/authz"
	"tarn/engine/expect"
	"tarn/engine/report"
	"tarn/engine/scope"
	"tarn/engine/tables"
	"tarn/lakehouse"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
)

// backtestVersions bounds a backtest, which runs one query for each version.
const backtestVersions = 200

// Backtest counts a condition over a table's retained commits, oldest first: the rows that each appended or, where it
// did more than append, all the rows that it left. It stops at a version that lacks a column of the condition.
func Backtest(ctx context.Context, s *scope.Scope, tableName, condition string) ([]report.BacktestPoint, error) {
	table, err := find(ctx, s, tableName)
	if err != nil {
		return nil, err
	}
	at := syntax.Text("rule", condition)
	parsed, err := syntax.ParseExpression(at, syntax.Options{})
	if err != nil {
		return nil, err
	}
	rule := &syntax.Expectation{Span: syntax.Span{At: at}, Name: "new rule", Condition: parsed, Text: condition, Action: syntax.Warn}
	rules := expect.Rules{List: []*syntax.Expectation{rule}, Analyzer: s.Analyzer(), Qualifiers: []string{table.Name.Table}}
	if err := rules.Check(ctx, table.Scan()); err != nil {
		return nil, err
	}
	versions, err := table.History(ctx, backtestVersions+1)
	if err != nil {
		return nil, err
	}
	var points []report.BacktestPoint
	for i, version := range versions[:min(len(versions), backtestVersions)] {
		rows, err := written(ctx, s.Tables, table, versions[i:])
		if err != nil {
			return nil, err
		}
		if rows == nil {
			continue
		}
		if rules.Check(ctx, rows) != nil {
			break
		}
		counts, err := rules.Count(ctx, s.Tables.Executor, rows)
		if err != nil {
			return nil, err
		}
		points = append(points, report.BacktestPoint{At: version.At, Passed: counts.Rules[0].Passed, Failed: counts.Rules[0].Failed})
	}
	slices.Reverse(points)
	return points, nil
}

func find(ctx context.Context, s *scope.Scope, tableName string) (*tables.Table, error) {
	parts, err := syntax.ParseName(tableName)
	if err != nil {
		return nil, err
	}
	name, err := scope.Qualify(parts, s.Context)
	if err != nil {
		return nil, err
	}
	if err := s.Check(authz.Read, name); err != nil {
		return nil, err
	}
	table, err := s.Tables.Find(ctx, name)
	if err == nil && table == nil {
		err = s.NotFound(ctx, parts, name)
	}
	return table, err
}

// written gives the rows to count for the first of some versions, newest first, or nil if it wrote none.
func written(ctx context.Context, store tables.Store, latest *tables.Table, versions []lakehouse.Version) (plan.Relation, error) {
	table, err := store.Typed(latest.AtVersion(ctx, versions[0].Number))
	if err != nil || table.Rows() == 0 {
		return nil, err
	}
	if len(versions) == 1 {
		return table.Scan(), nil
	}
	rows, count, err := table.Appended(ctx, lakehouse.Position{Table: table.UUID, Version: versions[1].Number}, false)
	if diag.Condition(err) == tables.ConditionSourceChanged {
		return table.Scan(), nil
	}
	if err != nil || count == 0 {
		return nil, err
	}
	return rows, nil
}
