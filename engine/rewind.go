package engine

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"tarn/engine/authz"
	"tarn/engine/checkpoint"
	"tarn/engine/eventlog"
	"tarn/lakehouse"
	"tarn/sparksql/diag"
)

// Rewind puts a pipeline's tables and checkpoints back to how an update left them, in one commit, and names the
// tables that changed. The start of the update's id is enough.
func (e *Engine) Rewind(ctx context.Context, pipeline, updateID string) ([]lakehouse.Name, error) {
	if err := authz.Check(e.Authorizer, authz.Write, authz.Object{Kind: authz.Pipeline, Name: pipeline}); err != nil {
		return nil, err
	}
	lock, err := e.Lake.LockPipeline(ctx, pipeline)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	point, err := e.lastCommitOf(ctx, pipeline, updateID)
	if err != nil {
		return nil, err
	}
	commit := lakehouse.Commit{Author: lakehouse.Author{Pipeline: pipeline, User: e.User}}
	if commit.Changes, err = e.Lake.Rewinding(ctx, pipeline, point); err != nil {
		return nil, err
	}
	var changed []lakehouse.Name
	for _, change := range commit.Changes {
		if err := e.Check(authz.Write, change.Name); err != nil {
			return nil, err
		}
		if change.Name.Part == "" {
			changed = append(changed, change.Name)
		}
	}
	checkpoints := &checkpoint.Store{Lake: e.Lake, Pipeline: pipeline}
	positions, err := checkpoints.PositionsAt(ctx, point)
	if err != nil {
		return nil, err
	}
	for flow, held := range positions {
		commit.Holds = append(commit.Holds, lakehouse.Hold{Holder: checkpoints.Holder(flow), Positions: held})
	}
	commit.Record = func(tx *sql.Tx, _ int64) error { return checkpoints.Rewind(tx, point) }
	_, err = e.Lake.Commit(ctx, commit)
	return changed, err
}

// lastCommitOf finds the pipeline's last commit up to the end of an update, which may itself have made none.
func (e *Engine) lastCommitOf(ctx context.Context, pipeline, updateID string) (int64, error) {
	updates, err := e.Log.Updates(ctx, pipeline, -1)
	if err != nil {
		return 0, err
	}
	matches := func(u eventlog.Update) bool { return updateID != "" && strings.HasPrefix(u.ID, updateID) }
	found := slices.IndexFunc(updates, matches)
	if found < 0 || slices.ContainsFunc(updates[found+1:], matches) {
		return 0, diag.Errorf(diag.Range{}, "UPDATE_NOT_FOUND", "The pipeline %s has no single update whose id starts with '%s'.", pipeline, updateID)
	}
	for _, update := range updates[found:] {
		if commit, err := e.Lake.LastCommit(ctx, pipeline, update.ID); err != nil || commit > 0 {
			return commit, err
		}
	}
	// Before its first commit, a pipeline is as it was forked, or has no rows.
	return e.Lake.ForkCommit(ctx, pipeline)
}
