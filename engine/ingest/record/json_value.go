package record

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Leniency is a set of departures from JSON. The standard library reads none of them, and Spark has an option for most.
type Leniency uint16

const (
	Comments Leniency = 1 << iota
	SingleQuotes
	UnquotedNames
	NonNumericNumbers
	LeadingZeros
	AnyEscape
	ControlCharacters
	TrailingCommas
	// LoneSurrogate is always allowed, and becomes U+FFFD.
	LoneSurrogate
)

// errShort says that the text ended inside a value.
var errShort = errors.New("the text ends before the record does")

type parser struct {
	arena
	allowed, used Leniency
	data          []byte
	at            int
	unescaped     []byte
}

func (p *parser) allow(departure Leniency) bool {
	p.used |= departure & p.allowed
	return p.allowed&departure != 0
}

func (p *parser) unexpected(wanted string) error {
	if p.at >= len(p.data) {
		return errShort
	}
	found, _ := utf8.DecodeRune(p.data[p.at:])
	return fmt.Errorf("found %q in place of %s", found, wanted)
}

// peek skips white space and comments, and returns the next byte, or zero at the end.
func (p *parser) peek() byte {
	for p.at < len(p.data) {
		switch b := p.data[p.at]; {
		case b == ' ' || b == '\n' || b == '\r' || b == '\t':
			p.at++
		case b != '/' || !p.skipComment():
			return b
		}
	}
	return 0
}

func (p *parser) skipComment() bool {
	rest := p.data[p.at+1:]
	if len(rest) > 0 && rest[0] != '/' && rest[0] != '*' || !p.allow(Comments) {
		return false
	}
	closer := []byte("\n")
	if len(rest) > 0 && rest[0] == '*' {
		closer = []byte("*/")
	}
	_, after, _ := bytes.Cut(rest, closer)
	p.at = len(p.data) - len(after)
	return true
}

func (p *parser) value(depth int) (node Node, err error) {
	switch b := p.peek(); {
	case b == '{':
		return p.container(Object, '}', depth)
	case b == '[':
		return p.container(Array, ']', depth)
	case b == '"' || b == '\'' && p.allow(SingleQuotes):
		node.Kind = String
		node.Text, err = p.quoted()
		return node, err
	}
	start := p.at
	node.Text = p.word()
	switch string(node.Text) {
	case "null":
		return Node{}, nil
	case "true", "false":
		node.Kind = Boolean
	case "NaN", "Infinity", "+Infinity", "-Infinity", "INF", "+INF", "-INF":
		if p.allow(NonNumericNumbers) {
			node.Kind = Number
		}
	default:
		node.Text, node.Kind = p.number(node.Text)
	}
	if node.Kind == Null {
		if p.at < len(p.data) {
			p.at = start
		}
		return node, p.unexpected("a value")
	}
	return node, nil
}

func (p *parser) word() []byte {
	start := p.at
	for ; p.at < len(p.data); p.at++ {
		b := p.data[p.at]
		if b-'0' > 9 && b|0x20-'a' > 'z'-'a' && b != '.' && b != '-' && b != '+' && b != '_' && b != '$' && b < utf8.RuneSelf {
			break
		}
	}
	return p.data[start:p.at]
}

func skipDigits(text []byte) (rest []byte, found bool) {
	at := 0
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return text[at:], at > 0
}

// number gives Null as the kind of a word that is not a number.
func (p *parser) number(word []byte) ([]byte, Kind) {
	unsigned := bytes.TrimPrefix(word, []byte("-"))
	rest, ok := skipDigits(unsigned)
	whole := len(unsigned) - len(rest)
	if ok && len(rest) > 0 && rest[0] == '.' {
		rest, ok = skipDigits(rest[1:])
	}
	if ok && len(rest) > 1 && rest[0]|0x20 == 'e' {
		if rest[1] == '-' || rest[1] == '+' {
			rest = rest[1:]
		}
		rest, ok = skipDigits(rest[1:])
	}
	if !ok || len(rest) > 0 {
		return nil, Null
	}
	if zeros := whole - 1 - len(bytes.TrimLeft(unsigned[:whole-1], "0")); zeros > 0 {
		if !p.allow(LeadingZeros) {
			return nil, Null
		}
		word = append(bytes.Clone(word[:len(word)-len(unsigned)]), unsigned[zeros:]...)
	}
	return word, Number
}

func (p *parser) container(kind Kind, closer byte, depth int) (Node, error) {
	start := p.at
	if depth >= MaxDepth {
		return Node{}, fmt.Errorf("the record nests deeper than the limit of %d levels", MaxDepth)
	}
	p.at++
	mark := len(p.open)
	for p.peek() != closer {
		if len(p.open) > mark {
			if p.peek() != ',' {
				return Node{}, p.unexpected(fmt.Sprintf("',' or %q", closer))
			}
			p.at++
			if p.peek() == closer && p.allow(TrailingCommas) {
				break
			}
		}
		key, err := p.key(kind)
		if err != nil {
			return Node{}, err
		}
		child, err := p.value(depth + 1)
		if err != nil {
			return Node{}, err
		}
		if len(p.open)+len(p.closed) == maxValues {
			return Node{}, errTooManyValues
		}
		child.Key = key
		p.open = append(p.open, child)
	}
	p.at++
	return Node{Kind: kind, Text: p.data[start:p.at], Children: p.close(mark)}, nil
}

func (p *parser) key(kind Kind) (key []byte, err error) {
	if kind != Object {
		return nil, nil
	}
	if b := p.peek(); b == '"' || b == '\'' && p.allow(SingleQuotes) {
		if key, err = p.quoted(); err != nil {
			return nil, err
		}
	} else if p.allowed&UnquotedNames != 0 {
		key = p.word()
		p.used |= UnquotedNames
		if len(key) == 0 {
			return nil, p.unexpected("a name")
		}
	} else {
		return nil, p.unexpected("a name in quotes")
	}
	if p.peek() != ':' {
		return nil, p.unexpected("':'")
	}
	p.at++
	return key, nil
}

func (p *parser) quoted() ([]byte, error) {
	data, quote := p.data, p.data[p.at]
	start, mark := p.at+1, len(p.unescaped)
	run := start
	for at := start; at < len(data); at++ {
		switch b := data[at]; {
		case b == quote:
			p.at = at + 1
			if run == start {
				return data[run:at], nil
			}
			p.unescaped = append(p.unescaped, data[run:at]...)
			return p.unescaped[mark:], nil
		case b == '\\':
			p.unescaped, p.at = append(p.unescaped, data[run:at]...), at+1
			if err := p.escape(); err != nil {
				return nil, err
			}
			run, at = p.at, p.at-1
		case b < ' ' && !p.allow(ControlCharacters):
			p.at = at
			return nil, p.unexpected("a closing quote")
		}
	}
	return nil, errShort
}

func (p *parser) escape() error {
	if p.at == len(p.data) {
		return errShort
	}
	b := p.data[p.at]
	if b == 'u' {
		return p.codePoint()
	}
	if i := bytes.IndexByte([]byte(`"\/bfnrt`), b); i >= 0 {
		b = "\"\\/\b\f\n\r\t"[i]
	} else if (b != '\'' || !p.allow(SingleQuotes)) && !p.allow(AnyEscape) {
		return p.unexpected("an escape")
	}
	p.unescaped = append(p.unescaped, b)
	p.at++
	return nil
}

func (p *parser) codePoint() error {
	if p.at+5 > len(p.data) {
		return errShort
	}
	unit, err := strconv.ParseUint(string(p.data[p.at+1:p.at+5]), 16, 16)
	if err != nil {
		return p.unexpected("an escape with four hexadecimal digits")
	}
	p.at += 5
	r := rune(unit)
	if rest := p.data[p.at:]; utf16.IsSurrogate(r) && len(rest) >= 6 && rest[0] == '\\' && rest[1] == 'u' {
		low, err := strconv.ParseUint(string(rest[2:6]), 16, 16)
		if pair := utf16.DecodeRune(r, rune(low)); err == nil && pair != utf8.RuneError {
			r = pair
			p.at += 6
		}
	}
	if utf16.IsSurrogate(r) {
		p.used |= LoneSurrogate
	}
	p.unescaped = utf8.AppendRune(p.unescaped, r)
	return nil
}
