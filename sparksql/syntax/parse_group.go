package syntax

import (
	"slices"
	"strings"
)

// grouping gathers a GROUP BY. A set is a list of indexes into exprs, which holds each expression once.
type grouping struct {
	*parser
	start   int
	exprs   []Expr
	indexes map[string]int
}

func (p *parser) groupBy(aggregate *Aggregate) {
	if after := p.peek(1); p.at("ALL") && (after.kind != tokenSymbol || afterQuery[after.key]) {
		p.next()
		aggregate.All = true
		return
	}
	g := &grouping{parser: p, start: p.pos, indexes: map[string]int{}}
	analytic := false
	var plain [][]int
	sets := [][]int{{}}
	commaList(p, func() bool {
		if g.atAnalytic() {
			analytic = true
			sets = g.product(sets, g.analytic())
		} else {
			plain = append(plain, []int{g.key()})
			sets = g.product(sets, plain[len(plain)-1:])
		}
		return true
	})
	switch {
	case analytic:
		aggregate.Sets = sets
	case p.accept("WITH", "ROLLUP"):
		aggregate.Sets = g.rollup(plain)
	case p.accept("WITH", "CUBE"):
		aggregate.Sets = g.cube(plain)
	case p.at("GROUPING", "SETS"):
		aggregate.Sets = g.analytic()
	}
	aggregate.GroupBy = g.exprs
}

func (g *grouping) key() int {
	start := g.pos
	e := g.expression()
	var spelling strings.Builder
	for _, t := range g.tokens[start:g.pos] {
		if t.isName() {
			spelling.WriteString(QuoteIdentifier(strings.ToLower(t.text)))
		} else {
			spelling.WriteString(g.input.text[t.start:t.end])
		}
		spelling.WriteByte(' ')
	}
	index, seen := g.indexes[spelling.String()]
	if !seen {
		index = len(g.exprs)
		g.indexes[spelling.String()] = index
		g.exprs = append(g.exprs, e)
	}
	return index
}

func (g *grouping) atAnalytic() bool {
	return g.at("ROLLUP", "(") || g.at("CUBE", "(") || g.at("GROUPING", "SETS")
}

func (g *grouping) analytic() [][]int {
	switch {
	case g.accept("ROLLUP"):
		return g.rollup(parenList(g.parser, g.set))
	case g.accept("CUBE"):
		return g.cube(parenList(g.parser, g.set))
	}
	g.expect("GROUPING", "SETS")
	total := 0
	return slices.Concat(parenList(g.parser, func() [][]int {
		var sets [][]int
		if g.atAnalytic() {
			sets = g.analytic()
		} else {
			sets = [][]int{g.set()}
		}
		total += len(sets)
		g.limit(total)
		return sets
	})...)
}

// set parses `a`, `()` or `(a, b)`. In `(a + b) * 2` the parentheses belong to the expression.
func (g *grouping) set() []int {
	after := g.tokenAt(g.peek(0).closer + 1).key
	switch {
	case g.accept("(", ")"):
		return []int{}
	case g.at("(") && (after == "," || after == ")"):
		return union(nil, parenList(g.parser, g.key))
	default:
		return []int{g.key()}
	}
}

func (g *grouping) rollup(parts [][]int) [][]int {
	g.limit(len(parts) + 1)
	sets := [][]int{{}}
	for i, part := range parts {
		sets = append(sets, union(sets[i], part))
	}
	slices.Reverse(sets)
	return sets
}

func (g *grouping) cube(parts [][]int) [][]int {
	sets := [][]int{{}}
	for _, part := range parts {
		sets = g.product(sets, [][]int{part, {}})
	}
	return sets
}

func (g *grouping) product(left, right [][]int) [][]int {
	g.limit(len(left) * len(right))
	if len(g.exprs) > MaxHeight {
		g.fail(g.start, conditionLimit, "GROUP BY has more than the limit of %d expressions.", MaxHeight)
	}
	var sets [][]int
	for _, a := range left {
		for _, b := range right {
			sets = append(sets, union(a, b))
		}
	}
	return sets
}

func (g *grouping) limit(sets int) {
	const mostAnalyticKeys = 64
	if sets > MaxGroupingSets {
		g.fail(g.start, conditionLimit, "GROUP BY expands to more than the limit of %d grouping sets.", MaxGroupingSets)
	}
	if sets > 1 && len(g.exprs) > mostAnalyticKeys {
		g.fail(g.start, "GROUPING_SIZE_LIMIT_EXCEEDED", "Grouping sets can have at most %d expressions.", mostAnalyticKeys)
	}
}

func union(a, b []int) []int {
	set := append([]int{}, a...)
	for _, index := range b {
		if !slices.Contains(set, index) {
			set = append(set, index)
		}
	}
	return set
}
