package syntax

func (p *parser) columnExpr() Expr { return p.column() }

func (p *parser) pivot(input Relation) Relation {
	start := p.pos
	p.expect("PIVOT", "(")
	pivot := &Pivot{Input: input, Aggregates: commaList(p, p.namedExpression)}
	p.expect("FOR")
	pivot.Columns = oneOrList(p, p.columnExpr)
	p.expect("IN")
	pivot.Values = parenList(p, p.namedExpression)
	p.expect(")")
	pivot.Span = p.span(start)
	return pivot
}

func (p *parser) unpivot(input Relation) Relation {
	start := p.pos
	p.expect("UNPIVOT")
	unpivot := &Unpivot{Input: input, IncludeNulls: p.accept("INCLUDE", "NULLS")}
	if !unpivot.IncludeNulls {
		p.accept("EXCLUDE", "NULLS")
	}
	p.expect("(")
	unpivot.ValueColumns = oneOrList(p, p.identifier)
	p.expect("FOR")
	unpivot.NameColumn = p.identifier()
	p.expect("IN")
	unpivot.Groups = parenList(p, func() UnpivotGroup {
		group := UnpivotGroup{Columns: oneOrList(p, p.columnExpr)}
		group.Label, _ = p.alias()
		return group
	})
	p.expect(")")
	unpivot.Span = p.span(start)
	return unpivot
}
