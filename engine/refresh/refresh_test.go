package refresh_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tarn/engine/exec"
	"tarn/engine/report"
	"tarn/kernel"
	"tarn/sparksql/diag"
	"tarn/sparksql/syntax"
)

var seeds = flag.Int("seeds", 2, "how many random pipelines to try")

type home struct {
	*testing.T
	session *kernel.Session
	now     time.Time
}

func newHome(t *testing.T) *home {
	h := &home{T: t, now: time.Date(2025, time.March, 1, 12, 0, 0, 0, time.UTC)}
	var err error
	h.session, err = kernel.Open(t.Context(), kernel.Config{Home: t.TempDir(), Clock: func() time.Time { return h.now }})
	h.check(err)
	t.Cleanup(func() { h.check(h.session.Close()) })
	return h
}

func (h *home) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// sql runs statements and gives the last one's rows, sorted.
func (h *home) sql(text string) (lines []string) {
	h.Helper()
	statements, err := syntax.Parse(&diag.Source{Name: "test", Text: text}, syntax.Options{})
	h.check(err)
	for _, statement := range statements {
		rows, err := h.session.Run(h.Context(), statement, func(string) {})
		h.check(err)
		if lines = nil; rows == nil {
			continue
		}
		all, err := exec.Collect(rows)
		h.check(err)
		for _, row := range all {
			lines = append(lines, fmt.Sprint(row))
		}
	}
	slices.Sort(lines)
	return lines
}

func pipeline(code string) kernel.Pipeline {
	cell := kernel.Cell{Language: kernel.SQL, Source: &diag.Source{Name: "views.sql", Text: code}}
	return kernel.Pipeline{Name: "views", Scripts: []kernel.Script{{Cells: []kernel.Cell{cell}}}}
}

// update gives how each view was refreshed.
func (h *home) update(code string) map[string]string {
	h.Helper()
	summary, err := h.session.Update(h.Context(), pipeline(code), report.Request{Development: true}, func(report.Progress) {})
	h.check(err)
	refreshes := map[string]string{}
	for _, outcome := range summary.Datasets {
		if refreshes[outcome.Name] = outcome.Refresh; outcome.Problem != nil {
			h.Fatalf("%s: %s", outcome.Name, outcome.Problem.Message)
		}
	}
	if summary.State != report.Completed {
		h.Fatalf("the update did not complete: %+v", summary)
	}
	return refreshes
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// randomRows gives a query with the columns k, s and d over the tables a, b and dim.
func randomRows(random *rand.Rand, depth int) string {
	if depth == 0 {
		return "SELECT k, s, d FROM " + pick(random, "a", "a", "b")
	}
	return strings.NewReplacer("$1", randomRows(random, depth-1), "$2", randomRows(random, 0)).Replace(pick(random,
		"SELECT * FROM ($1) WHERE d > 1 OR s IS NULL",
		"SELECT k % 3 AS k, upper(s) AS s, d FROM ($1)",
		"SELECT * FROM ($1 UNION ALL $2)",
		"SELECT x.k, dim.label AS s, d FROM ($1) x "+pick(random, "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")+" dim ON x.k = dim.k",
		"SELECT * FROM ($1) x "+pick(random, "SEMI", "ANTI")+" JOIN dim ON x.k = dim.k",
		"SELECT explode(array(k, 1)) AS k, s, d FROM ($1)",
		"SELECT * FROM ($1) WHERE k IN (SELECT k FROM dim)",
		"WITH t AS ($1) SELECT * FROM t UNION ALL SELECT k + 1, s, d FROM t",
		"SELECT x.k, y.s, x.d FROM ($1) x JOIN ($2) y ON x.k = y.k AND y.d > 7",
	))
}

var tops = []string{
	"TABLE r", "SELECT k, s FROM r", "SELECT s, array(k) AS ks, struct(d) AS inner FROM r",
	"SELECT k, count(*) AS n, sum(d) AS total, min(s) AS least, max(d) AS most FROM r GROUP BY k",
	"SELECT s, k > 2 AS big, avg(d) AS mean, avg(k) AS middle, count(d) FILTER (WHERE k > 1) AS n FROM r GROUP BY ALL HAVING count(*) > 1",
	"SELECT count(*) AS n, sum(k) AS total, avg(d) AS mean FROM r",
	"SELECT s, count(DISTINCT k) AS kinds, median(k) AS middle FROM r GROUP BY s",
	"SELECT k, n, rank() OVER (ORDER BY n) AS place, label FROM (SELECT k, count(*) AS n FROM r GROUP BY k) LEFT JOIN dim USING (k)",
	"SELECT * FROM (SELECT k, max(d) AS most FROM r GROUP BY k) FULL JOIN (SELECT k, sum(d) AS total FROM b GROUP BY k) USING (k)",
	"SELECT k, s, d / total AS share FROM r JOIN (SELECT k, sum(abs(d)) + 1 AS total FROM b GROUP BY k) USING (k)",
	"SELECT DISTINCT k FROM r", "SELECT k, sum(d) OVER (PARTITION BY k) AS total FROM r",
}

func randomValues(random *rand.Rand, count int) string {
	rows := make([]string, count)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%s, %s, %s)", pick(random, "0", "1", "2", "3", "4", "5", "NULL"), pick(random, "'x'", "'X'", "'y'", "NULL"),
			pick(random, "0.01", "1.25", "-3.33", "7.07", "9.99", "NULL"))
	}
	return "VALUES " + strings.Join(rows, ", ")
}

func randomChange(random *rand.Rand) string {
	table := pick(random, "a", "a", "b")
	where := fmt.Sprintf(" WHERE k = %d AND s = %s", random.IntN(6), pick(random, "'x'", "'y'"))
	insert := "INSERT INTO " + table + " " + randomValues(random, 1+random.IntN(4))
	return pick(random, insert, insert, insert, "DELETE FROM "+table+where, "UPDATE "+table+" SET k = NULL, d = d + 1"+where,
		insert+"; DELETE FROM "+table+where+"; OPTIMIZE "+table, fmt.Sprintf("INSERT INTO dim VALUES (%d, 'new')", random.IntN(6)))
}

func TestIncrementalEqualsFull(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(*seeds) {
		random, h := rand.New(rand.NewPCG(seed, 10)), newHome(t)
		for _, table := range []string{"a", "b"} {
			h.sql(fmt.Sprintf("CREATE TABLE %s (k INT, s STRING, d DECIMAL(18,2)); INSERT INTO %[1]s %s", table, randomValues(random, 40)))
		}
		h.sql("CREATE TABLE dim AS SELECT * FROM VALUES (1, 'one'), (2, 'two'), (2, 'both'), (9, 'none') t(k, label)")
		code, queries := "", map[string]string{"again": "SELECT s, count(*) AS n FROM v1 GROUP BY s"}
		for i, top := range tops {
			queries[fmt.Sprint("v", i)] = "WITH r AS (" + randomRows(random, random.IntN(3)) + ") " + top
		}
		for name, query := range queries {
			code += "CREATE MATERIALIZED VIEW " + name + " AS " + query + ";\n"
		}
		for round, change := 0, ""; round < 7; round, change = round+1, randomChange(random) {
			h.sql(change)
			for name, how := range h.update(code) {
				technique, _, _ := strings.Cut(how, ":")
				seen[technique]++
				if got, want := h.sql("TABLE "+name), h.sql(queries[name]); !slices.Equal(got, want) {
					t.Fatalf("seed %d, after %s\n%s\n%s\n got %v\nwant %v", seed, change, queries[name], how, got, want)
				}
				if strings.Contains(how, "failed") {
					t.Errorf("seed %d: %s was %s", seed, queries[name], how)
				}
			}
		}
	}
	if len(seen) != 5 {
		t.Errorf("not every technique was used: %v", seen)
	}
}

func TestReasons(t *testing.T) {
	for name, c := range map[string]struct{ view, change, edited, want string }{
		"unchanged":      {view: "AS TABLE t", want: "skipped: its query and its inputs are unchanged"},
		"compacted":      {view: "AS TABLE t", change: "OPTIMIZE t", want: "skipped: its query and its inputs are unchanged"},
		"append":         {view: "AS TABLE t", change: "INSERT INTO t VALUES (20, '1')", want: "incremental (new rows): t gained 1 row"},
		"delete":         {view: "AS TABLE t", change: "DELETE FROM t WHERE id < 2", want: "incremental (changed rows): t gained 0 rows and lost 2 rows"},
		"overwrite":      {view: "AS TABLE t", change: "UPDATE t SET s = '2'", want: "recomputed: most rows of t changed, so that is cheaper"},
		"column again":   {view: "AS TABLE t", change: "ALTER TABLE t DROP COLUMN s; ALTER TABLE t ADD COLUMN s STRING", want: "recomputed: the columns of t changed"},
		"table again":    {view: "AS SELECT id FROM t", change: "DROP TABLE t; CREATE TABLE t AS SELECT 1L AS id", want: "recomputed: t was made again"},
		"edited":         {view: "AS TABLE t", edited: "AS SELECT * FROM t WHERE id > 1", want: "recomputed: the definition changed"},
		"view edited":    {view: "AS TABLE w", change: "CREATE OR REPLACE VIEW w AS SELECT id + 1 AS id FROM t", want: "recomputed: the definition changed"},
		"clock":          {view: "AS SELECT id, now() > '2020' AS late FROM t", want: "recomputed: the query is not deterministic: it uses now()"},
		"sorted":         {view: "AS TABLE t ORDER BY id", change: "INSERT INTO t VALUES (-1, '1')", want: "recomputed: the query has ORDER BY"},
		"rules":          {view: "(CONSTRAINT c EXPECT (id > 0)) AS TABLE t", change: "INSERT INTO t VALUES (20, '1')", want: "recomputed: its expectations count every row"},
		"rules on group": {view: "(CONSTRAINT c EXPECT (n > 0)) AS SELECT s, count(*) n FROM t GROUP BY s", change: "INSERT INTO t VALUES (20, '1')", want: "incremental (groups): t gained 1 row"},
		"bad row gone": {
			view: "AS SELECT int(s) AS n FROM t", change: "INSERT INTO t VALUES (20, 'oops'); DELETE FROM t WHERE id = 20",
			want: "recomputed: the query failed on the changed rows",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			h.sql("CREATE TABLE t AS SELECT id, '1' AS s FROM range(9); INSERT INTO t VALUES (9, '1'); CREATE VIEW w AS SELECT id FROM t")
			code := "CREATE MATERIALIZED VIEW v " + c.view
			h.update(code)
			h.sql(c.change)
			if c.edited != "" {
				code = "CREATE MATERIALIZED VIEW v " + c.edited
			}
			if got := h.update(code)["v"]; got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			results, err := h.session.Verify(t.Context(), pipeline(code))
			h.check(err)
			if result := results[0]; result.Missing+result.Extra > 0 || (result.Unchecked != "") != (name == "clock") {
				t.Errorf("verify gave %+v", result)
			}
		})
	}
}

func TestADateIsReadAgainTheNextDay(t *testing.T) {
	h := newHome(t)
	code := "CREATE MATERIALIZED VIEW v AS SELECT string(current_date) AS today"
	h.update(code)
	h.now = h.now.Add(time.Hour)
	if got := h.update(code)["v"]; !strings.HasPrefix(got, "skipped") {
		t.Errorf("within the day it was %s", got)
	}
	h.now = h.now.AddDate(0, 0, 1)
	h.update(code)
	if got := h.sql("TABLE v"); !slices.Equal(got, []string{"[2025-03-02]"}) {
		t.Errorf("the next day it holds %v", got)
	}
}

// A file that is rewritten with its old size and time is the one change that an update cannot see.
func TestVerifyFindsADifference(t *testing.T) {
	h, path := newHome(t), filepath.Join(t.TempDir(), "a.csv")
	write := func(text string) {
		h.check(os.WriteFile(path, []byte(text), 0o600))
		h.check(os.Chtimes(path, h.now, h.now))
	}
	write("n\n1\n2\n")
	code := "CREATE MATERIALIZED VIEW v AS SELECT n FROM read_files(" + syntax.QuoteString(path) + ", format => 'csv')"
	h.update(code)
	write("n\n1\n3\n")
	results, err := h.session.Verify(t.Context(), pipeline(code))
	h.check(err)
	if want := (report.Verification{Name: "v", Stored: 2, Missing: 1, Extra: 1}); results[0] != want {
		t.Errorf("got %+v, want %+v", results[0], want)
	}
	write("n\n1\n3\n4\n")
	if got := h.update(code)["v"]; got != "recomputed: the files of "+path+" changed" {
		t.Errorf("after a visible change it was %s", got)
	}
}
