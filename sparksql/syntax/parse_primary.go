package syntax

import "tarn/sparksql/types"

func (p *parser) primary() Expr {
	start := p.pos
	t := p.peek(0)
	switch {
	case t.kind == tokenNumber || t.key == "-":
		return p.number()
	case t.kind == tokenString:
		return p.text(start, p.stringValue())
	case t.key == "(":
		return p.bracketed()
	case t.key == "*":
		return p.star(start, nil)
	case t.key == ":" || t.key == "?":
		return p.parameter()
	case !t.isName() || rarelyColumn[t.key] && p.startsExpression(1):
		p.unexpected("an expression")
	case p.peek(1).key == "->":
		return p.lambda(start, []string{p.identifier()})
	}
	if e := p.keywordExpression(); e != nil {
		return e
	}
	name := p.name()
	switch {
	case p.at("("):
		return p.call(start, name)
	case p.accept("."):
		return p.star(start, name)
	default:
		return &Column{Span: p.span(start), Name: name}
	}
}

// startsExpression reports whether the token so far ahead opens an expression rather than continues one.
func (p *parser) startsExpression(ahead int) bool {
	t := p.peek(ahead)
	switch t.kind {
	case tokenEnd:
		return false
	case tokenSymbol:
		return t.key == "(" && !p.at("AND") && !p.at("OR") || t.key == ":" || t.key == "?" || t.key == "~" || t.key == "!"
	default:
		return !afterName[t.key]
	}
}

// keywordExpression parses what a keyword opens, or returns nil when the word is a name.
func (p *parser) keywordExpression() Expr {
	start := p.pos
	word, after := p.peek(0).key, p.peek(1)
	switch {
	case after.key == ".":
		return nil
	case word == "NULL":
		p.next()
		return &Literal{Span: p.span(start), Type: types.Null}
	case word == "TRUE" || word == "FALSE":
		p.next()
		return &Literal{Span: p.span(start), Type: types.Boolean, Value: word == "TRUE"}
	case word == "CASE" && (p.startsExpression(1) || prefixOperators[after.key] != ""):
		return p.caseExpression()
	case word == "INTERVAL" && p.atInterval():
		return p.interval()
	case after.kind == tokenString && word != "":
		return p.typedLiteral()
	case (word == "CAST" || word == "TRY_CAST") && after.key == "(":
		p.pos += 2
		operand := p.expression()
		p.expect("AS")
		target := p.dataType()
		p.expect(")")
		return &Cast{Span: p.span(start), Expr: operand, Type: target, Try: word == "TRY_CAST"}
	case word == "EXISTS" && after.key == "(" && p.queryAt(p.pos+2):
		p.next()
		query := parenthesized(p, p.query)
		return &Exists{Span: p.span(start), Query: query}
	default:
		return nil
	}
}

func (p *parser) bracketed() Expr {
	start := p.pos
	if p.tokenAt(p.peek(0).closer+1).key == "->" {
		return p.lambda(start, p.identifiers())
	}
	if p.queryAt(p.pos + 1) {
		query := parenthesized(p, p.query)
		return &Subquery{Span: p.span(start), Query: query}
	}
	if p.countInside(",") == 0 {
		return parenthesized(p, p.expression)
	}
	items := parenList(p, p.namedExpression)
	if _, named := items[0].(*Named); len(items) == 1 && !named {
		// The commas belonged to a type, as in (m::MAP<INT, INT>).
		return items[0]
	}
	row := p.operator(start, "struct", items...)
	row.Row = true
	return row
}

func (p *parser) lambda(start int, params []string) Expr {
	p.expect("->")
	body := p.expression()
	return &Lambda{Span: p.span(start), Params: params, Body: body}
}

func (p *parser) star(start int, qualifier Name) Expr {
	p.expect("*")
	var except []Name
	if p.at("EXCEPT", "(") && !p.queryAt(p.pos+2) {
		p.next()
		except = parenList(p, p.name)
	}
	return &Star{Span: p.span(start), Qualifier: qualifier, Except: except}
}

func (p *parser) caseExpression() Expr {
	start := p.pos
	p.expect("CASE")
	e := &Case{}
	if !p.at("WHEN") {
		e.Operand = p.expression()
	}
	for len(e.Whens) == 0 || p.at("WHEN") {
		p.expect("WHEN")
		condition := p.expression()
		p.expect("THEN")
		e.Whens = append(e.Whens, When{Condition: condition, Result: p.expression()})
	}
	if p.accept("ELSE") {
		e.Else = p.expression()
	}
	p.expect("END")
	e.Span = p.span(start)
	return e
}
