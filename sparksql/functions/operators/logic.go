package operators

import (
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

var logic = []fn.Entry{
	connective("and", "AND", false),
	connective("or", "OR", true),
	{Name: "not", Internal: true, Takes: "expr boolean", Returns: "boolean", Nulls: fn.Total, SQL: "NOT $1", Label: around("(NOT ", ")"),
		Go: func(_ *fn.Call, args []value.Value) (value.Value, error) { return args[0] == false, nil }},
	{Name: "isnull", Takes: "expr any", Returns: "boolean", Nulls: fn.Never, SQL: "$1 IS NULL", Label: around("(", " IS NULL)"),
		Go: func(_ *fn.Call, args []value.Value) (value.Value, error) { return args[0] == nil, nil }},
	{Name: "isnotnull", Takes: "expr any", Returns: "boolean", Nulls: fn.Never, SQL: "$1 IS NOT NULL", Label: around("(", " IS NOT NULL)"),
		Go: func(_ *fn.Call, args []value.Value) (value.Value, error) { return args[0] != nil, nil }},
	{Name: "isnan", Takes: "expr double|float", Returns: "boolean", Nulls: fn.Never, SQL: "coalesce(isnan($1), false)"},
}

func around(before, after string) func(*fn.Call, []string) string {
	return func(_ *fn.Call, args []string) string { return before + args[0] + after }
}

// connective makes AND or OR. One operand with the decisive value settles the result.
func connective(name, keyword string, decisive bool) fn.Entry {
	return fn.Entry{
		Name: name, Internal: true, Takes: "left any, right any", Returns: "boolean", Nulls: fn.Handles,
		SQL: "$1 " + keyword + " $2", Label: fn.Infix(keyword), Resolve: resolveConnective,
		Go: func(_ *fn.Call, args []value.Value) (value.Value, error) {
			if args[0] == decisive || args[1] == !decisive {
				return args[0], nil
			}
			return args[1], nil
		},
	}
}

func resolveConnective(c *fn.Call) error {
	a, b := c.Arg(0), c.Arg(1)
	common, ok := types.Wider(c.Legacy, a, b)
	switch {
	case ok && (common.Kind == types.KindBoolean || common.Kind == types.KindNull):
		c.CastArg(0, types.Boolean)
		c.CastArg(1, types.Boolean)
		c.NotNull = !c.Args[0].Nullable() && !c.Args[1].Nullable()
		return nil
	case a.Equal(b):
		return c.Mismatch("BINARY_OP_WRONG_TYPE", "its operands must be boolean, but are %s", a.Quoted())
	default:
		return differentTypes(c, a, b)
	}
}
