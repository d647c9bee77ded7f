// Package jsondoc reads and writes JSON as Spark does, and holds the rules of VARIANT, whose values are JSON text.
//
// It has a parser of its own because Spark accepts what strict parsers refuse, such as 'single quotes' and NaN, and
// because the order of keys, repeated keys and the spelling of numbers all show in Spark's answers.
package jsondoc

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Kind is the kind of a JSON value.
type Kind uint8

// The kinds of JSON value. A Fraction is a number with a point or an exponent, or NaN or an infinity.
const (
	Null Kind = iota
	Boolean
	Integer
	Fraction
	String
	Array
	Object
)

// Node is a JSON value.
type Node struct {
	Kind Kind
	mark uint8
	// Key is the value's name in the object that holds it.
	Key string
	// Text is a string's characters, or a number or boolean as it was written.
	Text  string
	Items []Node
}

// Dialect says what is accepted beyond strict JSON.
type Dialect struct {
	SingleQuotes, BareNames, Comments, LeadingZeros, AnyEscape, ControlChars, NonNumbers bool
	// marks is set for the text of a variant.
	marks bool
}

// MaxDepth is how deep arrays and objects may nest. It is Spark's limit too.
const MaxDepth = 1000

var (
	// ErrEmpty is the answer for a text that holds no value.
	ErrEmpty = errors.New("there is no JSON value")
	// ErrMalformed is the answer for any other text that is not JSON.
	ErrMalformed = errors.New("the text is not JSON")
)

// Parse reads the first value of a text. Like Spark, it does not look at what follows.
func Parse(text string, dialect Dialect) (Node, error) {
	p := parser{Dialect: dialect, rest: text, open: make([]Node, 0, 8)}
	if p.skip(); p.rest == "" {
		return Node{}, ErrEmpty
	}
	node, ok := p.value(0)
	if !ok {
		return Node{}, ErrMalformed
	}
	return node, nil
}

type parser struct {
	Dialect
	rest string
	// open holds the items of every array and object that is not yet closed.
	open []Node
}

func (p *parser) skip() {
	for p.rest != "" {
		switch char := p.rest[0]; {
		case char == ' ' || char == '\n' || char == '\t' || char == '\r':
			p.rest = p.rest[1:]
		case p.Comments && strings.HasPrefix(p.rest, "//"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case p.Comments && strings.HasPrefix(p.rest, "/*"):
			_, p.rest, _ = strings.Cut(p.rest[2:], "*/")
		default:
			return
		}
	}
}

func (p *parser) accept(char byte) bool {
	if p.skip(); p.rest == "" || p.rest[0] != char {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *parser) seesQuote() bool {
	p.skip()
	return p.rest != "" && (p.rest[0] == '"' || p.SingleQuotes && p.rest[0] == '\'')
}

func (p *parser) value(depth int) (Node, bool) {
	switch {
	case p.seesQuote():
		text, ok := p.quoted()
		return Node{Kind: String, Text: text, mark: p.takeMark()}, ok
	case p.accept('['):
		return p.container(Array, ']', depth)
	case p.accept('{'):
		return p.container(Object, '}', depth)
	default:
		node, ok := p.scalar(p.word())
		node.mark = p.takeMark()
		return node, ok
	}
}

func (p *parser) container(kind Kind, closing byte, depth int) (Node, bool) {
	if depth == MaxDepth {
		return Node{}, false
	}
	first := len(p.open)
	for !p.accept(closing) {
		if len(p.open) > first && !p.accept(',') {
			return Node{}, false
		}
		key, ok := "", true
		if kind == Object {
			key, ok = p.name()
		}
		if !ok {
			return Node{}, false
		}
		item, ok := p.value(depth + 1)
		if !ok {
			return Node{}, false
		}
		item.Key = key
		p.open = append(p.open, item)
	}
	items := append([]Node(nil), p.open[first:]...)
	p.open = p.open[:first]
	return Node{Kind: kind, Items: items}, true
}

func (p *parser) name() (name string, ok bool) {
	if p.seesQuote() {
		name, ok = p.quoted()
	} else if p.BareNames {
		name = p.word()
		ok = name != ""
	}
	return name, ok && p.accept(':')
}

// word takes a number, a keyword or a bare name.
func (p *parser) word() string {
	end := strings.IndexFunc(p.rest, func(char rune) bool {
		return !unicode.IsDigit(char) && !unicode.IsLetter(char) && !strings.ContainsRune("+-._$@#*", char)
	})
	if end < 0 {
		end = len(p.rest)
	}
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return word
}

func (p *parser) scalar(word string) (Node, bool) {
	switch word {
	case "null":
		return Node{}, true
	case "true", "false":
		return Node{Kind: Boolean, Text: word}, true
	case "NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF":
		return Node{Kind: Fraction, Text: word}, p.NonNumbers
	}
	unsigned := strings.TrimPrefix(word, "-")
	rest, ok := cutDigits(unsigned)
	if !ok || unsigned[0] == '0' && len(unsigned)-len(rest) > 1 && !p.LeadingZeros {
		return Node{}, false
	}
	if rest == "" {
		return Node{Kind: Integer, Text: word}, true
	}
	if rest[0] == '.' {
		rest, ok = cutDigits(rest[1:])
	}
	if ok && len(rest) > 1 && (rest[0] == 'e' || rest[0] == 'E') {
		if rest = rest[1:]; rest[0] == '+' || rest[0] == '-' {
			rest = rest[1:]
		}
		rest, ok = cutDigits(rest)
	}
	return Node{Kind: Fraction, Text: word}, ok && rest == ""
}

func cutDigits(text string) (rest string, found bool) {
	rest = strings.TrimLeft(text, "0123456789")
	return rest, len(rest) < len(text)
}

func (p *parser) quoted() (string, bool) {
	quote, text := p.rest[0], p.rest[1:]
	var unescaped []byte
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case char == quote && unescaped == nil:
			p.rest = text[i+1:]
			return text[:i], true
		case char == quote:
			p.rest = text[i+1:]
			return string(unescaped) + text[:i], true
		case char < ' ' && !p.ControlChars:
			return "", false
		case char == '\\':
			meant, size := p.escape(text[i+1:])
			if size == 0 {
				return "", false
			}
			unescaped = utf8.AppendRune(append(unescaped, text[:i]...), meant)
			text, i = text[i+1+size:], -1
		}
	}
	return "", false
}

// escape reads what follows a backslash. The size is zero if that is not valid.
func (p *parser) escape(text string) (char rune, size int) {
	char, size = utf8.DecodeRuneInString(text)
	if i := strings.IndexRune(`bfnrt"\/`, char); i >= 0 {
		return rune("\b\f\n\r\t\"\\/"[i]), 1
	}
	if char != 'u' {
		if p.AnyEscape || char == '\'' && p.SingleQuotes {
			return char, size
		}
		return 0, 0
	}
	first, ok := hexUnit(text, "u")
	switch second, paired := hexUnit(text[min(5, len(text)):], `\u`); {
	case !ok:
		return 0, 0
	case !utf16.IsSurrogate(first):
		return first, 5
	case paired && utf16.DecodeRune(first, second) != utf8.RuneError:
		return utf16.DecodeRune(first, second), 11
	default:
		return '?', 5
	}
}

func hexUnit(text, prefix string) (rune, bool) {
	digits, ok := strings.CutPrefix(text, prefix)
	if !ok || len(digits) < 4 {
		return 0, false
	}
	unit, err := strconv.ParseUint(digits[:4], 16, 16)
	return rune(unit), err == nil
}
