package documents

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"tarn/sparksql/functions/fn"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

const csvOptions = "sep delimiter quote escape nullValue emptyValue nanValue positiveInf negativeInf " +
	"ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace quoteAll header inferSchema"

func csvEntries() []fn.Entry {
	return []fn.Entry{
		{Name: "from_csv", Takes: "csvStr exact string, schema any" + optionsParam, Label: labelFirst(1), Resolve: resolveFromCSV, Go: fromCSV},
		{Name: "to_csv", Takes: "expr struct" + optionsParam, Returns: "string", Label: labelFirst(1), Resolve: resolveToCSV, Go: toCSV},
		{Name: "schema_of_csv", Takes: "csv const string" + optionsParam, Returns: "string", Label: labelFirst(1),
			Resolve: resolveSample(csvOptions), Go: schemaOfCSV},
	}
}

func resolveFromCSV(c *fn.Call) error {
	err := resolveRecord(csvOptions)(c)
	for _, field := range c.T.Fields {
		if field.Type.IsNested() || field.Type.Kind == types.KindVariant {
			return fn.Fail("UNSUPPORTED_DATATYPE", "A field of CSV cannot be read as %s.", field.Type.Quoted())
		}
	}
	return err
}

func resolveToCSV(c *fn.Call) error {
	if c.Arg(0).Contains(types.KindVariant) {
		return c.Mismatch("UNSUPPORTED_INPUT_TYPE", "a variant cannot be written as CSV")
	}
	_, err := resolveOptions(c, 1, csvOptions)
	return err
}

type csvSyntax struct {
	separator, quote, escape string
	trimLeft, trimRight      bool
	// empty is what two quotes with nothing between them are read as.
	empty string
}

// csvSyntax takes whether spaces are trimmed by default, which they are only when writing.
func (o *options) csvSyntax(trim bool) csvSyntax {
	return csvSyntax{
		separator: strings.ReplaceAll(o.text("sep", o.text("delimiter", ",")), `\t`, "\t"),
		quote:     o.text("quote", `"`),
		escape:    o.text("escape", `\`),
		empty:     o.text("emptyValue", ""),
		trimLeft:  o.flag("ignoreLeadingWhiteSpace", trim),
		trimRight: o.flag("ignoreTrailingWhiteSpace", trim),
	}
}

func isBlank(char rune) bool { return char <= ' ' }

func (s csvSyntax) trim(field string) string {
	if s.trimLeft {
		field = strings.TrimLeftFunc(field, isBlank)
	}
	if s.trimRight {
		field = strings.TrimRightFunc(field, isBlank)
	}
	return field
}

func (s csvSyntax) split(line string) []string {
	var fields []string
	for more := line != ""; more; {
		field, rest, found := strings.Cut(line, s.separator)
		more = found && s.separator != ""
		if field = s.trim(field); s.quote != "" && strings.HasPrefix(field, s.quote) {
			_, inside, _ := strings.Cut(line, s.quote)
			field, rest, more = s.quoted(inside)
			field = cmp.Or(field, s.empty)
		}
		fields, line = append(fields, field), rest
	}
	return fields
}

// quoted reads what follows an opening quote. If text follows the closing one, the quotes stay part of the field.
func (s csvSyntax) quoted(text string) (field, rest string, more bool) {
	if text == "" {
		return s.quote, "", false
	}
	var out strings.Builder
	for text != "" {
		after, escaped := strings.CutPrefix(text, s.escape)
		escaped = escaped && s.escape != ""
		switch {
		case escaped && strings.HasPrefix(after, s.quote):
			out.WriteString(s.quote)
			text = after[len(s.quote):]
		case escaped && strings.HasPrefix(after, s.escape):
			out.WriteString(s.escape)
			text = after[len(s.escape):]
		case strings.HasPrefix(text, s.quote):
			stray, rest, more := strings.Cut(text[len(s.quote):], s.separator)
			if strings.TrimFunc(stray, isBlank) == "" {
				return out.String(), rest, more
			}
			return s.quote + out.String() + s.quote + stray, rest, more
		default:
			out.WriteByte(text[0])
			text = text[1:]
		}
	}
	return out.String(), "", false
}

func fromCSV(c *fn.Call, args []value.Value) (value.Value, error) {
	o := optionsOf(c)
	texts := o.csvSyntax(false).split(args[0].(string))
	record, whole := make([]value.Value, len(c.T.Fields)), true
	for i, field := range c.T.Fields {
		switch {
		case o.isCorruptColumn(field):
		case len(texts) == 0:
			whole = false
		case texts[0] == "" || texts[0] == o.text("nullValue", ""):
			texts = texts[1:]
		default:
			record[i], texts = o.parse(o.standardNumber(texts[0], field.Type), field.Type), texts[1:]
			whole = whole && record[i] != nil
		}
	}
	if args[0] != "" && (!whole || len(texts) > 0) {
		return o.malformed(record, c.T, args[0].(string))
	}
	return record, nil
}

// standardNumber respells the words that the options give to NaN and the infinities.
func (o *options) standardNumber(text string, t types.Type) string {
	switch {
	case !t.IsFloating():
		return text
	case text == o.text("nanValue", "NaN"):
		return "NaN"
	case text == o.text("positiveInf", "Inf"):
		return "Infinity"
	case text == o.text("negativeInf", "-Inf"):
		return "-Infinity"
	default:
		return text
	}
}

func toCSV(c *fn.Call, args []value.Value) (value.Value, error) {
	o := optionsOf(c)
	s, always := o.csvSyntax(true), o.flag("quoteAll", false)
	fields := make([]string, len(c.Arg(0).Fields))
	for i, v := range args[0].([]value.Value) {
		text := s.trim(o.csvText(v, c.Arg(0).Fields[i].Type))
		if v != nil {
			text = cmp.Or(text, s.empty)
		}
		special := func(mark string) bool { return mark != "" && strings.Contains(text, mark) }
		if always || text == "" && v != nil || i == 0 && strings.HasPrefix(text, "#") ||
			slices.ContainsFunc([]string{s.separator, s.quote, "\n", "\r"}, special) {
			text = s.quote + strings.NewReplacer(s.quote, s.escape+s.quote, s.escape, s.escape+s.escape).Replace(text) + s.quote
		}
		fields[i] = text
	}
	if line := strings.Join(fields, s.separator); line != "" {
		return line, nil
	}
	return nil, nil
}

func (o *options) csvText(v value.Value, t types.Type) string {
	var parts []string
	add := func(prefix string, v value.Value, t types.Type) {
		text := o.csvText(v, t)
		if text == "" && v == nil {
			prefix = strings.TrimSuffix(prefix, " ")
		}
		parts = append(parts, prefix+text)
	}
	gap := func(i int) string { return strings.Repeat(", ", min(i, 1)) }
	switch {
	case v == nil:
		return o.text("nullValue", "")
	case t.Kind == types.KindArray:
		for i, element := range v.([]value.Value) {
			add(gap(i), element, *t.Elem)
		}
	case t.Kind == types.KindStruct:
		for i, field := range v.([]value.Value) {
			add(gap(i), field, t.Fields[i].Type)
		}
	case t.Kind == types.KindMap:
		for i, entry := range v.([]value.Entry) {
			add(gap(i)+o.csvText(entry.Key, *t.Key)+" -> ", entry.Value, *t.Elem)
		}
	default:
		return o.plain(v, t)
	}
	if t.Kind == types.KindStruct || t.Kind == types.KindMap {
		return "{" + strings.Join(parts, "") + "}"
	}
	return "[" + strings.Join(parts, "") + "]"
}

func schemaOfCSV(c *fn.Call, args []value.Value) (value.Value, error) {
	o := optionsOf(c)
	var fields types.Schema
	for i, text := range o.csvSyntax(false).split(args[0].(string)) {
		fields = append(fields, types.Field{Name: "_c" + strconv.Itoa(i), Type: o.guess(text, types.Int, types.Long)})
	}
	t, _ := settle(types.Struct(fields...), false)
	return describe(t, "STRUCT"), nil
}
