package javaregex

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// piece is part of a pattern, spelled for both engines.
type piece struct {
	regexp2, re2 string
	// nullable pieces can match nothing.
	nullable bool
}

func chars(s set) piece { return piece{regexp2: s.String(), re2: s.String()} }

func (x piece) wrap(before, after string) piece {
	return piece{regexp2: before + x.regexp2 + after, re2: before + x.re2 + after, nullable: x.nullable}
}

func join(pieces []piece, separator string) piece {
	backtracking, linear := make([]string, len(pieces)), make([]string, len(pieces))
	for i, each := range pieces {
		backtracking[i], linear[i] = each.regexp2, each.re2
	}
	return piece{regexp2: strings.Join(backtracking, separator), re2: strings.Join(linear, separator)}
}

// translate spells out every class and flag, so that the engines' own ideas of them never matter.
func (p *parser) translate() (whole piece, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case syntaxError:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	whole = p.alternation()
	if !p.done() {
		p.fail("Unmatched closing ')'")
	}
	return whole, nil
}

func (p *parser) alternation() piece {
	defer p.descend()()
	var branches []piece
	nullable := false
	for more := true; more; more = p.accept("|") {
		branch := p.sequence()
		nullable = nullable || branch.nullable
		branches = append(branches, branch)
	}
	whole := join(branches, "|")
	whole.nullable = nullable
	return whole
}

func (p *parser) sequence() piece {
	var items []piece
	nullable := true
	for p.skipComments(); !p.done() && !p.sees("|") && !p.sees(")"); p.skipComments() {
		item := p.quantified(p.atom())
		nullable = nullable && item.nullable
		items = append(items, item)
	}
	whole := join(items, "")
	whole.nullable = nullable
	return whole
}

// counted leaves out leading zeros, with which RE2 would take the braces for text.
var counted = regexp.MustCompile(`^0*(\d{1,9})(?:(,)(?:0*(\d{1,9}))?)?$`)

func (p *parser) quantified(item piece) piece {
	p.skipComments()
	quantifier := p.run("*+?", 1)
	optional := quantifier != "+"
	if quantifier == "" {
		if !p.accept("{") {
			return item
		}
		bounds := counted.FindStringSubmatch(p.until('}', "Unclosed counted closure"))
		if bounds == nil {
			p.fail("Illegal repetition")
		}
		least, _ := strconv.Atoi(bounds[1])
		if most, err := strconv.Atoi(bounds[3]); err == nil && most < least {
			p.fail("Illegal repetition range")
		}
		quantifier, optional = "{"+bounds[1]+bounds[2]+bounds[3]+"}", least == 0
	}
	// The engines disagree on what an empty turn of a loop captures.
	p.backtracks = p.backtracks || item.nullable
	item = item.wrap("(?:", ")"+quantifier)
	item.nullable = item.nullable || optional
	switch p.run("?+", 1) {
	case "?":
		return item.wrap("", "?")
	case "+":
		p.backtracks = true
		return item.wrap("(?>", ")")
	}
	return item
}

func (p *parser) atom() piece {
	switch char := p.take(); char {
	case '(':
		return p.group()
	case '[':
		return chars(p.class())
	case '\\':
		return p.escape()
	case '.':
		if p.flags&dotAll != 0 {
			return chars(set(nil).complement())
		}
		return chars(p.lineEnds().complement())
	case '^':
		if p.flags&multiline == 0 {
			return p.assertion(`\A`, `\A`)
		}
		// Java's multi-line ^ never matches at the end, even of an empty text.
		return p.backtracking(`(?:\A|(?<=`+p.lineEnds().String()+`))`+p.outsideCRLF()+`(?!\z)`, true)
	case '$':
		if p.flags&multiline == 0 {
			return p.beforeLastLineEnd()
		}
		return p.assertion(`(?=`+p.lineEnds().String()+`|\z)`+p.outsideCRLF(), `\z`)
	case '*', '+', '?':
		p.fail(fmt.Sprintf("Dangling meta character '%c'", char))
		return piece{}
	case '{':
		p.at--
		return piece{nullable: true}
	default:
		return chars(p.fold(single(char)))
	}
}

func (p *parser) lineEnds() set {
	if p.flags&unixLines != 0 {
		return single('\n')
	}
	return lineEnds
}

func (p *parser) outsideCRLF() string {
	if p.flags&unixLines != 0 {
		return ""
	}
	return `(?!(?<=\r)\n)`
}

func (p *parser) beforeLastLineEnd() piece {
	if p.flags&unixLines != 0 {
		return p.assertion(`(?=\n?\z)`, `\z`)
	}
	return p.assertion(`(?=(?:\r\n|`+lineEnds.String()+`)?\z)`+p.outsideCRLF(), `\z`)
}

// assertion takes the exact spelling, and one for RE2 that is right in plain text.
func (p *parser) assertion(exact, plain string) piece {
	p.asserts = true
	p.plainOnly = p.plainOnly || exact != plain
	return piece{regexp2: exact, re2: plain, nullable: true}
}

func (p *parser) backtracking(text string, nullable bool) piece {
	p.backtracks = true
	return piece{regexp2: text, nullable: nullable}
}

const wordChar = `[\p{L}\p{Nd}\p{Mn}_]`

func (p *parser) escape() piece {
	letter := p.take()
	if class := p.classEscape(letter); class != nil {
		return chars(class)
	}
	switch letter {
	case 'A', 'z':
		return p.assertion(`\`+string(letter), `\`+string(letter))
	case 'Z':
		return p.beforeLastLineEnd()
	case 'b':
		if p.sees("{g}") {
			p.fail(`Tarn does not support \b{g}`)
		}
		return p.assertion(`(?:(?<=`+wordChar+`)(?!`+wordChar+`)|(?<!`+wordChar+`)(?=`+wordChar+`))`, `\b`)
	case 'B':
		return p.assertion(`(?:(?<=`+wordChar+`)(?=`+wordChar+`)|(?<!`+wordChar+`)(?!`+wordChar+`))`, `\B`)
	case 'G':
		return p.backtracking(`\G`, true)
	case 'X':
		return p.backtracking(`\X`, false)
	case 'R':
		return chars(verticalSpace).wrap(`(?:\r\n|`, ")")
	case 'k':
		if !p.accept("<") {
			p.fail(`\k is not followed by '<'`)
		}
		name := p.until('>', "Named capturing group is missing trailing '>'")
		if p.names[name] == 0 {
			p.fail("Named capturing group <" + name + "> does not exist")
		}
		return p.backreference(p.names[name])
	case '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return p.backreference(longestGroupNumber(p.text, &p.at, int(letter-'0'), p.groups))
	default:
		return chars(p.fold(single(p.charEscape(letter))))
	}
}

// longestGroupNumber takes further digits while they still name a group.
func longestGroupNumber(text []rune, at *int, number, groups int) int {
	for ; *at < len(text) && text[*at] >= '0' && text[*at] <= '9'; *at++ {
		longer := number*10 + int(text[*at]-'0')
		if longer > groups {
			break
		}
		number = longer
	}
	return number
}

func (p *parser) backreference(group int) piece {
	switch {
	case group > p.groups:
		return p.backtracking(`(?!)`, true)
	case p.flags&ignoreCase != 0:
		return p.backtracking(fmt.Sprintf(`(?i:\%d)`, group), true)
	default:
		return p.backtracking(fmt.Sprintf(`(?:\%d)`, group), true)
	}
}

var groupName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]*$`)

func (p *parser) group() piece {
	outer := p.flags
	opening := p.groupOpening()
	if opening == "" {
		return piece{nullable: true}
	}
	body := p.alternation().wrap(opening, ")")
	if !p.accept(")") {
		p.fail("Unclosed group")
	}
	p.flags = outer
	body.nullable = body.nullable || strings.ContainsAny(opening, "=!")
	return body
}

// groupOpening returns nothing for (?flags), which holds to the end of the group around it.
func (p *parser) groupOpening() string {
	for _, special := range []string{"?=", "?!", "?<=", "?<!", "?>"} {
		if p.accept(special) {
			p.backtracks = true
			return "(" + special
		}
	}
	switch {
	case p.accept("?<"):
		name := p.until('>', "Named capturing group is missing trailing '>'")
		if !groupName.MatchString(name) || p.names[name] != 0 {
			p.fail("Named capturing group <" + name + "> is misspelt or already defined")
		}
		p.names[name] = p.groups + 1
	case p.accept("?"):
		p.flags |= p.flagList()
		if p.accept("-") {
			p.flags &^= p.flagList()
		}
		if p.accept(")") {
			return ""
		}
		if !p.accept(":") {
			p.fail("Unknown inline modifier")
		}
		return "(?:"
	}
	p.groups++
	return "("
}

func (p *parser) flagList() flags {
	var named flags
	for _, letter := range p.run(flagLetters, len(p.text)) {
		named |= 1 << strings.IndexRune(flagLetters, letter)
	}
	return named
}
