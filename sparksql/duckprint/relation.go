package duckprint

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tarn/sparksql/functions"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

// relation prints a node. The facts are true of each of its rows that the query keeps.
func (p *printer) relation(node plan.Relation, known facts) *block {
	switch node := node.(type) {
	case *plan.Scan:
		return p.scan(node, known)
	case *plan.Values:
		return p.values(node)
	case *plan.Range:
		return p.tableOf(fmt.Sprintf("range(%d, %d, %d)", node.Start, node.End, node.Step), node.Output())
	case *plan.Named:
		return p.use(node, known)
	case *plan.Project:
		return p.project(node, known)
	case *plan.Filter:
		b := p.ready(p.relation(node.Input, p.learn(known, node.Condition)), node.Condition)
		b.where = p.conjuncts(b.where, node.Condition, b)
		return b
	case *plan.Aggregate:
		return p.aggregate(node)
	case *plan.Join:
		return p.join(node, known)
	case *plan.SetOp:
		return p.setOp(node, known)
	case *plan.Distinct:
		return p.distinct(node)
	case *plan.Sort:
		return p.sort(node, known)
	case *plan.Limit:
		return p.limit(node)
	case *plan.Generate:
		return p.generate(node, known)
	case *plan.Sample:
		return p.sample(node)
	case *plan.Recursive:
		return p.recursive(node)
	case *plan.Previous:
		return p.tableOf(p.recursion, node.Columns)
	default:
		return p.relation(plan.Inputs(node)[0], known)
	}
}

// query prints a node as a whole SELECT.
func (p *printer) query(node plan.Relation, known facts, ordered bool) string {
	b := p.relation(node, known)
	return b.sql(b.texts(node.Output()), nil, ordered)
}

// use prints a view or common table in place, unless several places read it and it is worth computing once.
func (p *printer) use(node *plan.Named, known facts) *block {
	if _, decided := p.common[node.Input]; !decided {
		p.common[node.Input] = ""
		if p.usage.Aliases[node.Input] > 1 && !isCheap(node.Input) && isSelfContained(node.Input) {
			sql := p.query(node.Input, nil, false)
			p.common[node.Input] = p.fresh("w")
			p.definitions = append(p.definitions, p.common[node.Input]+" AS ("+sql+")")
		}
	}
	if name := p.common[node.Input]; name != "" {
		return p.tableOf(name, node.Columns)
	}
	inner := node.Input.Output()
	b := p.relation(node.Input, known.renamed(node.Columns, inner))
	columns := b.columns
	b.clearColumns()
	for i, c := range node.Columns {
		b.set(c.ID, columns[inner[i].ID])
	}
	return b
}

// isCheap reports whether a relation only filters and picks from a scan, which is better done at each use.
func isCheap(node plan.Relation) bool {
	for {
		switch node.(type) {
		case *plan.Scan, *plan.Range:
			return true
		case *plan.Project, *plan.Filter, *plan.Named, *plan.Watermark:
		default:
			return false
		}
		if len(plan.Subqueries(node)) > 0 || slices.ContainsFunc(plan.Exprs(node), seesOtherRows) {
			return false
		}
		node = plan.Inputs(node)[0]
	}
}

// seesOtherRows reports whether an expression's value depends on which rows it is evaluated for.
func seesOtherRows(e plan.Expr) bool {
	_, isWindow := e.(*plan.Window)
	return isWindow || plan.IsVolatile(e)
}

func isSelfContained(root plan.Relation) bool {
	contained := len(plan.OuterReads(root)) == 0
	plan.Walk(root, func(node plan.Relation) bool {
		_, previous := node.(*plan.Previous)
		_, recursive := node.(*plan.Recursive)
		contained = contained && !previous
		return contained && !recursive
	})
	return contained
}

func (p *printer) project(node *plan.Project, known facts) *block {
	node = withSteadyWindowKeys(node)
	exprs := plan.Exprs(node)
	windowed := slices.ContainsFunc(exprs, seesOtherRows)
	if windowed {
		known = nil
	}
	b := p.relation(node.Input, known.through(node.Items))
	// A computed column may be moved, but only once.
	var computing []plan.Expr
	moved := plan.ColumnSet{}
	for _, e := range exprs {
		if c, isColumn := e.(*plan.Column); isColumn && !moved[c.ID] {
			moved[c.ID] = true
		} else {
			computing = append(computing, e)
		}
	}
	if windowed && b.order != nil {
		b = p.subquery(b, true)
	} else if computing != nil || b.sealed && !b.canDropColumns() {
		b = p.ready(b, computing...)
	}
	columns := make([]column, len(exprs))
	for i, e := range exprs {
		if c, isColumn := e.(*plan.Column); isColumn && b.columns[c.ID].sql != "" {
			columns[i] = b.columns[c.ID]
		} else {
			columns[i] = column{sql: p.exprOver(e, b)}
		}
	}
	b.clearColumns()
	for i, item := range node.Items {
		b.set(item.Column.ID, columns[i])
	}
	b.windowed = b.windowed || windowed
	return b
}

// withSteadyWindowKeys computes beforehand the keys that partition or order a window. DuckDB refuses a volatile one
// there, and to it that is not only rand() but any text that can raise an error, such as that of a[0].
func withSteadyWindowKeys(node *plan.Project) *plan.Project {
	var keys []plan.Assignment
	steady := func(key plan.Expr) plan.Expr {
		if _, isColumn := key.(*plan.Column); isColumn {
			return key
		}
		at := slices.IndexFunc(keys, func(known plan.Assignment) bool { return plan.Equal(known.Expr, key) })
		if at < 0 {
			at, keys = len(keys), append(keys, plan.Assign("key", key))
		}
		return keys[at].Column
	}
	items := slices.Clone(node.Items)
	for i, item := range items {
		items[i].Expr = plan.Replace(item.Expr, func(e plan.Expr) plan.Expr {
			written, isWindow := e.(*plan.Window)
			if !isWindow {
				return nil
			}
			window := &plan.Window{Call: written.Call, Frame: written.Frame}
			for _, key := range written.PartitionBy {
				window.PartitionBy = append(window.PartitionBy, steady(key))
			}
			for _, key := range written.OrderBy {
				key.Expr = steady(key.Expr)
				window.OrderBy = append(window.OrderBy, key)
			}
			return window
		})
	}
	if keys == nil {
		return node
	}
	// A scan gives only the columns that the plan reads.
	read := plan.ColumnSet{}
	for _, item := range node.Items {
		maps.Copy(read, plan.NewColumnSet(plan.Reads(item.Expr)...))
	}
	kept := slices.DeleteFunc(slices.Clone(node.Input.Output()), func(c *plan.Column) bool { return !read[c.ID] })
	return &plan.Project{Input: &plan.Project{Input: node.Input, Items: append(plan.Keep(kept...), keys...)}, Items: items}
}

// canDropColumns reports whether a sealed block gives the same rows whatever its select list holds.
func (b *block) canDropColumns() bool {
	return !b.distinct && (b.grouping != "" || b.limit != "" && !b.windowed)
}

func (p *printer) distinct(node *plan.Distinct) *block {
	b := p.relation(node.Input, nil)
	keys := node.On
	if keys == nil {
		keys = node.Output()
	}
	compared := plan.NewColumnSet(keys...)
	if b.order == nil && !slices.ContainsFunc(node.Output(), func(c *plan.Column) bool { return p.usage.Read[c.ID] && !compared[c.ID] }) {
		b = p.ready(b)
		columns := b.columns
		b.clearColumns()
		for _, key := range keys {
			b.set(key.ID, column{sql: withoutNegativeZero(columns[key.ID].sql, key.T)})
		}
		b.distinct, b.sealed = true, true
		return b
	}
	// One whole row stands for each key: the first, if the rows are in order.
	if !b.isTable() {
		b = p.wrap(b)
	}
	over := "PARTITION BY " + strings.Join(b.texts(keys), ", ")
	if b.order != nil {
		over += " ORDER BY " + orderText(b.order)
	}
	b.grouping, b.sealed = " QUALIFY row_number() OVER ("+over+") = 1", true
	return b
}

func (p *printer) sortTerm(sql string, key plan.SortKey) string {
	text := p.functions.SortKey(sql, key.Expr.Type())
	if key.Descending {
		text += " DESC"
	}
	if key.NullsFirst {
		return text + " NULLS FIRST"
	}
	return text + " NULLS LAST"
}

func (p *printer) sort(node *plan.Sort, known facts) *block {
	b, names := p.named(p.relation(node.Input, known), plan.Exprs(node)...)
	b.order = nil
	for i, key := range node.Keys {
		b.order = append(b.order, orderKey{sql: names[i], term: p.sortTerm(nameMark, key)})
	}
	return b
}

func (p *printer) limit(node *plan.Limit) *block {
	b := p.relation(node.Input, nil)
	if b.sealed {
		b = p.wrap(b)
	}
	if node.Count != plan.NoLimit {
		b.limit = " LIMIT " + strconv.FormatInt(node.Count, 10)
	}
	if node.Offset > 0 {
		b.limit += " OFFSET " + strconv.FormatInt(node.Offset, 10)
	}
	b.sealed = true
	return b
}

func (p *printer) generate(node *plan.Generate, known facts) *block {
	b, names := p.named(p.relation(node.Input, known), node.Array)
	elements := names[0]
	if node.Outer {
		elements = "CASE WHEN len(" + names[0] + ") > 0 THEN " + names[0] + " ELSE [NULL] END"
	}
	element, position := node.Columns[0], node.Position
	if node.Spread {
		element = element.Fresh()
	}
	if position == nil && b.order != nil {
		position = element.Fresh()
	}
	b.set(element.ID, column{sql: "unnest(" + elements + ")"})
	if position != nil {
		b.set(position.ID, column{sql: "CAST(unnest(range(len(" + names[0] + "))) AS INTEGER)"})
	}
	b = p.wrap(b)
	if b.order != nil {
		b.order = append(b.order, orderKey{sql: b.columns[position.ID].sql, term: nameMark})
	}
	if node.Spread {
		for i, c := range node.Columns {
			b.set(c.ID, column{sql: fn.FieldOf(b.columns[element.ID].sql, i)})
		}
	}
	return b
}

// sample with a seed keeps the rows whose rand(seed) is below the fraction, as Spark does in one partition.
func (p *printer) sample(node *plan.Sample) *block {
	b := p.subquery(p.relation(node.Input, nil), node.Seed != nil)
	b.sealed = true
	if node.Seed == nil {
		b.grouping = " USING SAMPLE " + strconv.FormatFloat(100*node.Fraction, 'f', -1, 64) + " PERCENT (bernoulli)"
		return b
	}
	draw, err := functions.Call(p.options.Settings, "rand", fn.Literal(*node.Seed, types.Long))
	if err != nil {
		p.fail(err)
		return b
	}
	// Within a window the draws are made on one thread, for every row and in order.
	b.grouping = " QUALIFY lag(" + p.expr(draw) + ", 0) OVER () < " + fn.Constant(node.Fraction, types.Double)
	return b
}
