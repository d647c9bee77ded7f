package sparkprint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
)

// from prints a relation as an item of FROM.
func (p *printer) from(r plan.Relation) string { return "(" + p.relation(r) + ") " + p.fresh("t") }

// exactly prints a SELECT of a relation's columns in their order, and of no others.
func (p *printer) exactly(r plan.Relation) string {
	items := names(r.Output())
	for i := range items {
		items[i] += " AS e" + strconv.Itoa(i)
	}
	return selectList(items) + " FROM " + p.from(r)
}

// renamed prints a SELECT that gives a table's columns the names of others, by position.
func (p *printer) renamed(table string, columns []*plan.Column) string {
	if len(columns) == 0 {
		return "SELECT true AS unit FROM " + table
	}
	return "SELECT * FROM " + table + " " + p.fresh("t") + "(" + list(names(columns)) + ")"
}

// relation prints a query that has at least those columns of r that something reads.
func (p *printer) relation(r plan.Relation) string {
	switch r := r.(type) {
	case *plan.Scan:
		return p.scan(r)
	case *plan.Values:
		return p.values(r)
	case *plan.Range:
		return fmt.Sprintf("SELECT id AS %s FROM range(%d, %d, %d)", name(r.Column), r.Start, r.End, r.Step)
	case *plan.Named:
		return p.named(r)
	case *plan.Project:
		return selectList(p.assignments(r.Items)) + " FROM " + p.from(r.Input)
	case *plan.Filter:
		return "SELECT * FROM " + p.from(r.Input) + " WHERE " + p.expr(r.Condition)
	case *plan.Aggregate:
		return p.aggregate(r)
	case *plan.Join:
		return p.join(r)
	case *plan.SetOp:
		return p.setOp(r)
	case *plan.Distinct:
		return p.distinct(r)
	case *plan.Sort:
		return "SELECT * FROM " + p.from(r.Input) + " ORDER BY " + p.sortKeys(r.Keys)
	case *plan.Limit:
		return p.limit(r)
	case *plan.Generate:
		return p.generate(r)
	case *plan.Sample:
		seed := ""
		if r.Seed != nil {
			seed = strconv.FormatInt(*r.Seed, 10)
		}
		return fmt.Sprintf("SELECT * FROM %s WHERE rand(%s) < %gD", p.from(r.Input), seed, r.Fraction)
	case *plan.Recursive:
		return p.recursive(r)
	case *plan.Previous:
		return p.renamed(p.recursion, r.Columns)
	case *plan.Watermark:
		return p.relation(r.Input)
	case *plan.TimeWindow:
		return p.relation(r.Input)
	default:
		p.fail(diag.Unsupported(diag.Range{}, "a %T on a Spark cluster", r))
		return ""
	}
}

func (p *printer) scan(r *plan.Scan) string {
	var used []int
	var columns []*plan.Column
	for i, column := range r.Columns {
		if p.usage.Read[column.ID] {
			used, columns = append(used, i), append(columns, column)
		}
	}
	sql, err := p.options.Scan(r, used)
	p.fail(err)
	return p.renamed("("+sql+")", columns)
}

func (p *printer) values(r *plan.Values) string {
	rows := make([]string, len(r.Rows))
	constant := len(r.Columns) > 0
	for i, row := range r.Rows {
		rows[i] = list(p.exprs(row))
		constant = constant && !slices.ContainsFunc(row, func(e plan.Expr) bool { return plan.Contains(e, p.needsRows) })
		if len(row) == 0 {
			rows[i] = "true"
		}
	}
	switch {
	case len(rows) == 0:
		nulls := make([]string, len(r.Columns))
		for i, column := range r.Columns {
			nulls[i] = Literal(nil, column.T) + " AS " + name(column)
		}
		return selectList(nulls) + " WHERE false"
	case constant:
		return p.renamed("(VALUES ("+strings.Join(rows, "), (")+"))", r.Columns)
	default:
		return p.renamed("(SELECT "+strings.Join(rows, " UNION ALL SELECT ")+")", r.Columns)
	}
}

// needsRows reports whether Spark might refuse an expression in VALUES.
func (p *printer) needsRows(e plan.Expr) bool {
	switch e := e.(type) {
	case *plan.Literal:
		return false
	case *plan.Cast:
		_, isFolded := p.folded(e)
		return !isFolded && e.Mode == plan.CastANSI && p.options.Settings.Legacy
	case *plan.Call:
		return !slices.Contains([]string{"array", "map", "struct", "named_struct"}, e.Name)
	default:
		return true
	}
}

func (p *printer) named(r *plan.Named) string {
	if p.usage.Aliases[r.Input] < 2 || len(plan.OuterReads(r.Input)) > 0 {
		return p.renamed("("+p.exactly(r.Input)+")", r.Columns)
	}
	if p.common[r.Input] == "" {
		sql := p.exactly(r.Input)
		p.common[r.Input] = p.fresh("shared")
		p.definitions = append(p.definitions, p.common[r.Input]+" AS ("+sql+")")
	}
	return p.renamed(p.common[r.Input], r.Columns)
}

// assignments prints each column once, though a projection may list it twice.
func (p *printer) assignments(items []plan.Assignment) []string {
	var printed []string
	seen := plan.ColumnSet{}
	for _, item := range items {
		if !seen[item.Column.ID] {
			printed = append(printed, p.expr(item.Expr)+" AS "+name(item.Column))
		}
		seen[item.Column.ID] = true
	}
	return printed
}

// aggregate computes its keys first, so that a constant is not taken for a position, and an aggregate does not
// see the NULL that a grouping set puts in a key.
func (p *printer) aggregate(r *plan.Aggregate) string {
	inner, keys := []string{"*"}, make([]string, len(r.Keys))
	var items []string
	for i, key := range r.Keys {
		keys[i] = p.fresh("key")
		inner = append(inner, p.expr(key.Expr)+" AS "+keys[i])
		items = append(items, keys[i]+" AS "+name(key.Column))
	}
	items = append(items, p.assignments(r.Aggregates)...)
	if r.GroupingID != nil && len(keys) > 0 {
		items = append(items, "grouping_id() AS "+name(r.GroupingID))
	} else if r.GroupingID != nil {
		items = append(items, "0L AS "+name(r.GroupingID))
	}
	if len(keys) == 0 {
		items = append(items, "count(*) AS "+p.fresh("unit"))
	}
	sql := selectList(items) + " FROM (" + selectList(inner) + " FROM " + p.from(r.Input) + ")"
	switch {
	case len(keys) == 0 && r.Sets == nil:
		return sql
	case len(keys) == 0:
		// Unlike no grouping at all, a grouping set gives no row for no input.
		keys = []string{"true"}
	}
	sql += " GROUP BY " + list(keys)
	if r.Sets == nil {
		return sql
	}
	sets := make([]string, len(r.Sets))
	for i, set := range r.Sets {
		members := make([]string, len(set))
		for j, position := range set {
			members[j] = keys[position]
		}
		sets[i] = "(" + list(members) + ")"
	}
	return sql + " GROUPING SETS (" + list(sets) + ")"
}

var joinKinds = map[plan.JoinKind]string{
	plan.InnerJoin: "INNER", plan.LeftJoin: "LEFT", plan.RightJoin: "RIGHT", plan.FullJoin: "FULL",
	plan.SemiJoin: "LEFT SEMI", plan.AntiJoin: "LEFT ANTI",
}

func (p *printer) join(r *plan.Join) string {
	sql := "SELECT * FROM " + p.from(r.Left) + " " + joinKinds[r.Kind] + " JOIN "
	if r.Lateral {
		sql += "LATERAL "
	}
	sql += p.from(r.Right)
	if r.Condition == nil {
		return sql + " ON true"
	}
	return sql + " ON " + p.expr(r.Condition)
}

func (p *printer) setOp(r *plan.SetOp) string {
	operator := [...]string{plan.Union: " UNION ", plan.Intersect: " INTERSECT ", plan.Except: " EXCEPT "}[r.Kind]
	if r.All {
		operator += "ALL "
	}
	inputs := make([]string, len(r.Inputs))
	for i, input := range r.Inputs {
		inputs[i] = p.exactly(input)
	}
	return p.renamed("("+strings.Join(inputs, operator)+")", r.Columns)
}

func (p *printer) distinct(r *plan.Distinct) string {
	if r.On == nil {
		columns := slices.Compact(slices.Sorted(slices.Values(names(r.Output()))))
		return "SELECT DISTINCT * FROM (" + selectList(columns) + " FROM " + p.from(r.Input) + ")"
	}
	return fmt.Sprintf("SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY %s ORDER BY true) AS %s FROM %s) WHERE %[2]s = 1",
		list(append(names(r.On), "true")), p.fresh("place"), p.from(r.Input))
}

func (p *printer) limit(r *plan.Limit) string {
	sql := "SELECT * FROM " + p.from(r.Input)
	if r.Count != plan.NoLimit {
		sql += " LIMIT " + strconv.FormatInt(r.Count, 10)
	}
	if r.Offset > 0 {
		sql += " OFFSET " + strconv.FormatInt(r.Offset, 10)
	}
	return sql
}

func (p *printer) recursive(r *plan.Recursive) string {
	outer, table := p.recursion, p.fresh("recursion")
	anchor := p.exactly(r.Anchor)
	p.recursion = table
	step := p.exactly(r.Step)
	p.recursion = outer
	return fmt.Sprintf("WITH RECURSIVE %s MAX RECURSION LEVEL %d AS (%s UNION ALL %s) %s", table, r.MaxLevel, anchor, step, p.renamed(table, r.Columns))
}
