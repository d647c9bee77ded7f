package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"tarn/engine/eventlog"
	"tarn/engine/expect"
	"tarn/engine/flows"
	"tarn/engine/graph"
	"tarn/engine/report"
	"tarn/sparksql/diag"
)

// board keeps the state of an update's datasets, and tells the observer and the event log of each change to it.
// Datasets go by label, because each round of a continuous update has a graph of its own.
type board struct {
	recorder   *eventlog.Recorder
	now        func() time.Time
	continuous bool
	began      time.Time

	// mu guards the rest, and keeps the observer's calls apart.
	mu      sync.Mutex
	observe func(report.Progress)
	summary report.Summary
	entries map[string]*entry
	order   []*entry
	said    map[string]bool
}

type entry struct {
	report.Outcome
	flows []*graph.Flow
	// waiting counts the flows that have not ended, and lost is set when readers must be skipped.
	waiting int
	lost    bool
	started time.Time
}

func newBoard(update eventlog.Update, recorder *eventlog.Recorder, now func() time.Time, observe func(report.Progress)) *board {
	b := &board{
		recorder: recorder, now: now, observe: observe, continuous: update.Request.Continuous, began: time.Now(),
		summary: report.Summary{UpdateID: update.ID, Pipeline: update.Pipeline, State: report.Initializing, Started: update.Started, Cluster: update.Cluster},
		entries: map[string]*entry{}, said: map[string]bool{},
	}
	for _, event := range startEvents(update) {
		recorder.Add(event)
	}
	b.tell(report.Info, fmt.Sprintf("Update %s of %s has started.", update.ID, update.Pipeline), nil)
	return b
}

func (b *board) progress(level report.Level, message string) report.Progress {
	return report.Progress{UpdateID: b.summary.UpdateID, At: b.now(), Level: level, Message: message, State: b.summary.State}
}

func (b *board) tell(level report.Level, message string, about *entry) {
	step := b.progress(level, message)
	if about != nil {
		step.Dataset = new(about.Outcome)
	}
	b.observe(step)
}

func (b *board) announce(e *entry, f *graph.Flow, state report.State) {
	level := map[report.State]report.Level{report.Failed: report.Error}[state]
	if level == "" {
		level = report.Info
	}
	name := f.Name
	if state == report.Failed || state == report.Skipped || state == report.Excluded {
		name = "'" + name + "'" // As Spark prints them.
	}
	b.tell(level, fmt.Sprintf("Flow %s %s.", name, flows.Phrase(state)), e)
}

// begin shows the resolved graph, and queues its flows if it has no mistakes.
func (b *board) begin(g *graph.Graph, sound bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	step := b.progress(report.Info, "")
	step.Graph = g.Describe()
	b.observe(step)
	for _, warning := range step.Graph.Warnings {
		b.tell(report.Warning, warning, nil)
	}
	if !sound {
		return
	}
	b.summary.State = report.Running
	for _, event := range graphEvents(b.summary.UpdateID, g) {
		b.recorder.Add(event)
	}
	for _, d := range g.Datasets {
		e := &entry{Outcome: report.Outcome{Name: d.Label, Kind: d.Kind, State: report.Queued, FullRefresh: d.FullRefresh}, waiting: len(d.Flows)}
		b.entries[d.Label], b.order = e, append(b.order, e)
		if d.Excluded {
			e.State, e.waiting = report.Excluded, 0
		}
		if d.Kind.Stored() {
			e.flows = d.Flows
		}
		for _, f := range e.flows {
			b.recorder.Add(flows.Event(f, e.State, nil, nil))
			b.announce(e, f, e.State)
		}
	}
}

// notices passes on what the readers of files found unusual.
func (b *board) notices(datasets ...*graph.Dataset) {
	for _, d := range datasets {
		for _, f := range d.Flows {
			for _, notice := range f.TakeNotices() {
				level := report.Info
				if notice.Warning {
					level = report.Warning
				}
				b.note(f, level, notice.Message)
			}
		}
	}
}

// warn gives a warning about a flow, or with nil about the update.
func (b *board) warn(f *graph.Flow, message string) {
	if f != nil {
		message = f.Label + ": " + message
	}
	b.note(f, report.Warning, message)
}

// note says a thing once in an update, however many rounds find it.
func (b *board) note(f *graph.Flow, level report.Level, message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.said[message] {
		return
	}
	b.said[message] = true
	event := eventlog.NewEvent(eventlog.Notice, message, eventlog.Fields{"type": "NOTICE"})
	if event.Level = level; f != nil {
		event = flows.About(f, event)
	}
	b.recorder.Add(event)
	b.tell(level, message, nil)
}

func (b *board) with(d *graph.Dataset, change func(*entry)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(b.entries[d.Label])
}

func (b *board) ended(d *graph.Dataset) (ended bool) {
	b.with(d, func(e *entry) { ended = e.waiting == 0 || e.lost })
	return ended
}

func (b *board) lost(d *graph.Dataset) (lost bool) {
	b.with(d, func(e *entry) { lost = e.lost })
	return lost
}

// anyAlive reports whether a continuous update has a table left to keep current.
func (b *board) anyAlive() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.order, func(e *entry) bool { return e.Kind.Stored() && e.waiting > 0 && !e.lost })
}

func (b *board) start(d *graph.Dataset, group []*graph.Flow) {
	b.with(d, func(e *entry) {
		if e.started = time.Now(); e.State == report.Queued {
			e.State = report.Running
		}
		for _, f := range group {
			if key := "running " + f.Name; !b.said[key] {
				b.said[key] = true
				b.recorder.Add(flows.Event(f, report.Starting, nil, nil))
				b.recorder.Add(flows.Event(f, report.Running, nil, nil))
				b.announce(e, f, report.Running)
			}
		}
	})
}

func (b *board) advance(d *graph.Dataset, fraction float64) {
	b.with(d, func(e *entry) {
		e.Fraction = fraction
		b.tell(report.Info, "", e)
	})
}

// count adds a job's results to its dataset's, and to those of the views that it read.
func (b *board) count(d *graph.Dataset, results []flows.Result) {
	b.with(d, func(e *entry) {
		e.Fraction, e.Seconds = 0, e.Seconds+time.Since(e.started).Seconds()
		for _, result := range results {
			e.RowsWritten += result.Written
			e.Refresh = result.Refresh
			e.addCounts(result.Counts)
			if result.CDC != nil {
				e.CDC = e.CDC.Plus(*result.CDC)
			}
			for view, counts := range result.Views {
				b.entries[view.Label].addCounts(counts)
				b.tell(report.Info, "", b.entries[view.Label])
			}
		}
	})
}

func (e *entry) addCounts(counts expect.Counts) {
	e.RowsDropped, e.Rules = e.RowsDropped+counts.Dropped, expect.AddResults(e.Rules, counts.Rules)
}

func (b *board) succeed(d *graph.Dataset, results []flows.Result) {
	b.with(d, func(e *entry) {
		for _, result := range results {
			if b.continuous {
				if !result.Idle {
					b.tell(report.Info, fmt.Sprintf("Flow %s wrote %d rows.", result.Flow.Name, result.Written), e)
				}
				continue
			}
			if e.waiting--; e.waiting == 0 && !e.lost {
				e.State = report.Completed
			}
			b.announce(e, result.Flow, report.Completed)
		}
	})
}

// fail ends a job's flows. One that broke a rule has written its own event, with its counts.
func (b *board) fail(d *graph.Dataset, group []*graph.Flow, results []flows.Result, cause error) {
	b.with(d, func(e *entry) {
		for _, f := range group {
			if !slices.ContainsFunc(results, func(result flows.Result) bool { return result.Flow == f && result.Logged }) {
				b.recorder.Add(flows.Event(f, report.Failed, cause, nil))
			}
		}
		b.conclude(e, group, report.Failed, cause)
	})
}

// end ends flows that did not run to their own end.
func (b *board) end(d *graph.Dataset, group []*graph.Flow, state report.State, cause error) {
	b.with(d, func(e *entry) {
		if !d.Kind.Stored() {
			group = nil
		}
		for _, f := range group {
			b.recorder.Add(flows.Event(f, state, cause, nil))
		}
		b.conclude(e, group, state, cause)
	})
}

func (b *board) conclude(e *entry, group []*graph.Flow, state report.State, cause error) {
	if e.waiting -= len(group); !e.lost {
		e.State, e.lost = state, true
	}
	if cause != nil {
		e.Problem = &diag.Problems(cause)[0]
	}
	for _, f := range group {
		b.announce(e, f, state)
	}
	if cause != nil {
		b.tell(report.Error, e.Problem.String(), e)
	} else if len(group) == 0 {
		b.tell(report.Info, "", e)
	}
}

func (b *board) viewReady(d *graph.Dataset, err error) {
	if err != nil {
		b.end(d, nil, report.Failed, err)
		return
	}
	b.with(d, func(e *entry) {
		if e.State != report.Completed {
			e.State = report.Completed
			b.tell(report.Info, "", e)
		}
	})
}

// finish ends the update. The error, if there is one, is what kept its flows from running.
func (b *board) finish(ctx context.Context, err error) *report.Summary {
	b.mu.Lock()
	defer b.mu.Unlock()
	state, ending, level := report.Completed, "Run is COMPLETED.", report.Info
	failed := slices.IndexFunc(b.order, func(e *entry) bool { return e.State == report.Failed })
	unfinished := func(e *entry) bool { return e.State != report.Completed && e.State != report.Excluded }
	switch {
	case failed >= 0:
		state, ending, level = report.Failed, fmt.Sprintf("Run is FAILED since flow '%s' has failed.", b.order[failed].Name), report.Error
		err = errors.New(b.order[failed].Problem.String())
	case ctx.Err() != nil && (err != nil || slices.ContainsFunc(b.order, unfinished)):
		state, ending, err = report.Canceled, "Run is CANCELED.", nil
	case err != nil:
		state, ending, level, b.summary.Problems = report.Failed, "Run is FAILED.", report.Error, diag.Problems(err)
		for _, problem := range b.summary.Problems {
			b.tell(report.Error, problem.String(), nil)
		}
	}
	b.summary.Datasets = []report.Outcome{}
	for _, e := range b.order {
		if e.State == report.Running || e.State == report.Queued {
			for _, f := range e.flows {
				b.recorder.Add(flows.Event(f, report.Stopped, nil, nil))
			}
			e.State = report.Stopped
		}
		b.summary.Datasets = append(b.summary.Datasets, e.Outcome)
	}
	b.summary.State, b.summary.Seconds = state, time.Since(b.began).Seconds()
	event := eventlog.UpdateEvent(b.summary.UpdateID, state)
	if err != nil {
		event.Error = err.Error()
	}
	b.recorder.Add(event)
	b.tell(level, ending, nil)
	return &b.summary
}
