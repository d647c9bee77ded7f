package syntax

import (
	"strings"

	"tarn/sparksql/types"
)

// The levels of binary operators below the predicates, loosest first.
const (
	levelComparison = iota + 1
	levelBitOr
	levelBitXor
	levelBitAnd
	levelShift
	levelSum
	levelProduct
)

type binaryOperator struct {
	level    int
	function string
}

var binaryOperators = map[string]binaryOperator{
	"=": {levelComparison, "="}, "==": {levelComparison, "="}, "<=>": {levelComparison, "<=>"},
	"<>": {levelComparison, "!="}, "!=": {levelComparison, "!="},
	"<": {levelComparison, "<"}, "<=": {levelComparison, "<="}, "!>": {levelComparison, "<="},
	">": {levelComparison, ">"}, ">=": {levelComparison, ">="}, "!<": {levelComparison, ">="},
	"|": {levelBitOr, "|"}, "^": {levelBitXor, "^"}, "&": {levelBitAnd, "&"},
	"<<": {levelShift, "<<"}, ">>": {levelShift, ">>"}, ">>>": {levelShift, ">>>"},
	"+": {levelSum, "+"}, "-": {levelSum, "-"}, "||": {levelSum, "concat"},
	"*": {levelProduct, "*"}, "/": {levelProduct, "/"}, "%": {levelProduct, "%"}, "DIV": {levelProduct, "div"},
}

var prefixOperators = map[string]string{"-": "negative", "+": "positive", "~": "~"}

func (p *parser) operator(start int, function string, args ...Expr) *Call {
	return &Call{Span: p.span(start), Name: Name{function}, Args: args, Operator: true}
}

func (p *parser) expression() Expr {
	return nested(p, func() Expr {
		e := p.logical("OR", func() Expr { return p.logical("AND", p.negation) })
		p.grow()
		return e
	})
}

// namedExpression is an item of a select list.
func (p *parser) namedExpression() Expr {
	start := p.pos
	e := p.expression()
	var names []string
	if p.accept("AS", "(") {
		names = commaList(p, p.identifier)
		p.expect(")")
	} else if name, found := p.alias(); found {
		names = []string{name}
	}
	if names == nil {
		return e
	}
	return &Named{Span: p.span(start), Expr: e, Names: names}
}

// logical builds a balanced tree, as Spark does, so that a long list of conditions stays shallow.
func (p *parser) logical(word string, operand func() Expr) Expr {
	first := subtree(p, operand)
	if !p.at(word) {
		return first
	}
	operands := []Expr{first}
	for p.accept(word) {
		operands = append(operands, subtree(p, operand))
	}
	return balance(strings.ToLower(word), operands)
}

func balance(function string, operands []Expr) Expr {
	if len(operands) == 1 {
		return operands[0]
	}
	middle := (len(operands) + 1) / 2
	left, right := balance(function, operands[:middle]), balance(function, operands[middle:])
	span := Span{left.Range().Through(right.Range())}
	return &Call{Span: span, Name: Name{function}, Args: []Expr{left, right}, Operator: true}
}

func (p *parser) negation() Expr {
	start := p.pos
	if p.accept("NOT") || p.accept("!") {
		return p.operator(start, "not", nested(p, p.negation))
	}
	return p.predicate(start, p.value())
}

func (p *parser) predicate(start int, subject Expr) Expr {
	if p.accept("IS") {
		return p.isPredicate(start, subject)
	}
	negated := p.at("NOT", "BETWEEN") || p.at("NOT", "IN") || p.at("NOT", "LIKE") || p.at("NOT", "ILIKE") ||
		p.at("NOT", "RLIKE") || p.at("NOT", "REGEXP")
	if negated {
		p.next()
	}
	var test Expr
	switch word := p.acceptAny("BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP"); word {
	case "":
		return subject
	case "BETWEEN":
		low := p.value()
		p.expect("AND")
		test = p.operator(start, "between", subject, low, p.value())
	case "IN":
		test = p.inPredicate(start, subject)
	case "RLIKE", "REGEXP":
		test = p.operator(start, "rlike", subject, p.value())
	default:
		if p.at("ANY", "(") || p.at("SOME", "(") || p.at("ALL", "(") {
			return p.likeMany(start, strings.ToLower(word), subject, negated)
		}
		test = p.like(start, strings.ToLower(word), subject)
	}
	return p.negateIf(start, negated, test)
}

func (p *parser) negateIf(start int, negated bool, test Expr) Expr {
	if negated {
		return p.operator(start, "not", test)
	}
	return test
}

func (p *parser) isPredicate(start int, subject Expr) Expr {
	negated := p.accept("NOT")
	word := p.expectAny("NULL", "TRUE", "FALSE", "UNKNOWN", "DISTINCT")
	switch word {
	case "DISTINCT":
		p.expect("FROM")
		return p.negateIf(start, !negated, p.operator(start, "<=>", subject, p.value()))
	case "TRUE", "FALSE":
		truth := &Literal{Span: p.span(p.pos - 1), Type: types.Boolean, Value: word == "TRUE"}
		return p.negateIf(start, negated, p.operator(start, "<=>", subject, truth))
	}
	if negated {
		return p.operator(start, "isnotnull", subject)
	}
	return p.operator(start, "isnull", subject)
}

func (p *parser) inPredicate(start int, subject Expr) Expr {
	if !p.at("(") || !p.queryAt(p.pos+1) {
		return p.operator(start, "in", append([]Expr{subject}, parenList(p, p.expression)...)...)
	}
	values := []Expr{subject}
	if row, ok := subject.(*Call); ok && row.Row {
		values = row.Args
	}
	query := parenthesized(p, p.query)
	return &InSubquery{Span: p.span(start), Values: values, Query: query}
}

func (p *parser) like(start int, function string, subject Expr) Expr {
	args := []Expr{subject, p.value()}
	if p.at("ESCAPE") && p.peek(1).kind == tokenString {
		p.next()
		at := p.pos
		escape := p.stringValue()
		if len([]rune(escape)) != 1 {
			p.fail(at, "INVALID_ESC", "The escape %s must be one character.", QuoteString(escape))
		}
		args = append(args, p.text(at, escape))
	}
	return p.operator(start, function, args...)
}

// likeMany negates each pattern, as Spark does: NOT LIKE ANY is true when some pattern does not match.
func (p *parser) likeMany(start int, function string, subject Expr, negated bool) Expr {
	joiner := "or"
	if p.next().key == "ALL" {
		joiner = "and"
	}
	if p.lastLikeMany > start {
		// The subject is copied for each pattern, so nesting would grow the tree exponentially.
		p.unsupported(start, "LIKE ANY or LIKE ALL inside the subject of another")
	}
	p.lastLikeMany = p.pos
	tests := parenList(p, p.expression)
	for i, pattern := range tests {
		tests[i] = p.negateIf(start, negated, p.operator(start, function, subject, pattern))
	}
	return balance(joiner, tests)
}

// value is an expression without predicates or logic.
func (p *parser) value() Expr { return p.binary(levelComparison) }

func (p *parser) binary(loosest int) Expr {
	return subtree(p, func() Expr {
		start := p.pos
		left := p.unary()
		for {
			op, width := p.peekOperator()
			if op.level < loosest {
				return left
			}
			p.pos += width
			right := p.binary(op.level + 1)
			if op.function == "!=" {
				left = p.operator(start, "not", p.operator(start, "=", left, right))
			} else {
				left = p.operator(start, op.function, left, right)
			}
			p.grow()
		}
	})
}

// peekOperator returns the zero operator when none is next.
func (p *parser) peekOperator() (op binaryOperator, width int) {
	width = 1
	key := p.peek(0).key
	if key == ">" {
		for width < 3 && p.peek(width).key == ">" && p.peek(width).start == p.peek(width-1).end {
			width++
		}
		key = ">>>"[:width]
	}
	return binaryOperators[key], width
}

func (p *parser) unary() Expr {
	start := p.pos
	function, isPrefix := prefixOperators[p.peek(0).key]
	if !isPrefix || p.at("-") && p.peek(1).kind == tokenNumber {
		return p.suffixes(start, p.primary())
	}
	p.next()
	return p.operator(start, function, nested(p, p.unary))
}

func (p *parser) suffixes(start int, e Expr) Expr {
	for {
		switch {
		case p.accept("["):
			index := p.expression()
			p.expect("]")
			e = &Index{Span: p.span(start), Expr: e, Index: index}
		case p.accept("."):
			name := p.identifier()
			e = &Field{Span: p.span(start), Expr: e, Name: name}
		case p.at("::") || p.at("?::"):
			try := p.next().key == "?::"
			target := p.dataType()
			e = &Cast{Span: p.span(start), Expr: e, Type: target, Try: try}
		case p.at(":"):
			steps := p.pathSteps()
			e = &JSONPath{Span: p.span(start), Expr: e, Steps: steps}
		case p.at("COLLATE") && p.peek(1).isName() && p.peek(1).key != "FROM":
			p.next()
			collation := p.name().Last()
			e = p.operator(start, "collate", e, p.text(p.pos-1, collation))
		default:
			return e
		}
		p.grow()
	}
}

func (p *parser) pathSteps() []PathStep {
	var steps []PathStep
	for {
		if (p.accept(":") || p.accept(".")) && !p.at("[") {
			steps = append(steps, PathStep{Kind: StepField, Field: p.identifier()})
			continue
		}
		if !p.accept("[") {
			return steps
		}
		switch {
		case p.accept("*"):
			steps = append(steps, PathStep{Kind: StepAll})
		case p.atString():
			steps = append(steps, PathStep{Kind: StepExactField, Field: p.stringValue()})
		case p.at("-"):
			p.unexpected("an index that is not negative")
		default:
			steps = append(steps, PathStep{Kind: StepIndex, Index: int(p.integer())})
		}
		p.expect("]")
	}
}
