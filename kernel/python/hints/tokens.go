package hints

import (
	"regexp"
	"strings"
)

type kind int

// The kinds follow the order of tokenPattern's groups.
const (
	comment kind = iota + 1
	quoted
	word
	symbol
)

// tokenPattern lets a string that is not closed run to the end of its line or, with three quotes, of the text.
var tokenPattern = regexp.MustCompile(`(#.*)` +
	`|("""(?s:\\.|.)*?(?:"""|\z)|'''(?s:\\.|.)*?(?:'''|\z)|"(?:\\.|[^"\n])*"?|'(?:\\.|[^'\n])*'?)` +
	`|([\pL\pN_]+)|([^\s\\])`)

type token struct {
	kind  kind
	text  string
	start int
}

// content gives the bounds of what stands between a string's quotes.
func (t token) content() (start, end int) {
	quote := t.text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(t.text, triple) {
		quote = triple
	}
	start = t.start + len(quote)
	return start, start + len(strings.TrimSuffix(t.text[len(quote):], quote))
}

type tokens []token

// tokensAt gives the word, string or comment that holds the cursor, or else an empty word, and the code before it.
func tokensAt(text string, cursor int) (before tokens, current token) {
	for _, match := range tokenPattern.FindAllStringSubmatchIndex(text, -1) {
		t := token{kind: comment, text: text[match[0]:match[1]], start: match[0]}
		for match[2*t.kind] < 0 {
			t.kind++
		}
		first, last := t.start+1, match[1]
		if t.kind == quoted {
			first, last = t.content()
		}
		switch {
		case t.start >= cursor:
			return before, token{kind: word, start: cursor}
		case t.kind != symbol && first <= cursor && cursor <= last:
			return before, t
		case t.kind != comment:
			before = append(before, t)
		}
	}
	return before, token{kind: word, start: cursor}
}

func (t tokens) last() string {
	if len(t) == 0 {
		return ""
	}
	return t[len(t)-1].text
}

// endsValue reports whether a bracket after the tokens would call or index something.
func (t tokens) endsValue() bool {
	return len(t) > 0 && (t[len(t)-1].kind == word && t.last() != "return" || t.last() == ")" || t.last() == "]")
}

// innermost gives the position of the last bracket that is still open, or -1.
func (t tokens) innermost() int {
	depth := 0
	for i := len(t) - 1; i >= 0; i-- {
		switch t[i].text {
		case ")", "]", "}":
			depth++
		case "(", "[", "{":
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

// opener gives the position of the partner of the bracket with which the tokens end.
func (t tokens) opener() int { return max(t[:len(t)-1].innermost(), 0) }

// openCall gives the tokens up to the name of the innermost call that is still open, looking out of lists and dicts.
func (t tokens) openCall() tokens {
	for at := t.innermost(); at >= 0; at = t[:at].innermost() {
		if t[at].text == "(" {
			return t[:at]
		}
	}
	return nil
}
