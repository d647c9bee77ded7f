package syntax

import (
	"strings"
	"unicode/utf8"

	"tarn/sparksql/diag"
)

// Split finds the statements of a source, less their semicolons and the comments around them. A statement ends at a
// semicolon or at a notebook's `-- COMMAND ----------` line. Split never fails, so a bad statement hides no other.
func Split(source *diag.Source) []diag.Range {
	text := source.Text
	var statements []diag.Range
	start, end := -1, 0
	finish := func() {
		if start >= 0 {
			statements = append(statements, diag.Range{Source: source, Start: start, End: end})
		}
		start = -1
	}
	var quotes quoteScanner
	for i := 0; i < len(text); {
		statement := ""
		if start >= 0 {
			statement = text[start:]
		}
		next, closed := skipTriviaOf(statement, text, i)
		switch {
		case next > i && closed:
			if strings.HasPrefix(text[i:], "-- COMMAND ----------") && (i == 0 || text[i-1] == '\n') {
				finish()
			}
		case text[i] == ';':
			next = i + 1
			finish()
		default:
			next = max(next, quotes.skip(text, i))
			if start < 0 {
				start = i
			}
			end = next
		}
		i = next
	}
	finish()
	return statements
}

// quoteScanner steps over quoted text. It remembers quotes that never close, which keeps a scan linear.
type quoteScanner struct{ unclosed [256]bool }

// skip returns the end of the quoted text at i, or i+1 when none starts there or it never closes.
func (q *quoteScanner) skip(text string, i int) int {
	if !isQuote(text[i]) || q.unclosed[text[i]] {
		return i + 1
	}
	end := skipQuoted(text, i)
	if end < 0 {
		q.unclosed[text[i]] = true
		return i + 1
	}
	return end
}

func isQuote(c byte) bool { return c == '\'' || c == '"' || c == '`' }

// skipQuoted returns the offset after the quote that closes the one at start, or -1.
func skipQuoted(text string, start int) int {
	quote := text[start]
	raw := quote != '`' && hasRawPrefix(text, start)
	for i := start + 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote != '`' && !raw:
			i++
		case text[i] != quote:
		case !raw && i+1 < len(text) && text[i+1] == quote:
			i++
		default:
			return i + 1
		}
	}
	return -1
}

func hasRawPrefix(text string, quote int) bool {
	return quote > 0 && text[quote-1]|0x20 == 'r' && (quote == 1 || !isWordByte(text[quote-2]))
}

func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) }

// skipTriviaOf is skipTrivia within a statement. In SET, what touches the value is a part of it, as in /data/*/in.
func skipTriviaOf(statement, text string, i int) (next int, closed bool) {
	isSet := len(statement) > len("SET ") && strings.EqualFold(statement[:3], "SET") && isSpace(rune(statement[3]))
	if isSet && i > 0 && (text[i] == '/' || text[i] == '-') && !isSpace(rune(text[i-1])) && !isQuote(text[i-1]) {
		return i, true
	}
	return skipTrivia(text, i)
}

// skipTrivia steps over one space or comment at i, and reports false for a comment that never closes.
func skipTrivia(text string, i int) (next int, closed bool) {
	rest := text[i:]
	switch {
	case strings.HasPrefix(rest, "--"):
		for ; i < len(text) && text[i] != '\n' && text[i] != '\r'; i++ {
			if strings.HasPrefix(text[i:], "\\\n") {
				i++
			}
		}
		return i, true
	case strings.HasPrefix(rest, "/*"):
		return skipBlockComment(text, i)
	}
	if r, size := utf8.DecodeRuneInString(rest); isSpace(r) {
		return i + size, true
	}
	return i, true
}

func skipBlockComment(text string, i int) (next int, closed bool) {
	for depth := 0; i < len(text); {
		switch {
		case strings.HasPrefix(text[i:], "/*") && (depth == 0 || !strings.HasPrefix(text[i:], "/*+")):
			depth++
			i += 2
		case strings.HasPrefix(text[i:], "*/"):
			depth--
			i += 2
			if depth == 0 {
				return i, true
			}
		default:
			i++
		}
	}
	return len(text), false
}

func isSpace(r rune) bool {
	switch r {
	case ' ', '\t', '\n', '\r', '\f', '\v', 0xa0, 0x1680, 0x2028, 0x202f, 0x205f, 0x3000, 0xfeff:
		return true
	default:
		return r >= 0x2000 && r <= 0x200a
	}
}
