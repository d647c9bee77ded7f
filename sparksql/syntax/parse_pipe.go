package syntax

import (
	"slices"

	"tarn/sparksql/diag"
)

// pipe parses the operator after `|>`.
func (p *parser) pipe(queryStart int, input Relation) Relation {
	start := p.pos
	firstWindow := len(p.openWindows)
	switch {
	case p.at("SELECT"):
		distinct, items := p.selectList()
		p.windowClause(firstWindow)
		project := &Project{Span: p.span(start), Input: input, Items: items, Piped: true}
		if distinct {
			return &Distinct{Span: project.Span, Input: project}
		}
		return project
	case p.accept("EXTEND"):
		for _, item := range commaList(p, p.namedExpression) {
			input = &Project{Span: p.span(start), Input: input, Items: []Expr{&Star{Span: p.span(start)}, item}}
			p.grow()
		}
		return input
	case p.accept("SET"):
		return p.pipeSet(input)
	case p.accept("DROP"):
		except := commaList(p, p.name)
		return &Project{Span: p.span(start), Input: input, Items: []Expr{&Star{Span: p.span(start), Except: except}}}
	case p.at("AS"):
		return p.aliased(start, input, true)
	case p.at("WHERE"):
		return p.where(input)
	case p.at("TABLESAMPLE"):
		return p.sample(input)
	case p.accept("AGGREGATE"):
		return p.pipeAggregate(start, input)
	case p.at("UNION") || p.at("INTERSECT") || p.at("EXCEPT") || p.at("MINUS"):
		return p.setOperation(queryStart, input, p.queryPrimary)
	}
	if extended := p.extension(start, input); extended != nil {
		return extended
	}
	organized := p.organize(start, input, firstWindow)
	if p.pos == start {
		p.unexpected("a pipe operator")
	}
	return organized
}

func (p *parser) pipeSet(input Relation) Relation {
	for _, assignment := range commaList(p, p.assignment) {
		if len(assignment.Column) > 1 {
			refuse(diag.Errorf(assignment.At, conditionSyntax, "The pipe operator SET takes a column's plain name."))
		}
		item := &Named{Span: assignment.Span, Expr: assignment.Value, Names: assignment.Column}
		input = &WithColumns{Span: assignment.Span, Input: input, Items: []*Named{item}, MustExist: true}
		p.grow()
	}
	return input
}

// pipeAggregate gives the grouping expressions, then the aggregates.
func (p *parser) pipeAggregate(start int, input Relation) Relation {
	var keys, aggregates []Expr
	if !p.at("GROUP", "BY") {
		aggregates = commaList(p, p.namedExpression)
	}
	if p.accept("GROUP", "BY") {
		keys = commaList(p, p.namedExpression)
	}
	aggregate := &Aggregate{Span: p.span(start), Input: input, Items: slices.Concat(keys, aggregates)}
	for _, key := range keys {
		switch written := key.(type) {
		case *Named:
			key = written.Expr
		case *Literal:
			if written.Type.IsIntegral() {
				refuse(diag.Unsupported(written.At, "an ordinal in the GROUP BY of the pipe operator AGGREGATE"))
			}
		}
		aggregate.GroupBy = append(aggregate.GroupBy, key)
	}
	return aggregate
}
