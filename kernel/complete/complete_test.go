package complete

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"tarn/engine/report"
	"tarn/kernel/wire"
	"tarn/sparksql/syntax"
)

type shop struct{}

func (shop) Tables() []syntax.Name {
	return []syntax.Name{{"orders"}, {"core", "orders"}, {"shop", "core", "orders"}, {"books"}}
}

func (shop) Columns(name syntax.Name) []report.Column {
	return map[string][]report.Column{
		"orders": {{Name: "id", Type: "int"}, {Name: "ship to", Type: "struct<city:string>"}},
		"books":  {{Name: "title", Type: "string"}},
	}[name[len(name)-1]]
}

func TestNamesOffered(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT * FROM |": "orders core shop books",
		"WITH c AS (SELECT 1) SELECT * FROM STREAM(o|":    "orders core shop books c",
		"SELECT * FROM shop.|":                            "core",
		"SELECT * FROM shop.core.o|":                      "orders",
		"SELECT '😀', t| FROM orders JOIN books":           "id `ship to` title",
		"SELECT b.| FROM shop.core.orders o, books AS b":  "title",
		"SELECT o.`ship to`.| FROM STREAM(LIVE.orders) o": "city",
		"SELECT 1 FROM orders; SELECT | FROM books":       "title",
		"SELECT | /* FROM orders */ FROM books":           "title",
		"SELECT 'FROM |' FROM books":                      "",
		"SELECT 1 FROM books -- |":                        "",
		`# python` + "\n" + `spark.read.table("|`:         "orders core shop books",
		`# python` + "\n" + `dlt.read("books").select("|`: "title",
		`# python` + "\n" + `dlt.read("books").sel|`:      "",
	} {
		before, after, _ := strings.Cut(text, "|")
		offset := len(utf16.Encode([]rune(before)))
		var labels []string
		for _, option := range At(shop{}, before+after, offset, strings.HasPrefix(text, "#")).Options {
			if option.Kind != "function" && option.Kind != "keyword" {
				labels = append(labels, option.Label)
			}
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestFunctionsReplaceTheWordBeingTyped(t *testing.T) {
	got := At(shop{}, "SELECT '😀', coal", 999, false)
	if got.From != 13 || !slices.ContainsFunc(got.Options, func(o wire.Completion) bool { return o.Label == "coalesce" }) {
		t.Errorf("from %d, with %d options", got.From, len(got.Options))
	}
}
