package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"tarn/engine/authz"
	"tarn/engine/checkpoint"
	"tarn/engine/define"
	"tarn/engine/eventlog"
	"tarn/engine/graph"
	"tarn/engine/report"
	"tarn/lakehouse"
	"tarn/sparksql/diag"
)

// pollInterval is the pause of a continuous update that has found nothing new, unless pipelines.trigger.interval is set.
const pollInterval = 500 * time.Millisecond

// update is one update in progress.
type update struct {
	*Engine
	pipeline    *define.Pipeline
	request     report.Request
	tuning      tuning
	author      lakehouse.Author
	checkpoints *checkpoint.Store
	board       *board
	// viewViolations makes the readers of views with rules take turns, since they write the same hidden tables.
	viewViolations sync.Mutex
	// rounds counts the rounds that have ended.
	rounds int
}

// Update brings a pipeline's tables up to date, telling observe of each step, one at a time. An update that fails
// or is cancelled says so in its summary; the error is for one that could not start or could not be recorded.
func (e *Engine) Update(ctx context.Context, pipeline *define.Pipeline, request report.Request, observe func(report.Progress)) (*report.Summary, error) {
	if err := authz.Check(e.Authorizer, authz.Write, authz.Object{Kind: authz.Pipeline, Name: pipeline.Name}); err != nil {
		return nil, err
	}
	tuning, err := readTuning(pipeline.Defaults.Conf, request)
	if err != nil {
		return nil, err
	}
	lock, err := e.Lake.LockPipeline(ctx, pipeline.Name)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	checkpoints := &checkpoint.Store{Lake: e.Lake, Pipeline: pipeline.Name}
	if err := e.Lake.Fork(ctx, pipeline.Name, checkpoints.Fork); err != nil {
		return nil, err
	}

	request.Cause = cmp.Or(request.Cause, "USER_ACTION")
	record := eventlog.Update{
		ID: uuid.NewString(), Pipeline: pipeline.Name, Catalog: pipeline.Defaults.Catalog, Schema: pipeline.Defaults.Schema,
		User: e.User, Started: e.Lake.Now(), Request: request, Cluster: e.cluster,
	}
	recorder, err := e.Log.Begin(ctx, record)
	if err != nil {
		return nil, err
	}
	u := &update{
		Engine: e, pipeline: pipeline, request: request, tuning: tuning,
		author:      lakehouse.Author{Pipeline: pipeline.Name, Update: record.ID, User: e.User},
		checkpoints: checkpoints,
		board:       newBoard(record, recorder, e.Lake.Now, observe),
	}
	summary := u.board.finish(ctx, u.run(ctx))
	return summary, recorder.Finish(context.WithoutCancel(ctx), summary)
}

// run does one round, or in a continuous update one after another. Its error is what kept the flows from running.
func (u *update) run(ctx context.Context) error {
	request := u.request
	for ; ; u.rounds++ {
		g, err := u.resolve(ctx, request)
		if u.rounds == 0 && g != nil {
			u.board.begin(g, err == nil)
		}
		if err != nil {
			return err
		}
		u.board.notices(g.Datasets...)
		if err := u.board.recorder.Flush(ctx); err != nil {
			return err
		}
		if err := u.expireLog(ctx); err != nil {
			return err
		}
		busy := u.round(ctx, g)
		if !u.request.Continuous || ctx.Err() != nil || !u.board.anyAlive() {
			return nil
		}
		// What was to start over has done so.
		request.Refresh, request.FullRefresh, request.FullRefreshAll = append(request.Refresh, request.FullRefresh...), nil, false
		if !busy {
			if err := u.wait(ctx, u.tuning.interval); err != nil {
				return err
			}
		}
	}
}

// expireLog keeps the event log within its retention: at an update's start, and now and then in a continuous one.
func (u *update) expireLog(ctx context.Context) error {
	const everyRounds, centuryDays = 100, 36500
	if u.tuning.logDays == 0 || u.rounds%everyRounds != 0 {
		return nil
	}
	return u.Log.Expire(ctx, u.pipeline.Name, u.Lake.Now().AddDate(0, 0, -min(u.tuning.logDays, centuryDays)))
}

// resolve gives the graph beside the error when the pipeline has mistakes.
func (u *update) resolve(ctx context.Context, request report.Request) (g *graph.Graph, err error) {
	err = u.retrying(ctx, nil, func() (err error) {
		g, err = graph.Resolve(ctx, u.World, u.pipeline, graph.Options{Request: request, Checkpoints: u.checkpoints})
		return err
	})
	if err != nil {
		return nil, err
	}
	return g, errors.Join(errors.Join(g.Mistakes...), u.unrunnable(ctx, g))
}

// retrying repeats work that fails in a way that may pass, with pauses that double.
func (u *update) retrying(ctx context.Context, f *graph.Flow, work func() error) error {
	pause := u.tuning.firstPause
	for attempt := 0; ; attempt++ {
		err := work()
		if err == nil || ctx.Err() != nil || attempt == u.tuning.retries || !mayPass(err) {
			return err
		}
		u.board.warn(f, err.Error()+" Trying again in "+pause.String()+".")
		if err := u.wait(ctx, pause); err != nil {
			return err
		}
		pause = min(2*pause, u.tuning.longestPause)
	}
}

// mayPass tells a fault of storage, the network or a race from a mistake in the code or the data.
func mayPass(err error) bool {
	_, isMistake := errors.AsType[*diag.Error](err)
	return !isMistake || errors.Is(err, lakehouse.ErrConflict)
}
