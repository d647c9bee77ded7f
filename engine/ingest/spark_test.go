//go:build spark

package ingest_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tarn/engine/exec"
	"tarn/engine/ingest"
	"tarn/engine/spark"
	"tarn/engine/spark/sparktest"
	"tarn/sparksql/plan"
)

// watched is a cluster that notes how it was asked to read files.
type watched struct {
	*spark.Cluster
	ways map[string]bool
}

func (w *watched) Query(ctx context.Context, query exec.Query) (exec.Rows, error) {
	for _, part := range query.Plan.(*plan.Scan).Source.(*exec.FileScan).Parts {
		way := string(part.Format)
		if part.Sifting.Usual != "" {
			way = "sifted"
		}
		w.ways[way] = true
	}
	return w.Cluster.Query(ctx, query)
}

// largeFile is a file of over 1 MiB. Its lines are made by usual, but for some at given places.
type largeFile struct {
	name, header string
	usual        func(i int) string
	odd          map[int]string
	options      string
	flavour      ingest.Flavour
	// ways lists the kinds of part that the cluster must be given.
	ways string
	// says is a part of a notice.
	says string
}

func (f largeFile) content() []byte {
	text := []byte(f.header)
	for i := 0; len(text) < 1100<<10; i++ {
		line, isOdd := f.odd[i]
		if !isOdd {
			line = f.usual(i)
		}
		text = append(append(text, line...), '\n')
	}
	return text
}

func oneOf(i int, choices ...string) string {
	return choices[rand.New(rand.NewPCG(uint64(i), uint64(len(choices)))).IntN(len(choices))]
}

var padding = strings.Repeat("x", 60)

func order(i int) string {
	return fmt.Sprintf("%d,%d.%02d,2024-02-%02d,%s,%s%s", i*i, i, i%100, 1+i%29, oneOf(i, "true", "FALSE", "", `"true"`),
		oneOf(i, `"a,""b"" \`, `" é`, `"1,5`, "\"\t"), padding+`"`)
}

func dirtyOrder(i int) string {
	return fmt.Sprintf("%s,%s,%s,%s,%s", oneOf(i, "1", "2", "3", "-4", "", "N/A"), oneOf(i, "1.5", "2", "3", "4", `"no, ne"`, "-", `""`),
		oneOf(i, "2024-01-31", "2024-02-29", "0001-01-01", `\N`), oneOf(i, "true", "false", "true", "yes", "false"), padding)
}

func event(i int) string {
	return fmt.Sprintf(`{"id": %d, %s"price":%s,"at":"2024-03-31T02:30:00%s","note":%s,"box":{"w": %d.50, "tags":[%s]},"pad":"%s"}`,
		i, oneOf(i, `"ok":true,`, "", `"ok":null,`), oneOf(i, "1.50", "2", "3", "-4.25", "0", `"n/a"`), oneOf(i, "", "Z", ".25"),
		oneOf(i, `"a \"b\"\n"`, `"é\\"`, `""`, `"[1]"`), i, oneOf(i, "", `"x y", "z"`, "null"), padding)
}

const (
	orderHeader = "id,amount,day,paid,note\n"
	orderHints  = "schemaHints=id BIGINT, amount DECIMAL(10,2), day DATE, paid BOOLEAN"
)

var largeFiles = []largeFile{
	{name: "clean.csv", header: orderHeader, usual: order, ways: "csv"},
	{name: "hinted.csv", header: orderHeader, usual: order, options: orderHints, ways: "csv"},
	{name: "late-type.csv", header: orderHeader, usual: order, odd: map[int]string{9000: "1.5,x,2024-01-01 10:00:00,,"}, ways: "csv"},
	{name: "odd.csv", header: orderHeader, usual: order, options: orderHints + "\nmetadata=", ways: "sifted staged", says: "odd.csv:9002: the schema", odd: map[int]string{
		7: "x1,1.005,31/01/2024,1,", 8000: "1,2", 8001: "", 8002: ",,,,", 9000: "1,2,,,,more", 9001: orderHeader[:23], 9002: ` 1 ,123456789,2023-02-29,,a"b`,
	}},
	{name: "dirty.csv", header: orderHeader, usual: dirtyOrder, options: orderHints, ways: "sifted staged", says: "does not fit the type of `paid`",
		odd: map[int]string{9000: "NaN,NaN,Jan 5 2024,true ,"}},
	{name: "extra.csv", header: "id;Amount;day;paid;note\r\n", options: "schema=day DATE, amount DOUBLE, gone INT, id INT\nrescuedDataColumn=more", ways: "sifted",
		usual: func(i int) string {
			return fmt.Sprintf("%s;2.5;;%d;\"\\\"\"\t%s\"\r", oneOf(i, "1", "2", "3", "?"), i, padding)
		}},
	{name: "plain.csv", usual: order, flavour: ingest.DataFrameReader, options: "format=csv\nescape=\"", odd: map[int]string{9000: "1"}, ways: "sifted staged"},
	{name: "late-commas.csv", header: "a;b\n", usual: func(int) string { return "1.234;" + padding }, odd: map[int]string{9000: "2,5;x"}, ways: "staged"},
	{name: "late-encoding.csv", header: orderHeader, usual: order, odd: map[int]string{9000: "1,2,,,K\xf6ln"}, ways: "staged"},
	{name: "spanning.csv", header: orderHeader, usual: dirtyOrder, odd: map[int]string{9000: `1,2,,,"from`, 9002: `to"`}, ways: "staged"},
	{name: "_hidden.csv", header: orderHeader, usual: order, ways: "staged"},
	{name: "inferred.json", usual: event, ways: "sifted"},
	{name: "strings.json", usual: event, flavour: ingest.CloudFiles, options: "format=json", ways: "sifted"},
	{name: "hinted.json", usual: event, options: "schemaHints=price DECIMAL(5,2), at TIMESTAMP", ways: "sifted staged", odd: map[int]string{
		5000: `{"id":1,"new":[1]}`, 5001: `{"id":1,"id":2}`, 5002: `{'id':"x1"}`, 5003: "", 5004: `{"note":"\u0001"}`,
	}},
	{name: "extra.json", usual: event, options: "schema=price DOUBLE, id INT\nrescuedDataColumn=more", ways: "sifted"},
	{name: "chosen.json", usual: event, options: "schema=price DOUBLE, id INT", ways: "sifted"},
	{name: "escapes.json", options: "schema=id INT, a STRING\nrescuedDataColumn=more", ways: "sifted",
		usual: func(i int) string {
			return fmt.Sprintf(`{"id":%d,"a":"\u00e9\/%s","b":"\ud83d\ude00\/\u0022"}`, i, padding)
		}},
	{name: "metadata.json", usual: func(int) string { return `{"_metadata":"` + padding + `"}` }, ways: "sifted"},
	{name: "faulty.json", usual: event, odd: map[int]string{5000: `{"box":`, 5002: "}"}, ways: "staged"},
}

func TestSpark(t *testing.T) {
	cluster, err := spark.Open(sparktest.Address(t))
	check(t, err)
	t.Cleanup(func() { _ = cluster.Close(context.Background()) })
	for _, file := range largeFiles {
		t.Run(file.name, func(t *testing.T) {
			w, remote := newWorld(t), &watched{Cluster: cluster, ways: map[string]bool{}}
			w.write(file.name, file.content())
			read := func() string {
				return w.read(ingest.Request{Path: file.name, Flavour: file.flavour, Options: parseOptions(strings.Split(file.options, "\n"))})
			}
			want := read()
			w.reader, w.engine = w.reader.On(cluster), remote
			got := read()
			if sameTable(t, got, want); !strings.Contains(got, file.says) {
				t.Errorf("nothing says %q:\n%.1000s", file.says, got)
			}
			if got := strings.Join(slices.Sorted(maps.Keys(remote.ways)), " "); got != file.ways || strings.Contains(want, "error: ") {
				t.Errorf("the parts were %q, want %q\n%.400s", got, file.ways, want)
			}
		})
	}
	t.Run("spellings", func(t *testing.T) { cleanSpellings(t, cluster) })
}

// cleanSpellings gives the cluster a small file for each format with every value that an executor is trusted with.
func cleanSpellings(t *testing.T, cluster *spark.Cluster) {
	kinds := slices.Sorted(maps.Keys(spellings))
	var names, hints []string
	for i, kind := range kinds {
		names, hints = append(names, fmt.Sprint("c", i)), append(hints, fmt.Sprint("c", i, " ", kind))
	}
	files := map[string]string{"csv": strings.Join(names, ",") + "\n"}
	for row := range 4 {
		var cells, members []string
		for i, kind := range kinds {
			cells = append(cells, spellings[kind][row])
			if kind != "TINYINT" && !strings.HasPrefix(kind, "DECIMAL") {
				members = append(members, fmt.Sprintf(`"%s":%s`, names[i], asJSON(spellings[kind][row], kind)))
			}
		}
		files["csv"] += strings.Join(cells, ",") + "\n"
		files["json"] += "{" + strings.Join(members, ",") + "}\n"
	}
	for format, content := range files {
		w, remote := newWorld(t), &watched{Cluster: cluster, ways: map[string]bool{}}
		w.write("a b+%20é."+format, []byte(content))
		read := func() string {
			return w.read(ingest.Request{Path: ".", Options: map[string]string{"schemaHints": strings.Join(hints, ","), "metadata": ""}})
		}
		want := read()
		w.reader.DirectFrom = 0
		w.reader, w.engine = w.reader.On(cluster), remote
		if sameTable(t, read(), want); !remote.ways[format] {
			t.Errorf("the %s file was not left to the cluster", format)
		}
	}
}

// sameTable compares the schemas, and the rows in any order.
func sameTable(t *testing.T, got, want string) {
	t.Helper()
	table := func(text string) []string {
		return slices.DeleteFunc(slices.Sorted(strings.Lines(text)), func(line string) bool {
			return strings.HasPrefix(line, "note: ") || strings.HasPrefix(line, "warning: ")
		})
	}
	gotLines, wantLines := table(got), table(want)
	for i := range max(len(gotLines), len(wantLines)) {
		if i >= min(len(gotLines), len(wantLines)) || gotLines[i] != wantLines[i] {
			t.Fatalf("%d lines, want %d; they part at\n%q\nwant\n%q", len(gotLines), len(wantLines),
				gotLines[min(i, len(gotLines)-1)], wantLines[min(i, len(wantLines)-1)])
		}
	}
}
