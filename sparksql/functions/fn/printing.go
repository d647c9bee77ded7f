package fn

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tarn/sparksql/plan"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// Printing is a call that is being printed for DuckDB.
type Printing struct {
	*Call
	Out *Output
	// Over is the whole OVER clause of a window, or empty.
	Over string

	printed []string
}

// Print prints a bound call so that it can stand as an operand.
func (o *Output) Print(call *plan.Call, over string) string {
	p := &Printing{Call: Of(call), Out: o, Over: over, printed: make([]string, len(call.Args))}
	defer o.InZone(p.Settings.Zone)()
	var sql string
	switch entry := p.Entry; {
	case entry.Print != nil:
		sql = entry.Print(p)
	case entry.SQL != "":
		sql = p.Expand(entry.SQL)
	default:
		return p.Go(p.All()...)
	}
	if p.Entry.Exact || p.T.Kind == types.KindBoolean {
		return "(" + sql + ")"
	}
	return As(sql, p.T)
}

// SQL returns an argument's text. A constant is printed as its value, and a lambda as `lambda x: body`.
func (p *Printing) SQL(i int) string {
	if p.printed[i] != "" {
		return p.printed[i]
	}
	if lambda, ok := p.Args[i].(*plan.Lambda); ok {
		params := make([]string, len(lambda.Params))
		for j, param := range lambda.Params {
			params[j] = p.Out.Expr(param)
		}
		p.printed[i] = "lambda " + strings.Join(params, ", ") + ": " + p.Out.Expr(lambda.Body)
	} else if v, ok := p.Constant(i); ok {
		p.printed[i] = Constant(v, p.Arg(i))
	} else {
		p.printed[i] = p.Out.Expr(p.Args[i])
	}
	return p.printed[i]
}

// All returns the texts of all arguments.
func (p *Printing) All() []string {
	all := make([]string, len(p.Args))
	for i := range all {
		all[i] = p.SQL(i)
	}
	return all
}

// Invoke prints the lambda at position i applied to values, one for each of its parameters.
func (p *Printing) Invoke(i int, values ...string) string {
	return Apply("invoke", append([]string{p.SQL(i)}, values...)...)
}

// Expand fills a template. These marks count outside quotes:
//
//	$1, $2   an argument; one that is used twice is bound once if it is long or volatile
//	$*       all the arguments
//	$go      the entry's Go applied to all the arguments, as the fallback of a native fast path
//	@f(...)  a DuckDB aggregate or window function, which gets the call's DISTINCT, FILTER and OVER
func (p *Printing) Expand(template string) string {
	marks := make([]string, len(p.Args))
	for i := range marks {
		marks[i] = "$" + strconv.Itoa(i+1)
	}
	template = replaceMark(template, "$*", func() string { return strings.Join(marks, ", ") })
	template = replaceMark(template, "$go", func() string { return p.Go(marks...) })
	if p.Kind == plan.AggregateCall || p.Kind == plan.WindowCall {
		return p.expandAggregates(template)
	}
	values := make([]string, len(p.Args))
	template = substitute(template, func(i int) string {
		if _, isLambda := p.Args[i].(*plan.Lambda); isLambda {
			return p.SQL(i)
		}
		values[i] = p.SQL(i)
		return marks[i]
	})
	return p.Out.Template(template, values...)
}

func replaceMark(template, mark string, text func() string) string {
	var out strings.Builder
	for {
		at := indexUnquoted(template, func(rest string) bool { return strings.HasPrefix(rest, mark) })
		if at < 0 {
			return out.String() + template
		}
		out.WriteString(template[:at] + text())
		template = template[at+len(mark):]
	}
}

// indexUnquoted finds the first place outside quotes at which match holds, or -1.
func indexUnquoted(text string, match func(rest string) bool) int {
	var quote byte
	for i := range len(text) {
		switch char := text[i]; {
		case quote != 0:
			if char == quote {
				quote = 0
			}
		case char == '\'' || char == '"':
			quote = char
		case match(text[i:]):
			return i
		}
	}
	return -1
}

// expandAggregates repeats arguments freely: aggregates do not nest, so the text stays linear.
func (p *Printing) expandAggregates(template string) string {
	var out strings.Builder
	for {
		start := indexUnquoted(template, func(rest string) bool { return rest[0] == '@' })
		if start < 0 {
			return out.String() + substitute(template, p.SQL)
		}
		out.WriteString(substitute(template[:start], p.SQL))
		name, rest, _ := strings.Cut(template[start+1:], "(")
		depth := 1
		end := indexUnquoted(rest, func(rest string) bool {
			depth += strings.Count(rest[:1], "(") - strings.Count(rest[:1], ")")
			return depth == 0
		})
		out.WriteString(p.Aggregate(name, substitute(rest[:end], p.SQL), ""))
		template = rest[end+1:]
	}
}

// Aggregate prints a DuckDB aggregate with the call's DISTINCT, FILTER and OVER, over the rows that also meet
// the condition, which may be empty.
func (p *Printing) Aggregate(name, args, condition string) string {
	if p.Distinct && !strings.HasPrefix(args, "DISTINCT ") {
		args = "DISTINCT " + args
	}
	if p.Out.RowOrder != "" {
		args += " ORDER BY " + p.Out.RowOrder
	}
	var conditions []string
	if p.Filter != nil {
		conditions = append(conditions, p.Out.Expr(p.Filter))
	}
	if condition != "" {
		conditions = append(conditions, condition)
	}
	sql := Apply(name, args)
	if conditions != nil {
		sql += " FILTER (WHERE " + strings.Join(conditions, " AND ") + ")"
	}
	if p.Over != "" {
		sql += " " + p.Over
	}
	return sql
}

// Go prints the entry's Go applied to texts that have the types of the call's arguments.
func (p *Printing) Go(args ...string) string {
	argTypes := make([]types.Type, len(p.Args))
	for i := range argTypes {
		argTypes[i] = p.Arg(i)
	}
	return p.callGo(GoFunc{Name: p.Name, Args: argTypes, Result: p.T, Eval: p.eval}, args)
}

// Helper prints a call of Go other than the entry's own. It gives NULL when an argument is NULL.
func (p *Printing) Helper(name string, eval Eval, argTypes []types.Type, result types.Type, args ...string) string {
	call := p.Call
	strict := func(args []value.Value) (value.Value, error) {
		if hasNull(args) {
			return nil, nil
		}
		return eval(call, args)
	}
	return p.callGo(GoFunc{Name: p.Name + "_" + name, Args: argTypes, Result: result, Eval: strict}, args)
}

func (p *Printing) callGo(f GoFunc, args []string) string {
	if f.Volatile = p.Volatile; f.Volatile {
		f.Name = "volatile_" + f.Name
	}
	key := fmt.Sprintf("%s %t %s", p.Entry.Takes, p.Legacy, p.Zone())
	for _, setting := range slices.Sorted(maps.Keys(p.Settings.Conf)) {
		if strings.HasPrefix(setting, "spark.sql.") {
			key += fmt.Sprintf(" %q=%q", setting, p.Settings.Conf[setting])
		}
	}
	for _, constant := range p.constants {
		key += fmt.Sprintf(" %T %q", constant, fmt.Sprint(constant))
	}
	return p.Out.CallGo(f, key, args...)
}
