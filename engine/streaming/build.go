package streaming

import (
	"cmp"
	"strconv"

	"tarn/sparksql/functions"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

var (
	one   = &plan.Literal{Value: int64(1), T: types.Int}
	never = &plan.Literal{Value: false, T: types.Boolean}
)

// builder makes typed expressions, and keeps the first failure.
type builder struct {
	settings plan.Settings
	err      error
}

func (b *builder) call(name string, args ...plan.Expr) plan.Expr {
	e, err := functions.Call(b.settings, name, args...)
	if b.err = cmp.Or(b.err, err); err != nil {
		return never
	}
	return e
}

func (b *builder) cast(e plan.Expr, to types.Type) plan.Expr {
	return functions.Coerce(b.settings, e, to)
}

// instant is the time by which a watermark judges a column: a window's end, or the timestamp itself.
func (b *builder) instant(eventTime plan.Expr) plan.Expr {
	if eventTime.Type().Kind == types.KindStruct {
		return &plan.Field{Arg: eventTime, Index: 1}
	}
	return eventTime
}

// passed is true when a watermark has reached an event time. It is never NULL.
func (b *builder) passed(eventTime plan.Expr, watermark int64) plan.Expr {
	if watermark == noWatermark {
		return never
	}
	at := b.instant(eventTime)
	return b.call("coalesce", b.call("<=", at, &plan.Literal{Value: value.Timestamp(watermark), T: at.Type()}), never)
}

// under gives the first columns of a relation the identities of others.
func under(r plan.Relation, columns []*plan.Column) plan.Relation {
	from := r.Output()
	items := make([]plan.Assignment, len(columns))
	for i, column := range columns {
		items[i] = plan.Assignment{Column: column, Expr: from[i]}
	}
	return &plan.Project{Input: r, Items: items}
}

// numbered names expressions as the columns of a state are named.
func numbered[E plan.Expr](prefix string, exprs []E) []plan.Assignment {
	items := make([]plan.Assignment, len(exprs))
	for i, e := range exprs {
		items[i] = plan.Assign(prefix+strconv.Itoa(i), e)
	}
	return items
}

// unionAll has fresh, nullable columns with the first input's names.
func unionAll(first, second plan.Relation) plan.Relation {
	columns := plan.Fresh(first.Output())
	for _, column := range columns {
		column.NotNull = false
	}
	return &plan.SetOp{Kind: plan.Union, All: true, Inputs: []plan.Relation{first, second}, Columns: columns}
}
