// Package browse reads the catalog, the event log and the expectation history for the page. It reads metadata alone,
// so it needs no kernel. For anything that reads rows it composes SQL, which a kernel runs with the user's grants.
package browse

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"tarn/engine"
	"tarn/engine/authz"
	"tarn/engine/eventlog"
	"tarn/engine/places"
	"tarn/engine/quality"
	"tarn/engine/report"
	"tarn/kernel/wire"
	"tarn/lakehouse"
	"tarn/lakehouse/objstore"
	"tarn/notebook/refusal"
	"tarn/sparksql/syntax"
)

const (
	listedUpdates = 200
	listedEvents  = 10_000
)

// Lake is a home's lake, as the server reads it.
type Lake struct {
	lake    *lakehouse.Lake
	log     *eventlog.Log
	history *quality.History
	mounts  []places.Mount
}

// Open opens the lake. A warehouse or mount that cannot be used is reported here, before the server starts.
func Open(ctx context.Context, setup wire.Setup, now func() time.Time) (*Lake, error) {
	mounts, err := parseMounts(setup.Mounts)
	if err != nil {
		return nil, err
	}
	lake, err := lakehouse.Open(ctx, lakehouse.Options{
		Home: setup.Home, Warehouse: setup.Warehouse, S3: objstore.S3FromEnv(os.Getenv), Clock: now,
	})
	if err != nil {
		return nil, err
	}
	if err := engine.Migrate(ctx, lake); err != nil {
		return nil, errors.Join(err, lake.Close())
	}
	return &Lake{
		lake: lake, mounts: mounts, log: &eventlog.Log{DB: lake.DB(), Clock: now}, history: quality.NewHistory(lake.DB().DB, ""),
	}, nil
}

// Close closes the lake.
func (l *Lake) Close() error { return l.lake.Close() }

// LatestUpdates gives each pipeline's last update.
func (l *Lake) LatestUpdates(ctx context.Context) ([]eventlog.Update, error) {
	if err := l.log.Settle(ctx, l.lake); err != nil {
		return nil, err
	}
	return l.log.Latest(ctx)
}

// RunByOthers reports whether anyone but this user has ever run a pipeline of this name, in any case.
func (l *Lake) RunByOthers(ctx context.Context, pipeline, user string) (bool, error) {
	names, err := l.log.PipelinesOfOthers(ctx, user)
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, pipeline) }), err
}

// FailAbandoned marks a pipeline's updates as failed if the process that ran them has gone.
func (l *Lake) FailAbandoned(ctx context.Context, pipeline string) error {
	return l.lake.IfIdle(ctx, pipeline, func() error { return l.log.FailAbandoned(ctx, pipeline) })
}

// Updates lists a pipeline's latest updates, newest first.
func (l *Lake) Updates(ctx context.Context, pipeline string) ([]wire.PastUpdate, error) {
	if err := l.log.Settle(ctx, l.lake); err != nil {
		return nil, err
	}
	updates, err := l.log.Updates(ctx, pipeline, listedUpdates)
	past := make([]wire.PastUpdate, len(updates))
	for i, update := range updates {
		past[i] = wire.PastUpdate{
			ID: update.ID, State: update.State, Cause: update.Request.Cause, Started: update.Started,
			FullRefresh: update.Request.FullRefreshAll || len(update.Request.FullRefresh) > 0,
		}
		if update.Summary != nil {
			past[i].Seconds, past[i].Cluster = update.Summary.Seconds, update.Summary.Cluster
		}
	}
	return past, err
}

// Events lists the latest events of one of a pipeline's updates, oldest first.
func (l *Lake) Events(ctx context.Context, pipeline, updateID string) ([]wire.Event, error) {
	update, err := l.log.Update(ctx, updateID)
	if err != nil {
		return nil, err
	}
	if update == nil || update.Pipeline != pipeline {
		return nil, refusal.NotFound.Because("This notebook's pipeline has no such update.")
	}
	logged, err := l.log.Events(ctx, updateID)
	var events []wire.Event
	for _, e := range logged[max(0, len(logged)-listedEvents):] {
		if e.Error != "" {
			e.Message += " " + e.Error
		}
		events = append(events, wire.Event{At: e.At, Level: e.Level, Type: e.Type, Flow: e.Flow, Message: e.Message, Details: e.Details})
	}
	return events, err
}

// Stalls lists the flows of an update whose feeds have stopped, as quality.Stalls does.
func (l *Lake) Stalls(ctx context.Context, update eventlog.Update) ([]quality.Stall, time.Time, error) {
	return quality.Stalls(ctx, l.log, update)
}

// Quality gives the histories of the rules whose pipeline or table the user may read.
func (l *Lake) Quality(ctx context.Context, rights authz.Authorizer, query report.QualityQuery) ([]report.QualitySeries, error) {
	return l.history.Series(ctx, query, func(pipeline, table string) bool {
		if rights.Allows(authz.Read, authz.Object{Kind: authz.Pipeline, Name: pipeline}) {
			return true
		}
		name, err := syntax.ParseName(table)
		return err == nil && len(name) == 3 && mayRead(rights, lakehouse.Name{Catalog: name[0], Schema: name[1], Table: name[2]})
	})
}
