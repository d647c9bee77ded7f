package sparkprint

import (
	"fmt"
	"slices"
	"strings"

	"tarn/sparksql/plan"
)

func (p *printer) generate(r *plan.Generate) string {
	if call, ok := r.Array.(*plan.Call); ok && call.Kind == plan.GeneratorCall {
		return p.tableFunction(r, call)
	}
	position, element := p.fresh("position"), p.fresh("element")
	items := []string{"*"}
	if r.Position != nil {
		items = append(items, position+" AS "+name(r.Position))
	}
	for i, column := range r.Columns {
		part := element
		if r.Spread {
			part = field(element, *r.Array.Type().Elem, i)
		}
		items = append(items, part+" AS "+name(column))
	}
	generator := "posexplode"
	if r.Outer {
		generator += "_outer"
	}
	call := generator + "(" + p.expr(r.Array) + ") " + p.fresh("t")
	if isUnit(r.Input) {
		// Only in this form may the array come from the left side of a lateral join.
		return fmt.Sprintf("%s FROM %s(%s, %s)", selectList(items), call, position, element)
	}
	return fmt.Sprintf("%s FROM %s LATERAL VIEW %s AS %s, %s", selectList(items), p.from(r.Input), call, position, element)
}

// tableFunction prints a generator that is no array to Spark, such as stack.
func (p *printer) tableFunction(r *plan.Generate, call *plan.Call) string {
	function, args, columns := call.Name, p.exprs(call.Args), list(names(r.Columns))
	// The others always give a row, and may stand in a lateral view.
	onlyInFrom := strings.HasPrefix(function, "variant_explode")
	if onlyInFrom && r.Outer {
		function = "variant_explode_outer"
	}
	if !slices.Contains([]string{"stack", "json_tuple"}, function) && !onlyInFrom {
		return p.refuse(call, "the generator `"+function+"`", "Use inline or explode over an array.")
	}
	applied := function + "(" + list(args) + ") " + p.fresh("t")
	switch {
	case isUnit(r.Input):
		return fmt.Sprintf("SELECT * FROM %s(%s)", applied, columns)
	case onlyInFrom:
		return fmt.Sprintf("SELECT * FROM %s, LATERAL %s(%s)", p.from(r.Input), applied, columns)
	default:
		return fmt.Sprintf("SELECT * FROM %s LATERAL VIEW %s AS %s", p.from(r.Input), applied, columns)
	}
}

// isUnit reports whether a relation is the one row of a SELECT without FROM.
func isUnit(r plan.Relation) bool {
	values, ok := r.(*plan.Values)
	return ok && len(values.Columns) == 0 && len(values.Rows) == 1
}
