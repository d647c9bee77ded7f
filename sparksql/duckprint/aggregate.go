package duckprint

import (
	"slices"
	"strconv"
	"strings"

	"tarn/sparksql/functions"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

// orderSensitive are the aggregates whose result shows the order of their rows.
var orderSensitive = []string{"first", "first_value", "last", "last_value", "any_value", "collect_list", "array_agg", "listagg", "string_agg"}

func seesOrder(item plan.Assignment) bool {
	call, ok := item.Expr.(*plan.Call)
	return ok && slices.Contains(orderSensitive, call.Name) && !call.Distinct && call.OrderBy == nil && !plan.HasSubquery(call)
}

// inOrder prints an aggregate over a sorted block. A sort below would not do, as DuckDB groups in parallel.
func (p *printer) inOrder(call *plan.Call, b *block) string {
	p.open = append(p.open, b)
	sql := p.functions.CallInOrder(p.filteredArgs(call), orderText(b.order))
	p.open = p.open[:len(p.open)-1]
	return sql
}

func (p *printer) aggregate(node *plan.Aggregate) *block {
	b := p.relation(node.Input, nil)
	if !slices.ContainsFunc(node.Aggregates, seesOrder) {
		b.dropOrder()
	}
	exprs := plan.Exprs(node)
	b = p.ready(b, exprs...)
	keyExprs := exprs[:len(node.Keys)]
	if node.Sets != nil {
		// DuckDB takes keys with one name for one key, so each gets its own.
		keyExprs = make([]plan.Expr, len(node.Keys))
		for i, key := range node.Keys {
			own := key.Column.Fresh()
			b.set(own.ID, column{sql: p.exprOver(key.Expr, b)})
			keyExprs[i] = own
		}
	}
	b, keys := p.named(b, keyExprs...)
	aggregates := make([]string, len(node.Aggregates))
	for i, item := range node.Aggregates {
		if b.order != nil && seesOrder(item) {
			aggregates[i] = p.inOrder(item.Expr.(*plan.Call), b)
		} else {
			aggregates[i] = p.exprOver(item.Expr, b)
		}
	}
	b.clearColumns()
	b.order, b.sealed = nil, true
	for i, key := range node.Keys {
		b.set(key.Column.ID, column{sql: withoutNegativeZero(keys[i], key.Column.T)})
	}
	for i, item := range node.Aggregates {
		b.set(item.Column.ID, column{sql: aggregates[i]})
	}
	switch {
	case node.Sets != nil:
		groupBySets(b, node, keys)
	case len(keys) > 0:
		b.grouping = " GROUP BY " + strings.Join(keys, ", ")
	default:
		b.grouping = " GROUP BY ()"
	}
	return b
}

// withoutNegativeZero prints the key of a group, which in Spark is 0.0 for both zeros.
func withoutNegativeZero(sql string, t types.Type) string {
	if !t.IsFloating() {
		return sql
	}
	return "(" + sql + " + " + fn.As("0", t) + ")"
}

func groupBySets(b *block, node *plan.Aggregate, keys []string) {
	sets := make([]string, len(node.Sets))
	grouped := make([]bool, len(keys))
	for i, set := range node.Sets {
		var members []string
		for _, key := range set {
			members, grouped[key] = append(members, keys[key]), true
		}
		sets[i] = "(" + strings.Join(members, ", ") + ")"
	}
	// Over no rows, Spark gives none even for the empty set.
	b.grouping = " GROUP BY GROUPING SETS (" + strings.Join(sets, ", ") + ") HAVING count(*) > 0"
	bits := []string{"0"}
	for i, key := range node.Keys {
		bit := strconv.FormatInt(1<<(len(keys)-1-i), 10)
		if grouped[i] {
			bit = "GROUPING(" + keys[i] + ") * " + bit
		} else {
			b.set(key.Column.ID, column{sql: fn.As("NULL", key.Column.T)})
		}
		bits = append(bits, bit)
	}
	b.set(node.GroupingID.ID, column{sql: fn.As(strings.Join(bits, " + "), node.GroupingID.T)})
}

// filteredArgs makes an aggregate's arguments NULL in the rows that its FILTER leaves out. DuckDB would evaluate
// them there too, which fails for sum(x / n) FILTER (WHERE n <> 0).
func (p *printer) filteredArgs(call *plan.Call) *plan.Call {
	if call.Filter == nil || plan.IsVolatile(call.Filter) {
		return call
	}
	guarded := *call
	guarded.Args = slices.Clone(call.Args)
	for i, arg := range call.Args {
		if _, isColumn := arg.(*plan.Column); !isColumn && len(plan.Reads(arg)) > 0 {
			var err error
			if guarded.Args[i], err = functions.Call(p.options.Settings, "when", call.Filter, arg); err != nil {
				p.fail(err)
				return call
			}
		}
	}
	return &guarded
}
