package sparkprint

import (
	"fmt"
	"slices"
	"strconv"

	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

// Cast prints a cast, in the session's mode.
func Cast(sql string, to types.Type) string { return "CAST(" + sql + " AS " + to.DDL() + ")" }

func (p *printer) cast(e *plan.Cast) string {
	from, isStricter := e.Arg.Type(), e.Mode == plan.CastANSI && p.options.Settings.Legacy
	// Some of Spark's functions want a literal, not a cast of one; and 'today' is by Tarn's clock.
	if isStricter || from.IsNumeric() && e.T.Kind == types.KindDouble || from.Kind == types.KindString && e.T.IsDatetime() {
		if sql, ok := p.folded(e); ok {
			return sql
		}
	}
	switch arg := p.expr(e.Arg); {
	case e.Mode == plan.CastTry:
		return "TRY_" + Cast(arg, e.T)
	case isStricter:
		return p.strictCast(arg, from, e.T)
	default:
		return Cast(arg, e.T)
	}
}

// strictCast fails on a value that does not fit even with ANSI mode off, as storing one in a table must.
func (p *printer) strictCast(sql string, from, to types.Type) string {
	whole := p.fresh("whole")
	switch {
	case from.Equal(to) || from.Kind == types.KindNull:
		return Cast(sql, to)
	case from.Kind == types.KindArray:
		return fmt.Sprintf("transform(%s, %s -> %s)", sql, whole, p.strictCast(whole, *from.Elem, *to.Elem))
	case from.Kind == types.KindMap:
		key := p.fresh("key")
		sql = fmt.Sprintf("transform_keys(%s, (%s, %s) -> %s)", sql, key, whole, p.strictCast(key, *from.Key, *to.Key))
		return fmt.Sprintf("transform_values(%s, (%s, %s) -> %s)", sql, key, whole, p.strictCast(whole, *from.Elem, *to.Elem))
	case from.Kind == types.KindStruct && to.Kind == types.KindStruct:
		parts := make([]string, len(to.Fields))
		for i, each := range to.Fields {
			parts[i] = syntax.QuoteString(each.Name) + ", " + p.strictCast(field(whole, from, i), from.Fields[i].Type, each.Type)
		}
		return let(whole, sql, fmt.Sprintf("if(%s IS NULL, NULL, named_struct(%s))", whole, list(parts)))
	}
	condition := "CAST_OVERFLOW"
	if from.Kind == types.KindString || from.Kind == types.KindVariant {
		condition = "CAST_INVALID_INPUT"
	}
	failure := raise(condition, "'The value '", Cast(whole, types.String), syntax.QuoteString(" cannot be cast to "+to.Quoted()+"."))
	return let(whole, sql, fmt.Sprintf("if(%s IS NULL, NULL, coalesce(TRY_%s, %s))", whole, Cast(whole, to), failure))
}

// let prints body with a name for a value that is computed once.
func let(name, sql, body string) string {
	return fmt.Sprintf("transform(array(%s), %s -> %s)[0]", sql, name, body)
}

// raise prints a failure whose message starts with its condition, as Spark's own do.
func raise(condition string, texts ...string) string {
	return "raise_error(concat('[" + condition + "] ', " + list(texts) + "))"
}

// Convert prints a value with f applied to each value within it whose type is one for which changes holds.
func Convert(sql string, t types.Type, changes func(types.Type) bool, f func(sql string, t types.Type) string) string {
	return converter{changes, f}.convert(sql, t, 0)
}

type converter struct {
	changes func(types.Type) bool
	f       func(sql string, t types.Type) string
}

// holds reports whether a type, or any within it, is a wanted one.
func holds(t types.Type, wanted func(types.Type) bool) bool {
	return wanted(t) || t.Key != nil && holds(*t.Key, wanted) || t.Elem != nil && holds(*t.Elem, wanted) ||
		slices.ContainsFunc(t.Fields, func(field types.Field) bool { return holds(field.Type, wanted) })
}

func (c converter) convert(sql string, t types.Type, depth int) string {
	part, key := "part"+strconv.Itoa(depth), "key"+strconv.Itoa(depth)+"_"
	switch {
	case !holds(t, c.changes):
		return sql
	case t.Kind == types.KindArray:
		return fmt.Sprintf("transform(%s, %s -> %s)", sql, part, c.convert(part, *t.Elem, depth+1))
	case t.Kind == types.KindMap:
		sql = fmt.Sprintf("transform_keys(%s, (%s, %s) -> %s)", sql, key, part, c.convert(key, *t.Key, depth+1))
		return fmt.Sprintf("transform_values(%s, (%s, %s) -> %s)", sql, key, part, c.convert(part, *t.Elem, depth+1))
	case t.Kind == types.KindStruct:
		var parts []string
		for i, each := range t.Fields {
			parts = append(parts, syntax.QuoteString(each.Name), c.convert(field(sql, t, i), each.Type, depth))
		}
		return fmt.Sprintf("if(%s IS NULL, NULL, named_struct(%s))", sql, list(parts))
	default:
		return c.f(sql, t)
	}
}
