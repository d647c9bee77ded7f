package sparkprint

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"

	"tarn/sparksql/diag"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

// builtinNames is what SHOW FUNCTIONS gives in Spark 4.1.2.
//
//go:embed builtins.txt
var builtinNames string

var (
	builtins = strings.Fields(builtinNames)
	infixes  = strings.Fields("+ - * / % div & | ^ << >> >>> = <=> < <= > >= and or")
	// retyped would get another type from Spark, since their arguments have been cast or renamed.
	retyped = strings.Fields("uniform arrays_zip")
	// sparkNames are Spark's names for what only Databricks or Tarn calls otherwise.
	sparkNames = map[string]string{"iff": "if", "charindex": "locate", "struct": "named_struct", "extract": "date_part"}
)

func (p *printer) call(c *plan.Call, over string) string {
	if len(c.Args) == 0 {
		// The clock, the user and the like are Tarn's, not the cluster's.
		if sql, ok := p.folded(c); ok {
			return sql
		}
	}
	if body, ok := inlined(c); ok {
		return fn.Apply("array", p.expr(body))
	}
	sql := p.apply(c, p.exprs(c.Args))
	if len(c.OrderBy) > 0 {
		sql += " WITHIN GROUP (ORDER BY " + p.sortKeys(c.OrderBy) + ")"
	}
	if c.Filter != nil {
		sql += " FILTER (WHERE " + p.expr(c.Filter) + ")"
	}
	if c.IgnoreNulls {
		sql += " IGNORE NULLS"
	}
	sql += over
	if c.T.Kind == types.KindDecimal || slices.Contains(retyped, c.Name) || c.T.Kind == types.KindString && slices.Contains(infixes, c.Name) {
		return Cast(sql, c.T)
	}
	return "(" + sql + ")"
}

// inlined undoes transform(array(subquery), x -> body), by which the analyzer names a value that it uses twice.
// Spark takes no subquery in a call that has a lambda.
func inlined(c *plan.Call) (body plan.Expr, ok bool) {
	if c.Name != "transform" {
		return nil, false
	}
	array, isCall := c.Args[0].(*plan.Call)
	lambda, isLambda := c.Args[1].(*plan.Lambda)
	isSubquery := func(e plan.Expr) bool { _, is := e.(*plan.Subquery); return is }
	if !isCall || !isLambda || array.Name != "array" || len(array.Args) != 1 || len(lambda.Params) != 1 ||
		!plan.Contains(array, isSubquery) || plan.IsVolatile(array) {
		return nil, false
	}
	return plan.Replace(lambda.Body, func(e plan.Expr) plan.Expr {
		if column, ok := e.(*plan.Column); ok && column.ID == lambda.Params[0].ID {
			return array.Args[0]
		}
		return nil
	}), true
}

func (p *printer) apply(c *plan.Call, args []string) string {
	switch c.Name {
	case "when":
		return fn.Case(args)
	case "not", "~":
		return c.Name + " " + args[0]
	case "in":
		return args[0] + " IN (" + list(args[1:]) + ")"
	case "between":
		return args[0] + " BETWEEN " + args[1] + " AND " + args[2]
	case "subscript":
		return args[0] + "[" + args[1] + "]"
	case "array_field":
		position, _ := fn.Of(c).Int(1)
		return field(args[0], c.Args[0].Type(), int(position))
	case "timestampadd", "timestampdiff":
		// Binding has checked that the unit is one of Spark's keywords.
		args[0], _ = fn.Of(c).Text(0)
		return fn.Apply(c.Name, args...)
	case "json_path":
		return p.colonPath(c, args[0])
	}
	if slices.Contains(infixes, c.Name) {
		return args[0] + " " + c.Name + " " + args[1]
	}
	function := cmp.Or(sparkNames[c.Name], c.Name)
	if _, known := slices.BinarySearch(builtins, function); !known {
		return p.unknown(c)
	}
	if c.Distinct {
		args[0] = "DISTINCT " + args[0]
	}
	return fn.Apply(function, args...)
}

// unknown prints a call of a function that Spark lacks, which is possible when it is a constant.
func (p *printer) unknown(c *plan.Call) string {
	if sql, ok := p.folded(c); ok {
		return sql
	}
	if name, _, isHosts := strings.Cut(c.Name, "#"); isHosts {
		return p.refuse(c, "the Python function `"+name+"`", "Use built-in or SQL functions.")
	}
	return p.refuse(c, "`"+c.Name+"`", "Apache Spark has no such function.")
}

func (p *printer) refuse(c *plan.Call, feature, hint string) string {
	p.fail(diag.Unsupported(c.At, "%s on a Spark cluster", feature).WithHint("%s", hint))
	return ""
}
