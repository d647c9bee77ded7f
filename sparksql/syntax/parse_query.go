package syntax

import "strings"

var afterQuery = wordSet(`) ; |> UNION EXCEPT MINUS INTERSECT ORDER SORT CLUSTER DISTRIBUTE LIMIT OFFSET`)

// queryAt tells a query from an expression or a join, such as ((SELECT 1) UNION ...) from ((SELECT 1) + 1).
func (p *parser) queryAt(i int) bool {
	t, after := p.tokenAt(i), p.tokenAt(i+1)
	switch t.key {
	case "SELECT":
		return true
	case "WITH", "FROM", "TABLE", "VALUES":
		return after.kind != tokenEnd && !afterName[after.key] &&
			(after.kind != tokenSymbol || after.key == "(" || t.key == "VALUES" && after.key == "-")
	case "(":
		following := p.tokenAt(t.closer + 1)
		return (afterQuery[following.key] || following.kind == tokenEnd) && p.queryAt(i+1)
	default:
		return false
	}
}

func (p *parser) query() Relation {
	return nested(p, func() Relation {
		start, outer := p.pos, p.statementTables
		p.statementTables = nil
		with := p.commonTables()
		query := p.under(start, with, p.queryBody())
		p.statementTables = outer
		return p.under(start, outer, query)
	})
}

// under puts a relation below the common table expressions, if there are any.
func (p *parser) under(start int, with *With, body Relation) Relation {
	if with == nil {
		return body
	}
	return &With{Span: p.span(start), Recursive: with.Recursive, Tables: with.Tables, Body: body}
}

func (p *parser) commonTables() *With {
	if !p.accept("WITH") {
		return nil
	}
	with := &With{Recursive: p.peek(1).key != "AS" && p.accept("RECURSIVE")}
	seen := map[string]bool{}
	with.Tables = commaList(p, func() *CommonTable {
		start := p.pos
		table := &CommonTable{Name: p.identifier()}
		if seen[strings.ToLower(table.Name)] {
			p.fail(start, "DUPLICATED_CTE_NAMES", "WITH defines %s twice.", QuoteIdentifier(table.Name))
		}
		seen[strings.ToLower(table.Name)] = true
		if p.at("(") && !p.queryAt(p.pos+1) {
			table.Columns = p.identifiers()
		}
		if p.accept("MAX", "RECURSION", "LEVEL") {
			table.MaxRecursion = int(p.integer())
		}
		p.accept("AS")
		table.Query = parenthesized(p, p.query)
		table.Span = p.span(start)
		return table
	})
	return with
}

func (p *parser) queryBody() Relation {
	start := p.pos
	outer, firstWindow := p.windows, len(p.openWindows)
	p.windows = nil
	body := p.organize(start, p.unions(start, p.queryPrimary()), firstWindow)
	for p.accept("|>") {
		body = p.pipe(start, body)
		p.grow()
	}
	p.requireWindowsDefined(firstWindow)
	p.windows = outer
	p.grow()
	return body
}

// unions continues a query with its set operations, of which INTERSECT binds tightest.
func (p *parser) unions(start int, first Relation) Relation {
	left := p.intersections(start, first)
	for p.at("UNION") || p.at("EXCEPT") || p.at("MINUS") {
		left = p.setOperation(start, left, func() Relation {
			right := p.pos
			return p.intersections(right, p.queryPrimary())
		})
	}
	return left
}

func (p *parser) intersections(start int, left Relation) Relation {
	for p.at("INTERSECT") {
		left = p.setOperation(start, left, p.queryPrimary)
	}
	return left
}

var setKinds = map[string]SetKind{"UNION": Union, "INTERSECT": Intersect, "EXCEPT": Except, "MINUS": Except}

func (p *parser) setOperation(start int, left Relation, operand func() Relation) Relation {
	operation := &SetOperation{Kind: setKinds[p.next().key], Left: left}
	operation.All = p.acceptAny("ALL", "DISTINCT") == "ALL"
	operation.Right = subtree(p, operand)
	operation.Span = p.span(start)
	p.grow()
	return operation
}

func (p *parser) queryPrimary() Relation {
	start := p.pos
	switch {
	case p.at("SELECT"):
		return p.selectBlock(nil)
	case p.at("("):
		return parenthesized(p, p.query)
	case p.at("VALUES"):
		return p.aliased(start, p.values(), false)
	case p.accept("TABLE"):
		return p.tableNamed()
	case p.accept("FROM"):
		from := p.from()
		if p.at("SELECT") {
			return p.selectBlock(from)
		}
		return from
	}
	p.unexpected("a query")
	return nil
}

// selectBlock parses SELECT and its clauses. The input is given when FROM came first.
func (p *parser) selectBlock(input Relation) Relation {
	start := p.pos
	firstWindow := len(p.openWindows)
	distinct, items := p.selectList()
	switch {
	case input != nil:
	case p.accept("FROM"):
		input = p.from()
	default:
		input = &OneRow{Span: p.span(start)}
	}
	input = p.where(p.lateralViews(input))
	block := p.grouped(start, input, items)
	p.windowClause(firstWindow)
	if clause := p.pos; p.accept("QUALIFY") {
		condition := p.expression()
		block = &Qualify{Span: p.span(clause), Input: block, Condition: condition}
		p.fillWindows(firstWindow)
	}
	if distinct {
		return &Distinct{Span: p.span(start), Input: block}
	}
	return block
}

func (p *parser) selectList() (distinct bool, items []Expr) {
	p.expect("SELECT")
	if p.at("TRANSFORM", "(") && p.tokenAt(p.peek(1).closer+1).key == "USING" {
		p.unsupported(p.pos, "SELECT TRANSFORM, which runs a script")
	}
	distinct = p.distinct()
	return distinct, commaList(p, func() Expr {
		if p.tokenAt(p.pos-1).key == "," && p.at("FROM") && p.startsExpression(1) {
			p.fail(p.pos-1, "TRAILING_COMMA_IN_SELECT", "The select list ends in a comma.")
		}
		return p.namedExpression()
	})
}

func (p *parser) where(input Relation) Relation {
	start := p.pos
	if !p.accept("WHERE") {
		return input
	}
	condition := p.expression()
	return &Filter{Span: p.span(start), Input: input, Condition: condition}
}

func (p *parser) grouped(start int, input Relation, items []Expr) Relation {
	aggregate := &Aggregate{Input: input, Items: items, Ordinals: true}
	if p.accept("GROUP", "BY") {
		p.groupBy(aggregate)
	} else if !p.at("HAVING") {
		return &Project{Span: p.span(start), Input: input, Items: items}
	}
	aggregate.Span = p.span(start)
	clause := p.pos
	if !p.accept("HAVING") {
		return aggregate
	}
	condition := p.expression()
	return &Having{Span: p.span(clause), Input: aggregate, Condition: condition}
}

// organize parses the clauses that order and cut a query's result.
func (p *parser) organize(start int, input Relation, firstWindow int) Relation {
	clause := p.pos
	if p.accept("DISTRIBUTE", "BY") {
		commaList(p, p.expression)
	}
	if p.accept("ORDER", "BY") || p.accept("SORT", "BY") || p.accept("CLUSTER", "BY") {
		sort := &Sort{Input: input, All: p.at("ALL"), Keys: commaList(p, p.sortKey)}
		column, isColumn := sort.Keys[0].Expr.(*Column)
		sort.All = sort.All && len(sort.Keys) == 1 && isColumn && len(column.Name) == 1
		sort.Span = p.span(clause)
		input = sort
	}
	p.windowClause(firstWindow)
	limit := &Limit{Input: input}
	if p.accept("LIMIT") && !p.accept("ALL") {
		limit.Count = p.expression()
	}
	if p.accept("OFFSET") {
		limit.Offset = p.expression()
	}
	if limit.Count == nil && limit.Offset == nil {
		return input
	}
	limit.Span = p.span(start)
	return limit
}

func (p *parser) values() *Values {
	start := p.pos
	p.expect("VALUES")
	rows := commaList(p, func() []Expr {
		row := p.expression()
		if call, ok := row.(*Call); ok && len(call.Name) == 1 && strings.EqualFold(call.Name[0], "struct") {
			return call.Args
		}
		return []Expr{row}
	})
	for _, row := range rows {
		for i, cell := range row {
			if named, ok := cell.(*Named); ok {
				row[i] = named.Expr
			}
		}
	}
	return &Values{Span: p.span(start), Rows: rows}
}
