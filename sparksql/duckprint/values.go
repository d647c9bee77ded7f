package duckprint

import (
	"encoding/json"
	"fmt"
	"strings"

	"tarn/sparksql/functions"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// packedRows is the number of rows from which constants are printed as one string a column. DuckDB takes tens of
// microseconds to parse and bind each expression of a VALUES list.
const packedRows = 100

func (p *printer) values(node *plan.Values) *block {
	switch {
	case len(node.Rows) == 0:
		b := &block{where: []string{"false"}}
		for _, c := range node.Columns {
			b.set(c.ID, column{sql: fn.As("NULL", c.T)})
		}
		return b
	case len(node.Rows) == 1:
		b := &block{}
		for i, c := range node.Columns {
			b.set(c.ID, column{sql: p.expr(node.Rows[0][i])})
		}
		return b
	case len(node.Columns) == 0:
		return p.tableOf(fmt.Sprintf("range(%d)", len(node.Rows)), nil)
	}
	if b, ok := p.packedValues(node); ok {
		return b
	}
	rows := make([]string, len(node.Rows))
	for i, row := range node.Rows {
		rows[i] = "(" + strings.Join(p.exprs(row), ", ") + ")"
	}
	return p.tableOf("(VALUES "+strings.Join(rows, ", ")+")", node.Columns)
}

// packedValues reports false unless the rows are many and all their cells are constants of simple types.
func (p *printer) packedValues(node *plan.Values) (*block, bool) {
	if len(node.Rows) < packedRows {
		return nil, false
	}
	items := make([]string, len(node.Columns))
	for i, c := range node.Columns {
		cells := make([]*string, len(node.Rows))
		for j, row := range node.Rows {
			v, constant, _ := functions.Fold(p.options.Settings, row[i])
			if !constant || c.T.IsNested() || c.T.Kind == types.KindBinary || c.T.Kind == types.KindCalendarInterval {
				return nil, false
			}
			if v != nil {
				cells[j] = new(cellText(v))
			}
		}
		packed, err := json.Marshal(cells)
		p.fail(err)
		items[i] = unpacked(`unnest(from_json(`+fn.Quote(string(packed))+`, '["VARCHAR"]'))`, c.T)
	}
	return p.tableOf("(SELECT "+strings.Join(items, ", ")+")", node.Columns), true
}

// cellText spells a date or a timestamp as its count of days or microseconds.
func cellText(v value.Value) string {
	switch v := v.(type) {
	case value.Date:
		return fmt.Sprint(int32(v))
	case value.Timestamp:
		return fmt.Sprint(int64(v))
	default:
		return fmt.Sprint(v)
	}
}

func unpacked(text string, t types.Type) string {
	switch t.Kind {
	case types.KindDate:
		return "DATE '1970-01-01' + " + fn.As(text, types.Int)
	case types.KindTimestamp, types.KindTimestampNTZ:
		return fn.Apply("make_timestamp", fn.As(text, types.Long))
	default:
		return fn.As(text, t)
	}
}
