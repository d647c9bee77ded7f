package analyze

import (
	"encoding/hex"
	"strings"

	"tarn/sparksql/functions"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

const lambdaVariable = "namedlambdavariable()"

func (r *resolver) literal(literal *plan.Literal) typed {
	return typed{expr: literal, text: r.literalText(literal)}
}

// literalText is how a constant reads in a default column name.
func (r *resolver) literalText(literal *plan.Literal) string {
	if literal.Value == nil {
		return "NULL"
	}
	switch literal.T.Kind {
	case types.KindDate, types.KindTimestamp, types.KindTimestampNTZ:
		return literal.T.DDL() + " '" + r.format(literal) + "'"
	case types.KindCalendarInterval:
		return "INTERVAL '" + r.format(literal) + "'"
	case types.KindBinary:
		return "X'" + strings.ToUpper(hex.EncodeToString(literal.Value.([]byte))) + "'"
	default:
		return r.format(literal)
	}
}

// typeText is how a type reads in a default column name.
func typeText(t types.Type) string {
	switch t.Kind {
	case types.KindArray:
		return "ARRAY<" + typeText(*t.Elem) + ">"
	case types.KindMap:
		return "MAP<" + typeText(*t.Key) + ", " + typeText(*t.Elem) + ">"
	case types.KindStruct:
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = syntax.QuoteIfNeeded(field.Name) + ": " + typeText(field.Type)
		}
		return "STRUCT<" + strings.Join(fields, ", ") + ">"
	default:
		return t.DDL()
	}
}

// label spells a bound expression, given the texts of the arguments that were written.
func (r *resolver) label(e plan.Expr, written map[plan.Expr]string) string {
	if known, ok := written[e]; ok {
		return known
	}
	switch e := e.(type) {
	case *plan.Literal:
		return r.literalText(e)
	case *plan.Cast:
		if e.Implicit {
			return r.label(e.Arg, written)
		}
		return "CAST(" + r.label(e.Arg, written) + " AS " + typeText(e.T) + ")"
	case *plan.Call:
		return functions.Label(e, func(arg plan.Expr) string { return r.label(arg, written) })
	case *plan.Field:
		return r.label(e.Arg, written) + "." + e.Arg.Type().Fields[e.Index].Name
	case *plan.Lambda:
		return "lambdafunction(" + r.label(e.Body, written) + strings.Repeat(", "+lambdaVariable, len(e.Params)) + ")"
	default:
		return lambdaVariable
	}
}
