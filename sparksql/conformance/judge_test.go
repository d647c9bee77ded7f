package conformance

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"tarn/sparksql/diag"
)

type outcome string

const (
	right   outcome = "right"
	wrong   outcome = "wrong"
	refused outcome = "refused"
)

// judge says how an answer compares with Spark's, and where it first differs.
func judge(want recorded, got answer, err error) (outcome, string) {
	class := func(condition string) string { return strings.Split(condition, ".")[0] }
	switch {
	case err == nil && want.Error != "":
		return wrong, "answered where Spark gives " + want.Error
	case err != nil && want.Error == "":
		return refused, err.Error()
	case err != nil && class(diag.Condition(err)) != class(want.Error):
		return refused, fmt.Sprintf("%v, where Spark gives %s", err, want.Error)
	case err != nil:
		return right, ""
	case len(got.Columns) != len(want.Columns) || len(got.Rows) != len(want.Rows):
		return wrong, fmt.Sprintf("%d rows of %v, want %d of %v", len(got.Rows), got.Columns, len(want.Rows), want.Columns)
	}
	var faults []string
	for i, column := range want.Columns {
		if column.Type != got.Columns[i].Type || column.Name != got.Columns[i].Name && (want.Names == nil || *want.Names) {
			faults = append(faults, fmt.Sprintf("column %v, want %v", got.Columns[i], column))
		}
	}
	if faults = append(faults, compareRows(want, got.Rows)...); faults != nil {
		return wrong, strings.Join(faults, "; ")
	}
	return right, ""
}

// compareRows describes the cells of the first row that has no match.
func compareRows(want recorded, rows [][]any) []string {
	tolerance := 1e-9
	if slices.ContainsFunc(want.Columns, func(c column) bool { return strings.Contains(c.Type, "float") }) {
		tolerance = 1e-6
	}
	rows = slices.Clone(rows)
	for n, row := range want.Rows {
		at := slices.IndexFunc(rows, func(other []any) bool { return same(row, other, tolerance) })
		if at == 0 || at > 0 && !want.Ordered {
			rows = slices.Delete(rows, at, at+1)
			continue
		}
		var faults []string
		for i, cell := range row {
			if !same(cell, rows[0][i], tolerance) {
				gotText, _ := json.Marshal(rows[0][i])
				wantText, _ := json.Marshal(cell)
				faults = append(faults, fmt.Sprintf("row %d, %s: %s, want %s", n+1, want.Columns[i].Name, gotText, wantText))
			}
		}
		return faults
	}
	return nil
}

func same(want, got any, tolerance float64) bool {
	alike := func(a, b any) bool { return same(a, b, tolerance) }
	switch want := want.(type) {
	case json.Number:
		number, ok := got.(json.Number)
		if !ok || !strings.ContainsAny(want.String(), ".eE") {
			return want == number
		}
		a, _ := want.Float64()
		b, _ := number.Float64()
		return math.Abs(a-b) <= max(tolerance*math.Abs(a), 1e-12)
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(want, list, alike)
	case map[string]any:
		object, ok := got.(map[string]any)
		return ok && maps.EqualFunc(want, object, alike)
	default:
		return want == got
	}
}

func TestTheJudgeNoticesEachKindOfDifference(t *testing.T) {
	const columns = `"columns":[{"name":"a","type":"bigint"}]`
	var want recorded
	if err := decode([]byte(`{"ordered":true,`+columns+`,"rows":[[9007199254740993],[null]]}`), &want); err != nil {
		t.Fatal(err)
	}
	for text, expected := range map[string]outcome{
		columns + `,"rows":[[9007199254740993],[null]]`:                               right,
		columns + `,"rows":[[9007199254740992],[null]]`:                               wrong,
		columns + `,"rows":[[null],[9007199254740993]]`:                               wrong,
		columns + `,"rows":[[9007199254740993]]`:                                      wrong,
		`"columns":[{"name":"A","type":"bigint"}],"rows":[[9007199254740993],[null]]`: wrong,
		`"columns":[{"name":"a","type":"int"}],"rows":[[9007199254740993],[null]]`:    wrong,
	} {
		var got answer
		if err := decode([]byte("{"+text+"}"), &got); err != nil {
			t.Fatal(err)
		}
		if result, _ := judge(want, got, nil); result != expected {
			t.Errorf("%s is judged %s", text, result)
		}
	}
}
