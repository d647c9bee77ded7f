//go:build spark

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"tarn/engine/exec"
	"tarn/engine/report"
	"tarn/kernel"
	"tarn/sparksql/analyze"
	"tarn/sparksql/diag"
)

// sparkScenarios are scripts whose expected tables were written for DuckDB. SCENARIOS picks some of them.
const sparkScenarios = `cdc/clauses cdc/late-events pipeline/medallion pipeline/spec-and-spellings quality/logs
	ingest/files-are-read-once ingest/rescue-and-evolve cluster/changing-executor`

func TestSpark(t *testing.T) {
	c := startCluster(t)
	scenarios, chosen := os.LookupEnv("SCENARIOS")
	if !chosen {
		scenarios = sparkScenarios
	}
	t.Run("cancelling stops the job", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		u := c.beginUpdate(ctx, t, 1e13, nil)
		cancel()
		u.expect(report.Canceled, "")
		c.awaitTasks(false)
	})
	t.Run("scenarios", func(t *testing.T) {
		params := scripts("")
		for name := range strings.FieldsSeq(scenarios) {
			params.Files = append(params.Files, filepath.Join("testdata", name+".txtar"))
		}
		params.Setup = func(env *testscript.Env) error {
			env.Setenv("TARN_REMOTE", c.remote())
			return nil
		}
		testscript.Run(t, params)
	})
	if len(c.workers) > 0 {
		t.Run("a killed worker loses nothing", func(t *testing.T) {
			u := c.beginUpdate(t.Context(), t, busyRows, nil)
			kill(c.workers[0])
			u.expect(report.Completed, busyTotal)
		})
	}
	t.Run("a lost cluster is retried", func(t *testing.T) {
		restarted := make(chan struct{})
		u := c.beginUpdate(t.Context(), t, busyRows, restarted)
		kill(c.server)
		if got := u.total(); got != "" {
			t.Errorf("%s was committed without the cluster", got)
		}
		c.startServer()
		close(restarted)
		u.expect(report.Completed, busyTotal)
	})
}

// busyRows keep the cluster at work for some seconds.
const (
	busyRows  = 3_000_000
	busyTotal = "[3000000]"
)

type remoteUpdate struct {
	t       *testing.T
	session *kernel.Session
	ended   chan *report.Summary
}

// beginUpdate returns once the update's tasks run. A retry waits for mayRetry, if that is not nil.
func (c *cluster) beginUpdate(ctx context.Context, t *testing.T, rows int64, mayRetry chan struct{}) *remoteUpdate {
	session, err := kernel.Open(t.Context(), kernel.Config{Home: t.TempDir(), Wait: func(context.Context, time.Duration) error {
		if mayRetry != nil {
			<-mayRetry
		}
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	text := fmt.Sprintf("CREATE MATERIALIZED VIEW busy AS SELECT count_if(sha2(string(id), 512) <> 'x') AS n FROM range(%d)", rows)
	cell := kernel.Cell{Language: kernel.SQL, Source: &diag.Source{Name: "busy.sql", Text: text}}
	pipeline := kernel.Pipeline{Name: "busy", Remote: c.remote(), Scripts: []kernel.Script{{Cells: []kernel.Cell{cell}}}}
	u := &remoteUpdate{t: t, session: session, ended: make(chan *report.Summary, 1)}
	go func() {
		summary, err := session.Update(ctx, pipeline, report.Request{}, func(step report.Progress) { t.Log(step.Message) })
		if err != nil {
			summary = &report.Summary{State: report.State(err.Error())}
		}
		u.ended <- summary
	}()
	c.awaitTasks(true)
	return u
}

// total gives the view's row, or nothing when there is none.
func (u *remoteUpdate) total() string {
	within, err := u.session.Scope(func(string) {})
	if err != nil {
		u.t.Fatal(err)
	}
	query, err := analyze.Analyzer{Catalog: within}.SQL(u.t.Context(), "SELECT n FROM busy")
	if diag.Condition(err) == "TABLE_OR_VIEW_NOT_FOUND" {
		return ""
	} else if err != nil {
		u.t.Fatal(err)
	}
	row, err := exec.First(u.t.Context(), within.Tables.Executor, exec.Query{Plan: query})
	if err != nil {
		u.t.Fatal(err)
	}
	return fmt.Sprint(row)
}

func (u *remoteUpdate) expect(state report.State, total string) {
	if summary := <-u.ended; summary.State != state || u.total() != total {
		u.t.Errorf("the update is %s with %q, want %s with %q", summary.State, u.total(), state, total)
	}
}
