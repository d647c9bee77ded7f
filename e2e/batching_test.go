package e2e

import (
	"context"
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
	"tarn/sparksql/value"
)

// batchedTables maps each streaming table to its query. Without the word STREAM, the query is its own oracle.
var batchedTables = map[string]string{
	"joined":  "SELECT e.id, e.k, e.tag, n.id AS rank FROM STREAM events e LEFT JOIN range(3) n ON e.v = n.id WHERE e.id % 5 > 0",
	"merged":  "SELECT k, count(*) AS n, sum(price) AS total, avg(v) FILTER (WHERE v > 0) AS mean, min(at) AS first FROM STREAM events GROUP BY k HAVING count(v) > 1",
	"kept":    "SELECT k, count(DISTINCT v) AS n, avg(price) AS mean, sort_array(collect_list(id)) AS ids FROM STREAM events GROUP BY ROLLUP (k)",
	"top":     "SELECT window(at, '1 hour').start AS hour, count(*) AS n FROM STREAM events GROUP BY 1 ORDER BY n DESC, hour LIMIT 2",
	"pairs":   "SELECT DISTINCT k, v FROM STREAM events",
	"chained": "SELECT count(*) AS n FROM (SELECT v FROM STREAM events UNION SELECT id FROM STREAM events)",
}

// sortedRows takes a cell's rows as sorted text.
type sortedRows struct{ lines []string }

func (s *sortedRows) Print(string, string) {}
func (s *sortedRows) Warn(string)          {}

func (s *sortedRows) Rows(rows exec.Rows) error {
	for rows.Next() {
		line := ""
		for i, v := range rows.Row() {
			line += string(value.JSON(v, rows.Schema()[i].Type, time.UTC)) + " "
		}
		s.lines = append(s.lines, line)
	}
	slices.Sort(s.lines)
	return rows.Err()
}

type batchedRun struct {
	t        *testing.T
	session  *kernel.Session
	pipeline kernel.Pipeline
}

func (b batchedRun) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b batchedRun) update(request report.Request) {
	summary, err := b.session.Update(context.Background(), b.pipeline, request, func(report.Progress) {})
	b.must(err)
	if summary.State != report.Completed {
		b.t.Fatalf("the update failed: %+v", summary)
	}
}

func (b batchedRun) rows(query string) string {
	var out sortedRows
	b.must(b.session.Execute(context.Background(), kernel.Cell{Language: kernel.SQL, Source: &diag.Source{Name: "query", Text: query}}, &out))
	return strings.Join(out.lines, "\n")
}

// randomEvents writes a file of events. Later files may have one more column, and any may have a value that is rescued.
func randomEvents(random *rand.Rand, file int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	header, tag := "id,k,v,price,at", ""
	if file > 1 && random.IntN(2) == 0 {
		header, tag = header+",extra", ",x"
	}
	lines := []string{header}
	for row := range random.IntN(8) {
		lines = append(lines, fmt.Sprintf("%d,%s,%s,%d.%02d,2026-01-01 %02d:30:00%s",
			file*10+row, pick("a", "b", "c", ""), pick("0", "1", "2", "7", "", "many"), random.IntN(50), random.IntN(100), random.IntN(4), tag))
	}
	return strings.Join(lines, "\n")
}

func TestAnyBatchingGivesTheTablesOfOneFullRefresh(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			dir, random := t.TempDir(), rand.New(rand.NewPCG(seed, 4))
			code := `CREATE STREAMING TABLE events AS SELECT * FROM STREAM read_files('in', format => 'csv',
				schemaHints => 'id INT, k STRING, v INT, price DECIMAL(6,2), at TIMESTAMP, tag STRING');`
			for name, query := range batchedTables {
				code += fmt.Sprintf("CREATE STREAMING TABLE %s AS %s;\n", name, query)
			}
			cells := []kernel.Cell{{Language: kernel.SQL, Source: &diag.Source{Name: "p.sql", Text: code}}}
			b := batchedRun{t: t, pipeline: kernel.Pipeline{Name: "p", Root: dir, Scripts: []kernel.Script{{Path: "p.sql", Cells: cells}}}}
			var err error
			b.session, err = kernel.Open(context.Background(), kernel.Config{Home: filepath.Join(dir, "home"), WorkDir: dir})
			b.must(err)
			defer b.session.Close()
			b.must(os.Mkdir(filepath.Join(dir, "in"), 0o750))
			for file := 0; file < 8; {
				for last := file + random.IntN(4); file < last; file++ {
					b.must(os.WriteFile(filepath.Join(dir, "in", fmt.Sprintf("%02d.csv", file)), []byte(randomEvents(random, file)), 0o600))
				}
				b.update(report.Request{})
			}
			batched := map[string]string{"events": b.rows("SELECT * EXCEPT (extra), extra FROM events")}
			for name, query := range batchedTables {
				batched[name] = b.rows("SELECT * FROM " + name)
				if want := b.rows(strings.ReplaceAll(query, "STREAM ", "")); batched[name] != want || want == "" {
					t.Errorf("%s holds\n%s\nand its query gives\n%s", name, batched[name], want)
				}
			}
			b.update(report.Request{FullRefreshAll: true})
			for name, got := range batched {
				query := strings.Replace("SELECT * FROM "+name, "* FROM events", "* EXCEPT (extra), extra FROM events", 1)
				if want := b.rows(query); got != want {
					t.Errorf("%s held\n%s\nand after a full refresh holds\n%s", name, got, want)
				}
			}
		})
	}
}
