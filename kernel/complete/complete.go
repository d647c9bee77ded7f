// Package complete suggests what may stand at a cursor. The statement being typed rarely parses, so its table names and
// aliases are read from its words; their columns and types come from the analyzer, through a Catalog.
package complete

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"tarn/engine/report"
	"tarn/kernel/wire"
	"tarn/sparksql/functions"
	"tarn/sparksql/syntax"
)

// Catalog knows the tables that a user may read.
type Catalog interface {
	// Tables lists each table under every name that it can be written with.
	Tables() []syntax.Name
	// Columns is empty for a name that does not resolve.
	Columns(name syntax.Name) []report.Column
}

// maxRelations bounds the names that one request resolves.
const maxRelations = 30

const (
	part   = "(?:`[^`\n]+`|[\\pL_][\\pL\\pN_]*)"
	dotted = part + `(?:\.` + part + `)*`
	// beforeTable is what a table's name follows, in SQL and in a call such as spark.read.table("x").
	beforeTable = `(?:\b(?:from|join|into|update|table|view|describe)(?:\s+stream\b)?(?:\s*\(\s*|\s+)|(?:read|_stream)\()["']?`
)

var (
	typing     = regexp.MustCompile(`((?:` + part + `\.)*)(` + "`[^`\\s]*" + `|[\pL\pN_]*)$`)
	wantsTable = regexp.MustCompile(`(?i)` + beforeTable + `$`)
	tableStart = regexp.MustCompile(`(?i)` + beforeTable + `|,\s*`)
	relation   = regexp.MustCompile(`(?i)^(` + dotted + `)\)?(?:\s+(?:as\s+)?(` + part + `))?`)
	fromWord   = regexp.MustCompile(`(?i)\bfrom\b`)
	common     = regexp.MustCompile(`(?i)(` + part + `)\s+as\s*\(`)
	ignored    = regexp.MustCompile("`[^`\n]*`" + `|(?s)'(?:[^'\\]|\\.)*'?|--[^\n]*|/\*.*?(?:\*/|$)`)
)

// At completes a cell's text at an offset in UTF-16 units. In Python it offers names only within strings.
func At(catalog Catalog, text string, offset int, python bool) wire.Completions {
	units := utf16.Encode([]rune(text))
	offset = min(max(offset, 0), len(units))
	cursor := len(string(utf16.Decode(units[:offset])))
	before, statement, ok := surroundings(text, min(cursor, len(text)), python)
	if !ok {
		return wire.Completions{From: offset}
	}
	typed := typing.FindStringSubmatch(before)
	// With no qualifier this fails, and leaves the name empty.
	qualifier, _ := syntax.ParseName(strings.TrimSuffix(typed[1], "."))
	s := &suggestions{catalog: catalog, seen: map[string]bool{}}
	switch {
	case wantsTable.MatchString(strings.TrimSuffix(before, typed[0])):
		s.tables(qualifier, statement)
	case len(qualifier) > 0:
		s.members(qualifier, statement)
	default:
		s.columns(statement)
		s.words()
	}
	return wire.Completions{From: offset - len(utf16.Encode([]rune(typed[2]))), Options: s.options}
}

// surroundings gives the end of the text before the cursor and the statement that holds it, without strings and comments.
func surroundings(text string, cursor int, python bool) (before, statement string, ok bool) {
	const lookBack = 500
	if python {
		line := text[strings.LastIndexByte(text[:cursor], '\n')+1 : cursor]
		inString := strings.Count(line, `"`)%2 == 1 || strings.Count(line, "'")%2 == 1 || strings.Count(text[:cursor], `"""`)%2 == 1
		return text[max(0, cursor-lookBack):cursor], text, inString
	}
	blanked := []byte(text)
	for _, span := range ignored.FindAllStringIndex(text, -1) {
		if text[span[0]] == '`' {
			continue
		}
		if span[0] < cursor && cursor <= span[1] {
			return "", "", false
		}
		copy(blanked[span[0]:], strings.Repeat(" ", span[1]-span[0]))
	}
	text = string(blanked)
	start := strings.LastIndexByte(text[:cursor], ';') + 1
	statement, _, _ = strings.Cut(text[start:], ";")
	return text[max(start, cursor-lookBack):cursor], statement, true
}

type suggestions struct {
	catalog Catalog
	options []wire.Completion
	seen    map[string]bool
}

func (s *suggestions) add(label, kind, detail string) {
	if !s.seen[kind+label] {
		s.seen[kind+label] = true
		s.options = append(s.options, wire.Completion{Label: label, Kind: kind, Detail: detail})
	}
}

func (s *suggestions) tables(qualifier syntax.Name, statement string) {
	if len(qualifier) == 1 && strings.EqualFold(qualifier[0], "live") {
		qualifier = nil
	}
	for _, name := range s.catalog.Tables() {
		if left := len(name) - len(qualifier); left > 0 && slices.EqualFunc(name[:len(qualifier)], qualifier, strings.EqualFold) {
			s.add(syntax.QuoteIfNeeded(name[len(qualifier)]), []string{"table", "schema", "catalog"}[left-1], "")
		}
	}
	if len(qualifier) > 0 {
		return
	}
	for _, match := range common.FindAllStringSubmatch(statement, -1) {
		s.add(match[1], "table", "")
	}
	for _, name := range []string{"read_files", "range", "event_log", "expectation_history", "violations", "cdc_history", "table_changes"} {
		s.add(name, "function", "")
	}
	s.add("STREAM", "keyword", "")
}

type source struct {
	name  syntax.Name
	alias string
}

// sources finds what may be the statement's tables. A word that is none resolves to no columns.
func sources(statement string) []source {
	var found []source
	from := fromWord.FindStringIndex(statement)
	for _, span := range tableStart.FindAllStringIndex(statement, -1) {
		match := relation.FindStringSubmatch(statement[span[1]:])
		if match == nil || len(found) == maxRelations || statement[span[0]] == ',' && (from == nil || span[0] < from[0]) {
			continue
		}
		if name, err := syntax.ParseName(match[1]); err == nil {
			found = append(found, source{name: name, alias: strings.Trim(match[2], "`")})
		}
	}
	return found
}

func (s *suggestions) columns(statement string) {
	for _, each := range sources(statement) {
		s.offer(s.catalog.Columns(each.name))
	}
}

func (s *suggestions) offer(columns []report.Column) {
	for _, column := range columns {
		s.add(syntax.QuoteIfNeeded(column.Name), "column", column.Type)
	}
}

// members offers the columns of a table or alias, or the fields of a struct.
func (s *suggestions) members(qualifier syntax.Name, statement string) {
	for _, each := range sources(statement) {
		path := qualifier
		if strings.EqualFold(path[0], each.alias) || strings.EqualFold(path[0], each.name[len(each.name)-1]) {
			path = path[1:]
		}
		columns := s.catalog.Columns(each.name)
		for _, step := range path {
			columns = fields(columns, step)
		}
		s.offer(columns)
	}
}

func fields(columns []report.Column, name string) []report.Column {
	at := slices.IndexFunc(columns, func(column report.Column) bool { return strings.EqualFold(column.Name, name) })
	if at < 0 {
		return nil
	}
	// A type that cannot be read has no fields to offer.
	parsed, _ := syntax.ParseType(columns[at].Type)
	return report.Columns(parsed.Fields)
}

var parameterType = regexp.MustCompile(`(\w+) (?:[^,(<]|\([^)]*\)|<[^>]*>)+`)

func (s *suggestions) words() {
	for _, name := range functions.Names() {
		parameters := parameterType.ReplaceAllString(strings.ReplaceAll(functions.Lookup(name).Takes, "const ", ""), "$1")
		s.add(name, "function", "("+parameters+")")
	}
	for _, keyword := range syntax.Keywords() {
		s.add(keyword, "keyword", "")
	}
}
