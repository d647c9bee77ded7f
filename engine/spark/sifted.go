package spark

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tarn/engine/exec"
	"tarn/sparksql/sparkprint"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

// readUsualLines gives a table of a sifted part's lines. In it, token0, token1 and so on are each column's value as the
// file spells it, and text0, text1 and so on are the same without quotes and escapes. Both are NULL for no value.
func (l *leaves) readUsualLines(part *exec.FilePart, paths []string) string {
	var groups string
	var tokens, texts []string
	for i := range part.Columns {
		// No line holds a line feed, so one match gives all its groups.
		groups += fmt.Sprintf("\n$%d", i+1)
		token := fmt.Sprintf("token%d", i)
		tokens = append(tokens, fmt.Sprintf("nullif(nullif(get(tokens, %d), ''), %s) AS %s", i+1, nullToken[part.Format], token))
		texts = append(texts, fmt.Sprintf("%s AS text%d", unquote(part.Format, token), i))
	}
	// As the array of a generator, the match is not repeated for each of its uses.
	matched := fmt.Sprintf(`%s LATERAL VIEW explode(array(split(regexp_replace(line, %s, %s), '\n'))) AS tokens WHERE size(tokens) > 1`,
		l.readLines(paths), syntax.QuoteString(part.Sifting.Usual), syntax.QuoteString(groups))
	return fmt.Sprintf("(SELECT *, %s FROM (SELECT path, %s FROM %s))", strings.Join(texts, ", "), strings.Join(tokens, ", "), matched)
}

var nullToken = map[exec.FileFormat]string{exec.FileCSV: `'""'`, exec.FileJSON: `'null'`}

func unquote(format exec.FileFormat, token string) string {
	if format == exec.FileCSV {
		return strings.ReplaceAll(`if(startswith(@, '"'), replace(substring(@, 2, length(@) - 2), '""', '"'), @)`, "@", token)
	}
	return strings.ReplaceAll(`CASE WHEN left(@, 1) IN ('{', '[') THEN regexp_replace(@, r'("(?:[^"\\]++|\\.)*+")| +', '$1')
WHEN NOT startswith(@, '"') THEN @
WHEN contains(@, '\\') THEN get(from_json(concat('[', @, ']'), 'array<string>'), 0)
ELSE substring(@, 2, length(@) - 2) END`, "@", token)
}

// siftedText prints the texts for the scan's column at a position, which one of the part's columns fills.
func siftedText(part *exec.FilePart, into int, t types.Type) string {
	switch i := slices.IndexFunc(part.Columns, func(column exec.FileColumn) bool { return column.Into == into }); {
	case t.IsNested():
		return fmt.Sprintf("from_json(token%d, %s, map('mode', 'FAILFAST'))", i, syntax.QuoteString(textsOf(t).DDL()))
	case part.Columns[i].Misfits:
		return fmt.Sprintf("if(%s, NULL, text%d)", isMisfit(part, i), i)
	default:
		return fmt.Sprintf("text%d", i)
	}
}

func isMisfit(part *exec.FilePart, i int) string {
	return fmt.Sprintf("text%d RLIKE %s", i, syntax.QuoteString(part.Sifting.Misfit))
}

// rescued prints the JSON object of what a line's columns could not keep, or NULL.
func rescued(schema types.Schema, part *exec.FilePart, uri string) string {
	order := make([]int, len(part.Columns))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(part.Columns[a].Into, part.Columns[b].Into) })
	var members []string
	for _, i := range order {
		column, text := part.Columns[i], fmt.Sprintf("text%d", i)
		value := asJSONString(text)
		switch {
		case column.Misfits:
			value = fmt.Sprintf("if(%s, %s, NULL)", isMisfit(part, i), value)
		case column.Into >= 0:
			continue
		case part.Format == exec.FileJSON:
			value = fmt.Sprintf(`if(startswith(token%d, '"'), %s, %s)`, i, value, text)
		}
		members = append(members, fmt.Sprintf("concat(%s, ':', %s)", asJSONString(syntax.QuoteString(column.Name)), value))
	}
	if len(members) == 0 {
		return sparkprint.Literal(nil, schema[part.Sifting.RescueInto].Type)
	}
	end := "'}'"
	if part.Sifting.RescuePath {
		end = fmt.Sprintf(`',"_file_path":', %s, '}'`, asJSONString(uri))
	}
	return fmt.Sprintf("concat('{', nullif(concat_ws(',', %s), ''), %s)", strings.Join(members, ", "), end)
}

// asJSONString quotes text whose only control characters are tabs and line breaks.
func asJSONString(sql string) string {
	for _, escape := range []string{`'\\', r'\\'`, `'"', r'\"'`, `'\t', r'\t'`, `'\n', r'\n'`, `'\r', r'\r'`} {
		sql = "replace(" + sql + ", " + escape + ")"
	}
	return `concat('"', ` + sql + `, '"')`
}
