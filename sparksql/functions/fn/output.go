package fn

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tarn/sparksql/plan"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// GoFunc is a function that printed text calls and that the executor must register. Equal names mean equal functions.
type GoFunc struct {
	Name   string
	Args   []types.Type
	Result types.Type
	// Volatile functions must run for every row.
	Volatile bool
	// Day, which ends Name, is the date in digits that Eval gives to a time of day without one.
	Day string
	// Eval is given NULL arguments too. It is safe for concurrent use and does not keep args.
	Eval func(args []value.Value) (value.Value, error)
	// Batch, if set, is used instead of Eval. It gives a result for each row of arguments.
	Batch func(rows [][]value.Value) ([]value.Value, error)
}

// Output gathers what the printing of one query needs.
type Output struct {
	Settings plan.Settings
	// Expr prints any expression, so that it can stand as an operand.
	Expr func(plan.Expr) string
	// Funcs are the Go functions that the text printed so far calls.
	Funcs []GoFunc
	// RowOrder, while it is set, is the ORDER BY terms in which an aggregate must take its rows.
	RowOrder string

	variables int
}

// Variable returns a fresh name for the parameter of a DuckDB lambda.
func (o *Output) Variable() string {
	o.variables++
	return "_v" + strconv.Itoa(o.variables)
}

// CallGo prints a call of a Go function. Key must hold whatever Eval depends on besides its name and types.
func (o *Output) CallGo(f GoFunc, key string, args ...string) string {
	if len(args) == 0 {
		// DuckDB tells a function how many rows there are only through an argument.
		f.Args, args = []types.Type{types.Boolean}, []string{"true"}
	}
	identity := []string{f.Name, key, f.Result.DDL()}
	for _, t := range f.Args {
		identity = append(identity, t.DDL())
	}
	digest := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	f.Name = fmt.Sprintf("tarn_%s_%x%s", strings.Map(nameChar, f.Name), digest[:8], f.Day)
	if !slices.ContainsFunc(o.Funcs, func(known GoFunc) bool { return known.Name == f.Name }) {
		o.Funcs = append(o.Funcs, f)
	}
	return Apply(f.Name, args...)
}

func nameChar(char rune) rune {
	if char >= 'a' && char <= 'z' || char >= '0' && char <= '9' {
		return char
	}
	return '_'
}

// longestRepeated is the length of text past which a value is bound to a name instead of being written twice.
const longestRepeated = 160

// volatileMarks are the DuckDB texts that must not be evaluated twice or stand within a lambda.
var volatileMarks = []string{"SELECT ", "random(", "uuid(", "nextval(", "tarn_volatile"}

// Repeatable reports whether a text is short and steady enough to be written twice.
func Repeatable(sql string) bool {
	return len(sql) <= longestRepeated && !slices.ContainsFunc(volatileMarks, func(mark string) bool { return strings.Contains(sql, mark) })
}

func mustBind(sql string) bool { return !Repeatable(sql) && !isQuoted(sql) }

// Let gives body texts for the values that it may use any number of times. Long or volatile values are evaluated
// once, as the arguments of a lambda, so printed text grows linearly. The body must hold no subquery of its own.
func (o *Output) Let(values []string, body func(names []string) string) string {
	names := slices.Clone(values)
	var params, args []string
	binds := slices.ContainsFunc(values, mustBind)
	for i, sql := range values {
		// DuckDB loses the parameter of a lambda that is within an aggregate that is within another lambda.
		if mustBind(sql) || binds && strings.Contains(sql, "lambda ") && !isQuoted(sql) {
			names[i] = o.Variable()
			params, args = append(params, names[i]), append(args, sql)
		}
	}
	if params == nil {
		return body(names)
	}
	return invoke(params, body(names), args)
}

func invoke(params []string, body string, args []string) string {
	return "invoke(lambda " + strings.Join(params, ", ") + ": " + body + ", " + strings.Join(args, ", ") + ")"
}

// isQuoted reports whether the text is one string constant, which some DuckDB functions must see as such.
func isQuoted(sql string) bool {
	return len(sql) > 1 && sql[0] == '\'' && sql[len(sql)-1] == '\'' &&
		!strings.Contains(strings.ReplaceAll(sql[1:len(sql)-1], "''", ""), "'")
}

// Template puts values in the place of $1 to $9, through Let if one is used twice and cannot be repeated.
// Marks within quotes are left alone.
func (o *Output) Template(template string, values ...string) string {
	uses := make([]int, len(values))
	substitute(template, func(i int) string {
		uses[i]++
		return ""
	})
	used, bind := make([]string, len(values)), false
	for i, sql := range values {
		if uses[i] > 0 {
			used[i] = sql
		}
		bind = bind || uses[i] > 1 && !Repeatable(sql)
	}
	fill := func(names []string) string { return substitute(template, func(i int) string { return names[i] }) }
	if !bind {
		return fill(values)
	}
	return o.Let(used, fill)
}

func substitute(template string, text func(i int) string) string {
	var out strings.Builder
	var quote byte
	for i := 0; i < len(template); i++ {
		char := template[i]
		switch {
		case quote != 0:
			if char == quote {
				quote = 0
			}
		case char == '\'' || char == '"':
			quote = char
		case char == '$':
			end := i + 1
			for end < len(template) && template[end] >= '0' && template[end] <= '9' {
				end++
			}
			if n, err := strconv.Atoi(template[i+1 : end]); err == nil {
				out.WriteString(text(n - 1))
				i = end - 1
				continue
			}
		}
		out.WriteByte(char)
	}
	return out.String()
}

// Apply prints name(a, b).
func Apply(name string, args ...string) string { return name + "(" + strings.Join(args, ", ") + ")" }

// Raise prints an expression that fails with Spark's condition. Each {} in the message takes one of the values,
// which are DuckDB texts.
func Raise(condition, message string, values ...string) string {
	var parts []string
	for i, text := range strings.SplitN("["+condition+"] "+message, "{}", len(values)+1) {
		if i > 0 {
			parts = append(parts, values[i-1])
		}
		parts = append(parts, Quote(text))
	}
	if len(parts) == 1 {
		return Apply("error", parts...)
	}
	return Apply("error", Apply("concat", parts...))
}

// Case prints CASE from conditions and results in turn, and then any ELSE.
func Case(args []string) string {
	text := "CASE"
	for pair := range slices.Chunk(args, 2) {
		if len(pair) == 2 {
			text += " WHEN " + pair[0] + " THEN " + pair[1]
		} else {
			text += " ELSE " + pair[0]
		}
	}
	return text + " END"
}
