package duckprint

import (
	"slices"
	"strconv"
	"strings"

	"tarn/sparksql/plan"
)

// block is a SELECT that is still being built.
type block struct {
	from  string
	where []conjunct
	// grouping is the GROUP BY clause and what follows it.
	grouping string
	distinct bool
	order    []orderKey
	limit    string

	// ids lists the block's columns, and columns holds their texts.
	ids     []plan.ColumnID
	columns map[plan.ColumnID]column
	// sealed is set once the block no longer gives a row for each that passes its WHERE.
	sealed bool
	// windowed is set when a column depends on other rows, so a further filter must go in a block above.
	windowed bool
	joined   bool
}

type column struct {
	sql string
	// plain is set for a name from the FROM clause, which alone may be repeated or moved into another clause.
	plain bool
}

const nameMark = "{}"

// orderKey sorts by a plain column.
type orderKey struct {
	sql string
	// term is the key's text in ORDER BY, with nameMark for the column.
	term string
}

func (b *block) set(id plan.ColumnID, c column) {
	if b.columns == nil {
		b.columns = map[plan.ColumnID]column{}
	}
	if _, known := b.columns[id]; !known {
		b.ids = append(b.ids, id)
	}
	b.columns[id] = c
}

func (b *block) clearColumns() { b.ids, b.columns = nil, nil }

func (b *block) texts(columns []*plan.Column) []string {
	texts := make([]string, len(columns))
	for i, c := range columns {
		texts[i] = b.columns[c.ID].sql
	}
	return texts
}

// readsComputed reports whether any of the expressions reads a column that the block computes.
func (b *block) readsComputed(exprs ...plan.Expr) bool {
	return slices.ContainsFunc(exprs, func(e plan.Expr) bool {
		return slices.ContainsFunc(plan.Reads(e), func(read *plan.Column) bool {
			c, own := b.columns[read.ID]
			return own && !c.plain
		})
	})
}

// isTable reports whether the block is no more than its FROM clause.
func (b *block) isTable() bool {
	return b.from != "" && !b.sealed && b.where == nil &&
		!slices.ContainsFunc(b.ids, func(id plan.ColumnID) bool { return !b.columns[id].plain })
}

// sql prints the block with a select list. Aliases may be nil. A block with a limit is always ordered.
func (b *block) sql(items, aliases []string, ordered bool) string {
	var out strings.Builder
	out.WriteString("SELECT ")
	if b.distinct {
		out.WriteString("DISTINCT ")
	}
	for i, item := range items {
		if i > 0 {
			out.WriteString(", ")
		}
		out.WriteString(item)
		if aliases != nil {
			out.WriteString(" AS " + aliases[i])
		}
	}
	if len(items) == 0 {
		out.WriteString("true")
	}
	if b.from != "" {
		out.WriteString(" FROM " + b.from)
	}
	if b.where != nil {
		out.WriteString(" WHERE " + conditionText(b.where))
	}
	out.WriteString(b.grouping)
	if b.order != nil && (ordered || b.limit != "") {
		out.WriteString(" ORDER BY " + orderText(b.order))
	}
	out.WriteString(b.limit)
	return out.String()
}

func orderText(keys []orderKey) string {
	terms := make([]string, len(keys))
	for i, key := range keys {
		terms[i] = strings.ReplaceAll(key.term, nameMark, key.sql)
	}
	return strings.Join(terms, ", ")
}

// table opens a block over a FROM item, and gives the names of its first width columns.
func (p *printer) table(item string, width int) (*block, []string) {
	alias := p.fresh("t")
	own, qualified := make([]string, width), make([]string, width)
	for i := range own {
		own[i] = "c" + strconv.Itoa(i)
		qualified[i] = alias + "." + own[i]
	}
	if width > 0 {
		alias += "(" + strings.Join(own, ", ") + ")"
	}
	return &block{from: item + " AS " + alias}, qualified
}

// tableOf opens a block over a FROM item that has the given columns.
func (p *printer) tableOf(item string, columns []*plan.Column) *block {
	b, names := p.table(item, len(columns))
	for i, c := range columns {
		b.set(c.ID, column{sql: names[i], plain: true})
	}
	return b
}

// wrap makes a block the FROM clause of a new one. An order is not applied but carried up with its keys, since
// only the outermost ORDER BY binds DuckDB.
func (p *printer) wrap(b *block) *block { return p.subquery(b, false) }

func (p *printer) subquery(b *block, sorted bool) *block {
	var items []string
	for _, id := range b.ids {
		items = append(items, b.columns[id].sql)
	}
	keys := make([]int, len(b.order))
	for i, key := range b.order {
		if keys[i] = slices.Index(items, key.sql); keys[i] < 0 {
			keys[i], items = len(items), append(items, key.sql)
		}
	}
	outer, names := p.table("("+b.sql(items, nil, sorted)+")", len(items))
	for i, id := range b.ids {
		outer.set(id, column{sql: names[i], plain: true})
	}
	for i, key := range b.order {
		outer.order = append(outer.order, orderKey{sql: names[keys[i]], term: key.term})
	}
	return outer
}

// ready returns a block, the given one if it will do, whose rows the expressions can be evaluated over.
func (p *printer) ready(b *block, exprs ...plan.Expr) *block {
	if b.sealed || b.windowed || b.readsComputed(exprs...) {
		return p.wrap(b)
	}
	return b
}

// named returns a block in which each expression has a plain name of its own, and those names.
func (p *printer) named(b *block, exprs ...plan.Expr) (*block, []string) {
	b = p.ready(b, exprs...)
	columns := make([]*plan.Column, len(exprs))
	computed := false
	for i, e := range exprs {
		if c, ok := e.(*plan.Column); ok && b.columns[c.ID].plain {
			columns[i] = c
			continue
		}
		columns[i], computed = plan.Assign("", e).Column, true
		b.set(columns[i].ID, column{sql: p.exprOver(e, b)})
	}
	if computed {
		b = p.wrap(b)
	}
	return b, b.texts(columns)
}
