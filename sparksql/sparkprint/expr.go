package sparkprint

import (
	"strings"

	"tarn/sparksql/functions"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

// expr prints an expression so that it can stand as an operand.
func (p *printer) expr(e plan.Expr) string {
	if sql, ok := p.foreign(e); ok {
		return sql
	}
	switch e := e.(type) {
	case *plan.Literal:
		return Literal(e.Value, e.T)
	case *plan.Column:
		return name(e)
	case *plan.Call:
		return p.call(e, "")
	case *plan.Cast:
		return p.cast(e)
	case *plan.Field:
		return field(p.expr(e.Arg), e.Arg.Type(), e.Index)
	case *plan.Lambda:
		if len(e.Params) == 1 {
			return name(e.Params[0]) + " -> " + p.expr(e.Body)
		}
		return "(" + list(names(e.Params)) + ") -> " + p.expr(e.Body)
	case *plan.Window:
		return p.call(e.Call, p.over(e))
	default:
		return p.subquery(e.(*plan.Subquery))
	}
}

// folded prints the value that Tarn gives an expression, if it is a constant.
func (p *printer) folded(e plan.Expr) (sql string, ok bool) {
	if v, ok, _ := functions.Fold(p.options.Settings, e); ok {
		return Literal(v, e.Type()), true
	}
	return "", false
}

func (p *printer) exprs(all []plan.Expr) []string {
	printed := make([]string, len(all))
	for i, e := range all {
		printed[i] = p.expr(e)
	}
	return printed
}

// field reads a field of a struct, or of each struct of an array, by position. Spark can only do so by name.
func field(sql string, t types.Type, i int) string {
	fields := t.Fields
	if t.Kind == types.KindArray {
		fields = t.Elem.Fields
	}
	unique := make(types.Schema, len(fields))
	for j, name := range fn.FieldNames(fields) {
		unique[j] = types.Field{Name: name, Type: fields[j].Type}
	}
	renamed := types.Struct(unique...)
	if t.Kind == types.KindArray {
		renamed = types.Array(renamed)
	}
	if !renamed.Equal(t) {
		sql = Cast(sql, renamed)
	}
	return "(" + sql + ")." + syntax.QuoteIdentifier(unique[i].Name)
}

func (p *printer) subquery(e *plan.Subquery) string {
	query := "(" + p.exactly(e.Plan) + ")"
	switch e.Kind {
	case plan.ExistsSubquery:
		return "(EXISTS " + query + ")"
	case plan.InSubquery:
		return "((" + list(p.exprs(e.Args)) + ") IN " + query + ")"
	default:
		return query
	}
}

func (p *printer) sortKeys(keys []plan.SortKey) string {
	terms := make([]string, len(keys))
	for i, key := range keys {
		terms[i] = p.expr(key.Expr)
		if key.Descending {
			terms[i] += " DESC"
		}
		if key.NullsFirst {
			terms[i] += " NULLS FIRST"
		} else {
			terms[i] += " NULLS LAST"
		}
	}
	return list(terms)
}

func (p *printer) over(w *plan.Window) string {
	var clauses []string
	if len(w.PartitionBy) > 0 {
		clauses = append(clauses, "PARTITION BY "+list(p.exprs(w.PartitionBy)))
	}
	if len(w.OrderBy) > 0 {
		clauses = append(clauses, "ORDER BY "+p.sortKeys(w.OrderBy))
	} else if w.Call.Kind == plan.WindowCall {
		clauses = append(clauses, "ORDER BY true")
	}
	if w.Frame != nil {
		unit := "RANGE"
		if w.Frame.Rows {
			unit = "ROWS"
		}
		clauses = append(clauses, unit, "BETWEEN", bound(w.Frame, w.Frame.Start), "AND", bound(w.Frame, w.Frame.End))
	}
	return " OVER (" + strings.Join(clauses, " ") + ")"
}

func bound(frame *plan.Frame, b plan.Bound) string {
	word := [...]string{"UNBOUNDED PRECEDING", "PRECEDING", "CURRENT ROW", "FOLLOWING", "UNBOUNDED FOLLOWING"}[b.Kind]
	switch {
	case b.Offset == nil:
		return word
	case frame.Rows && b.Offset.Value == int64(0):
		// Spark takes an empty frame only with this spelling.
		return "CURRENT ROW"
	case frame.Rows:
		return Literal(b.Offset.Value, types.Int) + " " + word
	default:
		return Literal(b.Offset.Value, b.Offset.T) + " " + word
	}
}
