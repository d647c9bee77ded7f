package syntax

import (
	"slices"
	"strconv"
	"strings"

	"tarn/sparksql/diag"
)

const (
	conditionSyntax = "PARSE_SYNTAX_ERROR"
	conditionLimit  = "LIMIT_EXCEEDED"
)

// parser is a recursive descent that never backtracks: it decides by looking ahead, over matched brackets if need be.
type parser struct {
	input   *input
	options Options
	tokens  []token
	pos     int

	// tried holds the keywords that were looked for at triedAt, from which an error suggests the nearest.
	tried   []string
	triedAt int
	// afterAlias is the position after the last alias without AS, which may have been a misspelt keyword.
	afterAlias int

	nesting int
	// height is that of the tallest tree finished so far at this level of nesting.
	height int

	// statementTables is the WITH before an UPDATE, DELETE or MERGE, which goes around each of its subqueries.
	statementTables *With
	// markers counts the `?` parameters so far.
	markers int
	// lastLikeMany is the position of the last LIKE ANY or LIKE ALL.
	lastLikeMany int

	// openWindows name a window that is not yet defined. windows are those of the last WINDOW clause in this query.
	openWindows []*Window
	windows     map[string]*Window
}

func (p *parser) tokenAt(i int) *token { return &p.tokens[min(i, len(p.tokens)-1)] }

func (p *parser) peek(ahead int) *token { return p.tokenAt(p.pos + ahead) }

func (p *parser) next() *token {
	t := p.peek(0)
	if t.kind != tokenEnd {
		p.pos++
	}
	return t
}

// at reports whether the next tokens are these keywords or symbols.
func (p *parser) at(keys ...string) bool {
	for i, key := range keys {
		if p.peek(i).key != key {
			p.note(p.pos+i, key)
			return false
		}
	}
	return true
}

func (p *parser) note(position int, key string) {
	if position > p.triedAt {
		p.tried, p.triedAt = p.tried[:0], position
	}
	if position == p.triedAt && isLetter(key[0]) {
		p.tried = append(p.tried, key)
	}
}

func (p *parser) accept(keys ...string) bool {
	if !p.at(keys...) {
		return false
	}
	p.pos += len(keys)
	return true
}

// acceptAny takes the first of the choices that is next, and returns it or nothing.
func (p *parser) acceptAny(choices ...string) string {
	for _, choice := range choices {
		if p.accept(choice) {
			return choice
		}
	}
	return ""
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.accept(key) {
			p.unexpected(spellKey(key))
		}
	}
}

func (p *parser) expectAny(choices ...string) string {
	choice := p.acceptAny(choices...)
	if choice == "" {
		last := len(choices) - 1
		p.unexpected(strings.Join(choices[:last], ", ") + " or " + choices[last])
	}
	return choice
}

func (p *parser) skipSemicolons() {
	for p.at(";") {
		p.next()
	}
}

func spellKey(key string) string {
	if isLetter(key[0]) {
		return key
	}
	return "'" + key + "'"
}

// span covers the tokens from start to the last one taken.
func (p *parser) span(start int) Span {
	return Span{p.input.rangeOf(p.tokenAt(start).start, p.tokenAt(max(start, p.pos-1)).end)}
}

func (p *parser) textFrom(start int) string {
	return p.input.text[p.tokenAt(start).start:p.tokenAt(max(start, p.pos-1)).end]
}

// fail refuses the tokens from start to the last one taken.
func (p *parser) fail(start int, condition, format string, args ...any) {
	refuse(diag.Errorf(p.span(start).At, condition, format, args...))
}

func (p *parser) unsupported(start int, feature string) {
	refuse(diag.Unsupported(p.span(start).At, "%s", feature))
}

// unexpected refuses the next token, or a later one if the keywords before that one fitted.
func (p *parser) unexpected(expected string) {
	if p.triedAt > p.pos && p.peek(0).kind == tokenWord {
		p.pos = min(p.triedAt, len(p.tokens)-1)
		expected = strings.Join(slices.Compact(slices.Sorted(slices.Values(p.tried))), " or ")
	}
	t := p.peek(0)
	err := diag.Errorf(p.span(p.pos).At, conditionSyntax, "Syntax error at or near %s", excerpt(p.textFrom(p.pos)))
	switch t.kind {
	case tokenEnd:
		err.Message = "Syntax error at or near end of input"
	case tokenUnclosed:
		err.Message += ": the quote is never closed."
		refuse(err)
	default:
	}
	if expected != "" {
		err.Message += ": expected " + expected
	}
	err.Message += "."
	refuse(p.suggestKeyword(err))
}

func (p *parser) suggestKeyword(err *diag.Error) *diag.Error {
	if p.afterAlias > 0 && p.afterAlias == p.pos {
		alias := p.tokenAt(p.pos - 1)
		if nearest := diag.Nearest(alias.key, afterExpression); nearest != "" && len(alias.key) > 2 && nearest != alias.key {
			return err.WithHint("Did you mean `%s` for `%s`?", nearest, alias.text)
		}
	}
	if t := p.peek(0); t.kind == tokenWord && p.triedAt == p.pos && !slices.Contains(p.tried, t.key) {
		return err.Suggest(t.key, p.tried)
	}
	return err
}

func excerpt(text string) string {
	const longest = 60
	text, _, cut := strings.Cut(text, "\n")
	if len(text) > longest {
		text, cut = text[:longest], true
	}
	if cut {
		text += "..."
	}
	return "'" + strings.ToValidUTF8(text, "") + "'"
}

func tooDeep(at diag.Range) *diag.Error {
	return diag.Errorf(at, conditionLimit, "The statement is nested deeper than the limit of %d levels.", MaxNesting)
}

// nested parses a part that can hold another of its kind.
func nested[T any](p *parser, rule func() T) T {
	p.nesting++
	if p.nesting > MaxNesting {
		refuse(tooDeep(p.span(p.pos).At))
	}
	result := subtree(p, rule)
	p.nesting--
	return result
}

// subtree parses a part whose height does not add to that of its siblings.
func subtree[T any](p *parser, rule func() T) T {
	siblings := p.height
	p.height = 0
	result := rule()
	p.height = max(p.height, siblings)
	return result
}

// grow notes a node put on top of what has been parsed at this level.
func (p *parser) grow() {
	p.height++
	if p.height > MaxHeight {
		p.fail(p.pos, conditionLimit, "The statement chains more than the limit of %d operations.", MaxHeight)
	}
}

func commaList[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func parenthesized[T any](p *parser, rule func() T) T {
	p.expect("(")
	result := rule()
	p.expect(")")
	return result
}

func parenList[T any](p *parser, item func() T) []T {
	return parenthesized(p, func() []T { return commaList(p, item) })
}

// oneOrList parses `x` or `(x, y)`.
func oneOrList[T any](p *parser, item func() T) []T {
	if p.at("(") {
		return parenList(p, item)
	}
	return []T{item()}
}

// withText parses a part and also returns its text.
func withText[T any](p *parser, rule func() T) (result T, text string) {
	start := p.pos
	result = rule()
	return result, p.textFrom(start)
}

// countInside counts a keyword or symbol directly within the brackets that open at the next token.
func (p *parser) countInside(key string) int {
	count := 0
	for i := p.pos + 1; i < p.peek(0).closer; i++ {
		if p.tokens[i].key == key {
			count++
		}
		i = max(i, p.tokens[i].closer)
	}
	return count
}

func (p *parser) integer() int64 {
	negative := p.accept("-")
	n, err := strconv.ParseInt(strings.TrimRight(p.peek(0).text, "Ll"), 10, 64)
	if p.peek(0).kind != tokenNumber || err != nil {
		p.unexpected("a whole number")
	}
	p.next()
	if negative {
		return -n
	}
	return n
}

func (p *parser) float() float64 {
	negative := p.accept("-")
	n, err := strconv.ParseFloat(p.peek(0).text, 64)
	if p.peek(0).kind != tokenNumber || err != nil {
		p.unexpected("a number")
	}
	p.next()
	if negative {
		return -n
	}
	return n
}

// stringValue joins adjacent string literals. A parameter may stand for a string.
func (p *parser) stringValue() string {
	if p.at(":") {
		return p.constantString(p.parameter())
	}
	if !p.atString() {
		p.unexpected("a string in quotes")
	}
	var text strings.Builder
	for p.atString() {
		text.WriteString(p.next().text)
	}
	return text.String()
}

func (p *parser) atString() bool { return p.peek(0).kind == tokenString }
