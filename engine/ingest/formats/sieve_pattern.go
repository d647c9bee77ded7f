package formats

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"tarn/engine/ingest/cell"
	"tarn/engine/ingest/infer"
	"tarn/engine/ingest/options"
	"tarn/engine/ingest/record"
	"tarn/sparksql/types"
)

// The patterns here are Java's. They repeat possessively, which takes neither stack nor second tries.
// unusual lists the characters that no usual line has: controls, and what Java makes of bytes that are not UTF-8.
const unusual = `\x00-\x08\x0a-\x1f\x{fffd}`

func literal(text string) string {
	var pattern strings.Builder
	for _, char := range text {
		if char >= 'a' && char <= 'z' || char >= 'A' && char <= 'Z' {
			pattern.WriteRune(char)
		} else {
			fmt.Fprintf(&pattern, `\x{%x}`, char)
		}
	}
	return pattern.String()
}

// anyOf leaves out empty patterns. With none left, it matches nothing.
func anyOf(patterns ...string) string {
	if patterns = slices.DeleteFunc(patterns, func(pattern string) bool { return pattern == "" }); len(patterns) == 0 {
		return "(?!)"
	}
	return "(?:" + strings.Join(patterns, "|") + ")"
}

func typeOf(fields types.Schema, name string) types.Type {
	if at := fields.Index(name); at >= 0 {
		return fields[at].Type
	}
	return types.String
}

// csvPattern takes the names that the file's columns have among the expected ones, which may be fewer.
func (s *Sieve) csvPattern(names []string, expected types.Schema) string {
	dialect, columns := s.first.table.dialect, s.first.Columns.Members
	if !strings.Contains(",;|\t", dialect.Separator) {
		return ""
	}
	names = append(slices.Clone(names), make([]string, len(columns))...)
	separator, escape := literal(dialect.Separator), ""
	if dialect.Escape != 0 {
		escape = literal(string(rune(dialect.Escape)))
	}
	bare, quoted := `[^"`+separator+unusual+`]`, `[^"`+escape+unusual+`]`
	cells := make([]string, len(columns))
	for i, column := range columns {
		usual, group := s.usual.AddMember(column.Name), &group{name: column.Name}
		var typed string
		switch {
		case column.Texts.IsFrozen():
			usual.Texts.Shape = cell.Text
			cells[i] = `"(?:` + quoted + `++|"")*+"|` + bare + `*+`
		case column.Texts.Shape.Has(cell.Text):
			typed, usual.Texts = column.Texts.Usual(typeOf(expected, names[i]))
			group.words = true
			cells[i] = anyOf(typed, cell.Word(bare)) + `|"` + anyOf(typed, cell.Word(quoted)) + `?"|`
		default:
			typed, usual.Texts = column.Texts.Usual(typeOf(expected, names[i]))
			cells[i] = anyOf(typed) + `|"` + anyOf(typed) + `?"|`
		}
		cells[i] = `(?>(` + cells[i] + `)(?=` + separator + `|\r?\z))`
		s.groups = append(s.groups, group)
	}
	notBlank := `(?=[\s\S]*?[^"` + separator + `\s\x85\p{Z}])`
	return `\A` + s.notHeader() + notBlank + strings.Join(cells, separator) + `\r?\z`
}

func (s *Sieve) notHeader() string {
	if !s.Header {
		return ""
	}
	header, _, _ := bytes.Cut(s.head, []byte("\n"))
	return `(?!` + literal(string(header)) + `\z)`
}

// jsonPatterns builds the pattern of a file's usual records.
type jsonPatterns struct {
	*Sieve
	// orders has each object's members in an order that the head's records keep to, as far as there is one.
	orders map[*infer.Column][]*infer.Column
}

const (
	jsonCharacter = `[^"\\\t` + unusual + `]`
	// stableEscapes are those that Tarn writes. otherEscapes leave out controls, and halves of surrogate pairs.
	stableEscapes = `\\["\\nrt]`
	otherEscapes  = `\\/|\\u(?i:d[89ab][\da-f]{2})\\u(?i:d[c-f][\da-f]{2})|\\u(?i:(?!00[01]|d[89a-f])[\da-f]{4})`
)

func (s *Sieve) jsonPattern(o *options.Options, expected types.Schema) string {
	p := &jsonPatterns{Sieve: s, orders: map[*infer.Column][]*infer.Column{}}
	// The head has been read once already, with no error.
	_ = drain(newJSONReader(bytes.NewReader(s.head), o), func(r *record.Record) error {
		p.learnOrder(s.first.Columns, &r.Node)
		return nil
	})
	s.respelled = bytes.Contains(s.head, []byte(`\u`)) || bytes.Contains(s.head, []byte(`\/`))
	return `\A` + p.object(s.first.Columns, s.usual, expected, true) + ` *+\r?\z`
}

func (p *jsonPatterns) learnOrder(column *infer.Column, node *record.Node) {
	next := 0
	for i := range node.Children {
		child := &node.Children[i]
		if node.Kind == record.Array {
			p.learnOrder(column.Element, child)
		} else if member := column.Member(child.Key, i); member != nil {
			at := slices.Index(p.orders[column], member)
			if at < 0 {
				at, p.orders[column] = next, slices.Insert(p.orders[column], next, member)
			}
			next = at + 1
			p.learnOrder(member, child)
		}
	}
}

// object matches each member at most once. Those of a record are the pattern's groups.
func (p *jsonPatterns) object(column, usual *infer.Column, expected types.Schema, isRecord bool) string {
	pattern := `\{ *+`
	for _, member := range p.orders[column] {
		if strings.ContainsFunc(member.Name, func(char rune) bool { return char < ' ' || strings.ContainsRune("\"\\\ufffd", char) }) {
			continue
		}
		var top *group
		open := "(?:"
		if isRecord {
			top, open = &group{name: member.Name}, "("
			p.groups = append(p.groups, top)
		}
		value := p.value(member, usual.AddMember(member.Name), typeOf(expected, member.Name), top)
		pattern += `(?:"` + literal(member.Name) + `" *+: *+` + open + value + `) *+(?:, *+(?=")|(?=\})))?+`
	}
	return pattern + `\}`
}

// value matches what a column usually holds. Top is nil within an object or array.
func (p *jsonPatterns) value(column, usual *infer.Column, t types.Type, top *group) string {
	patterns := []string{"null"}
	add := func(kind record.Kind, pattern string) {
		if pattern != "" {
			usual.Include(kind)
			patterns = append(patterns, pattern)
		}
	}
	if column.Holds(record.Boolean) {
		add(record.Boolean, "true|false")
	}
	var numbers string
	numbers, usual.Numbers = column.Numbers.Usual(t)
	add(record.Number, numbers)
	add(record.String, p.text(column, usual, t, top))
	switch hasWords := column.Texts.Shape.Has(cell.Text) && !column.Texts.IsFrozen(); {
	case hasWords && top != nil:
		top.words = true
		patterns = append(patterns, `"`+cell.Word(jsonCharacter)+`"`)
	case hasWords:
		usual.Texts.Shape |= cell.Text
		add(record.String, `"`+cell.Word(jsonCharacter)+`"`)
	}
	if column.Holds(record.Object) {
		add(record.Object, p.object(column, usual, t.Fields, false))
	}
	if column.Holds(record.Array) {
		element := types.String
		if t.Kind == types.KindArray {
			element = *t.Elem
		}
		usual.Element = &infer.Column{}
		add(record.Array, `\[ *+(?:`+p.value(column.Element, usual.Element, element, nil)+` *+(?:, *+(?!\])|(?=\])))*+\]`)
	}
	return anyOf(patterns...)
}

// text matches a column's usual strings, apart from its words.
func (p *jsonPatterns) text(column, usual *infer.Column, t types.Type, top *group) (pattern string) {
	if column.Texts.IsFrozen() {
		usual.Texts.Shape = cell.Text
		escapes := stableEscapes
		if top != nil || p.respelled {
			escapes += "|" + otherEscapes
		}
		return `"(?:` + jsonCharacter + `++|` + escapes + `)*+"`
	}
	if t.IsNumeric() {
		return ""
	}
	if pattern, usual.Texts = column.Texts.Usual(t); pattern == "" {
		return ""
	}
	return `"` + pattern + `"`
}
