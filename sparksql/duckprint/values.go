package duckprint

import (
	"encoding/base64"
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
		b := &block{where: []conjunct{{sql: "false"}}}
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

// packedValues reports false unless the rows are many and all their cells are constants.
func (p *printer) packedValues(node *plan.Values) (*block, bool) {
	if len(node.Rows) < packedRows {
		return nil, false
	}
	texts, items := make([]string, len(node.Columns)), make([]string, len(node.Columns))
	for i, c := range node.Columns {
		cells := make([]any, len(node.Rows))
		for j, row := range node.Rows {
			v, constant, _ := functions.Fold(p.options.Settings, row[i])
			if !constant {
				return nil, false
			}
			cells[j] = packed(v)
		}
		name := p.fresh("cell")
		var ok bool
		if items[i], ok = p.unpacked(name, c.T); !ok {
			return nil, false
		}
		list, err := json.Marshal(cells)
		p.fail(err)
		texts[i] = "unnest(" + textsOf(fn.Quote(string(list))) + ") AS " + name
	}
	return p.tableOf("(SELECT "+strings.Join(items, ", ")+" FROM (SELECT "+strings.Join(texts, ", ")+"))", node.Columns), true
}

// packed gives a value as text, or as a list of such. A date or a timestamp is its count of days or microseconds.
func packed(v value.Value) any {
	var parts []any
	switch v := v.(type) {
	case nil, string:
		return v
	case value.Date:
		return fmt.Sprint(int32(v))
	case value.Timestamp:
		return fmt.Sprint(int64(v))
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	case []value.Value:
		parts = make([]any, len(v))
		for i, item := range v {
			parts[i] = packed(item)
		}
	case []value.Entry:
		parts = make([]any, len(v))
		for i, entry := range v {
			parts[i] = []any{packed(entry.Key), packed(entry.Value)}
		}
	default:
		return fmt.Sprint(v)
	}
	return parts
}

// textsOf splits a list in JSON. An item that is itself a list stays JSON.
func textsOf(list string) string { return fn.Apply("from_json", list, `'["VARCHAR"]'`) }

// unpacked is the reverse of packed. It reports false for a type that has no packed form.
func (p *printer) unpacked(text string, t types.Type) (sql string, ok bool) {
	switch t.Kind {
	case types.KindCalendarInterval:
		return "", false
	case types.KindDate:
		return "DATE '1970-01-01' + " + fn.As(text, types.Int), true
	case types.KindTimestamp, types.KindTimestampNTZ:
		return fn.Apply("make_timestamp", fn.As(text, types.Long)), true
	case types.KindBinary:
		return fn.Apply("from_base64", text), true
	case types.KindArray:
		item := p.fresh("item")
		sql, ok = p.unpacked(item, *t.Elem)
		return fn.Apply("list_transform", textsOf(text), "lambda "+item+": "+sql), ok
	case types.KindMap:
		sql, ok = p.unpacked(text, types.Array(types.Struct(types.Field{Name: "key", Type: *t.Key}, types.Field{Name: "value", Type: *t.Elem})))
		return fn.Apply("map_from_entries", sql), ok
	case types.KindStruct:
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			if fields[i], ok = p.unpacked(fmt.Sprintf("(%s ->> %d)", text, i), field.Type); !ok {
				return "", false
			}
		}
		return "CASE WHEN " + text + " IS NOT NULL THEN " + fn.As(fn.Apply("row", fields...), t) + " END", ok
	default:
		return fn.As(text, t), true
	}
}
