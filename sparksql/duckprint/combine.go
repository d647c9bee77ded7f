package duckprint

import (
	"fmt"
	"strconv"
	"strings"

	"tarn/sparksql/functions/fn"
	"tarn/sparksql/plan"
)

var joinWords = map[plan.JoinKind]string{
	plan.InnerJoin: " JOIN ", plan.LeftJoin: " LEFT JOIN ", plan.RightJoin: " RIGHT JOIN ", plan.FullJoin: " FULL JOIN ",
	plan.SemiJoin: " SEMI JOIN ", plan.AntiJoin: " ANTI JOIN ",
}

func (p *printer) join(node *plan.Join, known facts) *block {
	leftFacts, rightFacts := p.joinFacts(node, known)
	left := p.relation(node.Left, leftFacts)
	left.dropOrder()
	if !left.isTable() {
		left = p.wrap(left)
	}
	p.open = append(p.open, left)
	right := p.relation(node.Right, rightFacts)
	p.open = p.open[:len(p.open)-1]
	right.dropOrder()
	if !right.isTable() || right.joined || node.Lateral {
		right = p.wrap(right)
	}
	if node.Lateral {
		right.from = "LATERAL " + right.from
	}
	switch {
	case node.Condition != nil:
		left.from += joinWords[node.Kind] + right.from + " ON " + conditionText(p.conjuncts(nil, node.Condition, left, right))
	case node.Kind == plan.InnerJoin:
		left.from += " CROSS JOIN " + right.from
	default:
		left.from += joinWords[node.Kind] + right.from + " ON true"
	}
	if node.Kind != plan.SemiJoin && node.Kind != plan.AntiJoin {
		for _, id := range right.ids {
			left.set(id, right.columns[id])
		}
	}
	left.joined, left.order = true, nil
	return left
}

// dropOrder forgets an order that no limit depends on.
func (b *block) dropOrder() {
	if b.limit == "" {
		b.order = nil
	}
}

var setWords = map[plan.SetKind]string{plan.Union: " UNION ", plan.Intersect: " INTERSECT ", plan.Except: " EXCEPT "}

func (p *printer) setOp(node *plan.SetOp, known facts) *block {
	operator := setWords[node.Kind]
	if node.All {
		operator += "ALL "
	}
	if node.Kind != plan.Union {
		known = nil
	}
	parts := make([]string, len(node.Inputs))
	for i, input := range node.Inputs {
		parts[i] = "(" + p.query(input, known.renamed(node.Columns, input.Output()), node.Kind == plan.Union && node.All) + ")"
	}
	return p.tableOf("("+strings.Join(parts, operator)+")", node.Columns)
}

// recursive numbers the rounds in a last column, so that a query that would not end fails as it does in Spark.
func (p *printer) recursive(node *plan.Recursive) *block {
	name := p.fresh("r")
	anchor := p.query(node.Anchor, nil, false)
	outer := p.recursion
	p.recursion = name
	step := p.query(node.Step, nil, false)
	p.recursion = outer
	columns := make([]string, len(node.Columns))
	for i := range columns {
		columns[i] = "c" + strconv.Itoa(i)
	}
	tooDeep := fn.Raise("RECURSION_LEVEL_LIMIT_EXCEEDED",
		fmt.Sprintf("The recursion has not ended after %d levels. MAX RECURSION LEVEL raises the limit.", node.MaxLevel))
	sql := fmt.Sprintf("(WITH RECURSIVE %[1]s(%[2]s, level) AS (SELECT *, 1 FROM (%[3]s) UNION ALL "+
		"SELECT step.*, CASE WHEN last.level < %[5]d THEN last.level + 1 ELSE %[6]s END "+
		"FROM (%[4]s) AS step, (SELECT max(level) AS level FROM %[1]s) AS last) SELECT %[2]s FROM %[1]s)",
		name, strings.Join(columns, ", "), anchor, step, node.MaxLevel, tooDeep)
	return p.tableOf(sql, node.Columns)
}
