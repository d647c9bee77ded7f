package eventlog

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"tarn/lakehouse/sqlitedb"
)

// Updates lists a pipeline's latest updates, newest first.
func (l *Log) Updates(ctx context.Context, pipeline string, limit int) ([]Update, error) {
	return l.updates(ctx, "pipeline = ? ORDER BY started_at DESC, rowid DESC LIMIT ?", pipeline, limit)
}

// Update finds an update by its id. It gives nil when there is none.
func (l *Log) Update(ctx context.Context, id string) (*Update, error) {
	found, err := l.updates(ctx, "id = ?", id)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// Latest gives the last update of each pipeline, in the order of their names.
func (l *Log) Latest(ctx context.Context) ([]Update, error) {
	return l.updates(ctx, "rowid IN (SELECT max(rowid) FROM updates GROUP BY environment, pipeline) ORDER BY pipeline")
}

// PipelinesOfOthers names the pipelines that anyone but this user has updated, in any environment.
func (l *Log) PipelinesOfOthers(ctx context.Context, user string) ([]string, error) {
	return sqlitedb.Select(ctx, l.DB, func(name *string) []any { return []any{name} },
		"SELECT DISTINCT pipeline FROM updates WHERE user_name <> ?", user)
}

func (l *Log) updates(ctx context.Context, where string, args ...any) ([]Update, error) {
	rows, err := l.DB.QueryContext(ctx, `SELECT id, pipeline, catalog_name, schema_name, user_name, state, started_at,
		request, coalesce(summary, 'null') FROM updates WHERE environment = ? AND `+where, append([]any{l.Environment}, args...)...)
	if err != nil {
		return nil, fmt.Errorf("read updates: %w", err)
	}
	defer rows.Close()
	updates := []Update{}
	for rows.Next() {
		update, err := scanUpdate(rows)
		if err != nil {
			return nil, fmt.Errorf("read updates: %w", err)
		}
		updates = append(updates, update)
	}
	return updates, rows.Err()
}

func scanUpdate(rows *sql.Rows) (u Update, err error) {
	var started int64
	var request, summary []byte
	if err := rows.Scan(&u.ID, &u.Pipeline, &u.Catalog, &u.Schema, &u.User, &u.State, &started, &request, &summary); err != nil {
		return u, err
	}
	u.Started = time.UnixMicro(started).UTC()
	if err := json.Unmarshal(request, &u.Request); err != nil {
		return u, err
	}
	return u, json.Unmarshal(summary, &u.Summary)
}

// Events lists one update's events in order.
func (l *Log) Events(ctx context.Context, updateID string) ([]Event, error) {
	return l.events(ctx, "update_id = ?", updateID)
}

// PipelineEvents lists all of a pipeline's events in order.
func (l *Log) PipelineEvents(ctx context.Context, pipeline string) ([]Event, error) {
	return l.events(ctx, "environment = ? AND pipeline = ?", l.Environment, pipeline)
}

func (l *Log) events(ctx context.Context, where string, args ...any) ([]Event, error) {
	rows, err := l.DB.QueryContext(ctx, `SELECT at, update_id, level, event_type, message, flow_id, flow_name, dataset,
		details, error FROM events WHERE `+where+" ORDER BY at", args...)
	if err != nil {
		return nil, fmt.Errorf("read events: %w", err)
	}
	defer rows.Close()
	events := []Event{}
	for rows.Next() {
		var e Event
		var at int64
		if err := rows.Scan(&at, &e.UpdateID, &e.Level, &e.Type, &e.Message, &e.FlowID, &e.Flow, &e.Dataset, &e.Details, &e.Error); err != nil {
			return nil, fmt.Errorf("read events: %w", err)
		}
		e.At = time.UnixMicro(at).UTC()
		events = append(events, e)
	}
	return events, rows.Err()
}
