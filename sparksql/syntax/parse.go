package syntax

import (
	"errors"

	"tarn/sparksql/diag"
	"tarn/sparksql/types"
)

// The parser's limits. Text past one is refused with the condition LIMIT_EXCEEDED.
const (
	// MaxStatementBytes bounds one statement, before and after substitution.
	MaxStatementBytes = 4 << 20
	// MaxNesting bounds brackets, subqueries, CASE and prefix operators inside one another.
	MaxNesting = 200
	// MaxHeight bounds the height of the tree, which a chain of operators, joins or unions also raises.
	MaxHeight = 2000
	// MaxGroupingSets bounds what ROLLUP, CUBE and GROUPING SETS expand to.
	MaxGroupingSets = 4096
)

// Options says how `${key}` and `:name` are filled in. With the zero Options, `${key}` is left as it is.
type Options struct {
	// Lookup gives the text of `${key}`. It also gives `:name` a string when Parameter has nothing for it.
	Lookup func(key string) (string, bool)
	// Keys lists what Lookup knows, so that an error can name the nearest key. It may be nil.
	Keys func() []string
	// Parameter gives the value of `:name`. The markers `?` are asked for as "1", "2" and so on.
	Parameter func(name string) (Expr, bool)
	// Variable gives the value of a session variable, for IDENTIFIER.
	Variable func(name string) (Expr, bool)
	// Place, when it is known, is the place of every node and error. It is for text that a program computed.
	Place diag.Range
}

// Text wraps text that has no file as a range over all of it.
func Text(name, text string) diag.Range {
	return diag.Range{Source: &diag.Source{Name: name, Text: text}, End: len(text)}
}

// Parse parses all of a source. It returns the good statements, and the errors of the others joined.
func Parse(source *diag.Source, options Options) ([]Statement, error) {
	var statements []Statement
	var mistakes []error
	for _, at := range Split(source) {
		statement, err := ParseStatement(at, options)
		if err != nil {
			mistakes = append(mistakes, err)
			continue
		}
		statements = append(statements, statement)
	}
	return statements, errors.Join(mistakes...)
}

// ParseStatement parses one statement, which semicolons may follow.
func ParseStatement(at diag.Range, options Options) (Statement, error) {
	return parse(at, options, func(p *parser) Statement {
		statement := p.statement()
		p.skipSemicolons()
		return statement
	})
}

// ParseQuery parses one query.
func ParseQuery(at diag.Range, options Options) (Relation, error) {
	return parse(at, options, func(p *parser) Relation {
		query := p.query()
		p.skipSemicolons()
		return query
	})
}

// ParseExpression parses one expression.
func ParseExpression(at diag.Range, options Options) (Expr, error) {
	return parse(at, options, (*parser).expression)
}

// ParseNamedExpression parses an item of a select list: an expression that may have an alias.
func ParseNamedExpression(at diag.Range, options Options) (Expr, error) {
	return parse(at, options, (*parser).namedExpression)
}

// ParseColumns parses what stands between the parentheses of CREATE TABLE.
func ParseColumns(at diag.Range, options Options) (TableSpec, error) {
	return parse(at, options, func(p *parser) TableSpec {
		var spec TableSpec
		p.tableItems(&spec)
		return spec
	})
}

// ParseType parses a data type. Its errors have no place.
func ParseType(text string) (types.Type, error) {
	return parseFragment(text, (*parser).dataType)
}

// ParseSchema parses `a INT, b STRING` or `STRUCT<a: INT, b: STRING>`. Its errors have no place.
func ParseSchema(text string) (types.Schema, error) {
	return parseFragment(text, func(p *parser) types.Schema {
		if p.at("STRUCT", "<") || p.at("STRUCT", "<>") {
			return p.dataType().Fields
		}
		return commaList(p, p.structField)
	})
}

// ParseName parses a name of one or more parts. Its errors have no place.
func ParseName(text string) (Name, error) {
	return parseFragment(text, func(p *parser) Name { return p.objectName().Name })
}

// SchemaHint gives a type to a column, or to something inside one.
type SchemaHint struct {
	Path Name
	Type types.Type
}

// ParseSchemaHints parses `a INT, b.c STRING`. Its errors have no place.
func ParseSchemaHints(text string) ([]SchemaHint, error) {
	return parseFragment(text, func(p *parser) []SchemaHint {
		return commaList(p, func() SchemaHint {
			path := p.name()
			return SchemaHint{Path: path, Type: p.fieldNamed(path.Last()).Type}
		})
	})
}

// parseFragment is for text inside a string, whose place the caller knows better.
func parseFragment[T any](text string, rule func(*parser) T) (T, error) {
	result, err := parse(Text("", text), Options{}, rule)
	if mistake, ok := errors.AsType[*diag.Error](err); ok {
		mistake.At = diag.Range{}
		mistake.Message = "In " + excerpt(text) + ": " + mistake.Message
	}
	return result, err
}

// refusal carries an error up through the recursive descent to parse.
type refusal struct{ err *diag.Error }

func parse[T any](at diag.Range, options Options, rule func(*parser) T) (result T, err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case refusal:
			err = caught.err
		default:
			panic(caught)
		}
	}()
	p := &parser{input: substitute(at, options), options: options}
	p.tokens = lex(p.input)
	parsed := rule(p)
	if p.peek(0).kind != tokenEnd {
		p.unexpected("")
	}
	p.requireWindowsDefined(0)
	return parsed, nil
}

func refuse(err *diag.Error) {
	panic(refusal{err})
}
