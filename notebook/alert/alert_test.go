package alert

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"tarn/engine/report"
	"tarn/notebook/access"
	"tarn/notebook/api"
	"tarn/notebook/workspace"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, now *time.Time) *Store {
	home := t.TempDir()
	db, err := workspace.Open(home, func() time.Time { return *now })
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	vault, err := access.OpenVault(db, home, "")
	check(t, err)
	_, err = access.NewStore(db).Add(api.Invitation{Name: "admin"})
	check(t, err)
	return NewStore(db, vault)
}

// receive adds a webhook on loopback that fails its first requests, and gives a reader of the bodies that it was sent.
func receive(t *testing.T, s *Store, destination api.NewDestination, failures int) func() []string {
	var mutex sync.Mutex
	var bodies []string
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		body, _ := io.ReadAll(r.Body)
		if bodies = append(bodies, string(body)); len(bodies) <= failures {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(receiver.Close)
	destination.Name, destination.URL = "hook", receiver.URL+"/secret-path"
	_, err := s.AddDestination(destination)
	check(t, err)
	return func() []string {
		mutex.Lock()
		defer mutex.Unlock()
		return bodies
	}
}

func TestDeliveryRetriesAndNeverRepeats(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	s := open(t, &now)
	flaky := receive(t, s, api.NewDestination{Format: "json"}, 2)
	slack := receive(t, s, api.NewDestination{Format: "slack", Pipeline: "p"}, 0)
	other := receive(t, s, api.NewDestination{Format: "json", Pipeline: "other"}, 0)
	dead := receive(t, s, api.NewDestination{Format: "json"}, 1000)
	failure := api.Alert{Kind: Failure, Pipeline: "p", Message: "<!channel> & more", At: now}
	for _, wait := range []time.Duration{0, 29 * time.Second, time.Second} {
		now = now.Add(wait)
		check(t, s.Observe([]api.Alert{failure}))
		check(t, s.Deliver(t.Context(), "http://localhost"))
	}
	if len(flaky()) != 2 {
		t.Errorf("%d attempts in the first 30 seconds", len(flaky()))
	}
	for range 20 {
		now = now.Add(5 * time.Hour)
		check(t, s.Deliver(t.Context(), "http://localhost"))
	}
	if len(flaky()) != 3 || len(slack()) != 1 || len(other()) != 0 || len(dead()) != maxAttempts {
		t.Fatalf("flaky %d, slack %d, other %d, dead %d", len(flaky()), len(slack()), len(other()), len(dead()))
	}
	if !strings.HasPrefix(slack()[0], `{"text":"p: \u0026lt;!channel\u0026gt; \u0026amp; more`) || !strings.Contains(flaky()[2], `"kind":"failure"`) {
		t.Errorf("bodies: %s, %s", slack()[0], flaky()[2])
	}
}

func TestAConditionAlertsOnceUntilItClearsOrHasLastedLong(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	s := open(t, &now)
	series := report.QualitySeries{Pipeline: "p", Dataset: "t", Rule: report.Rule{Name: "r"}}
	thresholds := []api.Threshold{{Dataset: "t", Rule: "r", MaxRate: new(0.1)}}
	for i, step := range []struct {
		hours  time.Duration
		failed int64
		full   bool
		want   int
	}{{1, 10, false, 0}, {1, 50, true, 0}, {1, 11, false, 1}, {1, 50, false, 1}, {1, 0, false, 1}, {1, 50, false, 2}, {12, 50, false, 3}} {
		now = now.Add(step.hours * time.Hour)
		series.Points = append(series.Points, report.QualityPoint{End: now, Passed: 100 - step.failed, Failed: step.failed, FullRefresh: step.full})
		check(t, s.Observe(Findings(series, "", thresholds)))
		alerts, err := s.List(api.Account{Name: "admin", Admin: true}, nil)
		if err != nil || len(alerts) != step.want {
			t.Fatalf("step %d: %+v, %v", i, alerts, err)
		}
	}
}
