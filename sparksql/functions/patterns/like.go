package patterns

import (
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"tarn/sparksql/functions/fn"
	"tarn/sparksql/value"
)

func likeEntries() []fn.Entry {
	const takes = "str string, pattern string, escape const string?"
	return []fn.Entry{
		{Name: "like", Takes: takes, Returns: "boolean", Nulls: fn.Total, Resolve: resolveEscape, Print: printLike, Go: like,
			Label: func(c *fn.Call, args []string) string {
				if escape := c.State.(rune); escape != '\\' {
					return args[0] + " LIKE " + args[1] + " ESCAPE '" + string(escape) + "'"
				}
				return args[0] + " LIKE " + args[1]
			}},
		{Name: "ilike", Takes: takes, Returns: "boolean", Nulls: fn.Total, Resolve: resolveEscape, Print: printLike, Go: like,
			Label: func(_ *fn.Call, args []string) string { return fn.Apply("ilike", args[:2]...) }},
	}
}

func resolveEscape(c *fn.Call) error {
	c.State = '\\'
	if len(c.Args) < 3 {
		return nil
	}
	escape, _ := c.Text(2)
	if utf8.RuneCountInString(escape) != 1 {
		return fn.Fail("INVALID_ESCAPE_CHAR", "The escape of LIKE must be one character, but is '%s'.", escape)
	}
	c.State = []rune(escape)[0]
	return nil
}

func printLike(p *fn.Printing) string {
	escape := p.State.(rune)
	quoted := fn.Quote(string(escape))
	pattern, constant := p.Text(1)
	parsed, err := parseLike(pattern, escape)
	sql, exact := "$1 LIKE $2", ""
	if p.Name == "ilike" {
		sql, exact = "lower($1) LIKE lower($2)", "strlen($1) = length($1) AND strlen($2) = length($2) AND "
	}
	switch escapes := len(parsed) != utf8.RuneCountInString(pattern); {
	case !constant || err != nil:
		exact += "NOT contains($2, " + quoted + ")"
	case escapes && (escape >= 'A' && escape != '\\' && escape != '^' || escape == '%'):
		return p.Expand("$go")
	case escapes:
		sql += " ESCAPE " + quoted
		fallthrough
	default:
		if exact == "" {
			return p.Expand(sql)
		}
		exact += "true"
	}
	return p.Expand("CASE WHEN " + exact + " THEN " + sql + " ELSE $go END")
}

// The wildcards of a parsed pattern.
const (
	anyChar rune = -1 - iota
	anyRun
)

func parseLike(pattern string, escape rune) ([]rune, error) {
	var parsed []rune
	escaped := false
	for _, char := range pattern {
		switch {
		case escaped && char != '_' && char != '%' && char != escape:
			return nil, fn.Fail("INVALID_FORMAT.ESC_IN_THE_MIDDLE", "In the pattern '%s', the escape character cannot precede '%c'.", pattern, char)
		case escaped:
			escaped = false
		case char == escape:
			escaped = true
			continue
		case char == '_':
			char = anyChar
		case char == '%':
			char = anyRun
		}
		parsed = append(parsed, char)
	}
	if escaped {
		return nil, fn.Fail("INVALID_FORMAT.ESC_AT_THE_END", "The pattern '%s' cannot end with the escape character.", pattern)
	}
	return parsed, nil
}

func like(c *fn.Call, args []value.Value) (value.Value, error) {
	text, pattern := args[0].(string), args[1].(string)
	if c.Name == "ilike" {
		lower := cases.Lower(language.Und)
		text, pattern = lower.String(text), lower.String(pattern)
	}
	parsed, err := parseLike(pattern, c.State.(rune))
	return matchLike([]rune(text), parsed), err
}

// matchLike needs to retry only the latest %, so it never takes more than len(text) * len(pattern) steps.
func matchLike(text, pattern []rune) bool {
	at, next, retryAt, retryNext := 0, 0, 0, -1
	for at < len(text) {
		switch {
		case next < len(pattern) && pattern[next] == anyRun:
			next++
			retryAt, retryNext = at, next
		case next < len(pattern) && (pattern[next] == anyChar || pattern[next] == text[at]):
			at, next = at+1, next+1
		case retryNext < 0:
			return false
		default:
			retryAt++
			at, next = retryAt, retryNext
		}
	}
	for next < len(pattern) && pattern[next] == anyRun {
		next++
	}
	return next == len(pattern)
}
