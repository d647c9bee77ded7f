package documents

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"tarn/sparksql/functions/fn"
	"tarn/sparksql/jsondoc"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

const xmlOptions = "rowTag attributePrefix valueTag excludeAttribute nullValue ignoreSurroundingSpaces inferSchema indent"

func xmlEntries() []fn.Entry {
	return []fn.Entry{
		{Name: "from_xml", Takes: "xmlStr exact string, schema any" + optionsParam, Label: labelFirst(1), Resolve: resolveRecord(xmlOptions), Go: fromXML},
		{Name: "to_xml", Takes: "expr struct" + optionsParam, Returns: "string", Label: labelFirst(1), Go: toXML,
			Resolve: func(c *fn.Call) error {
				_, err := resolveOptions(c, 1, xmlOptions)
				return err
			}},
		{Name: "schema_of_xml", Takes: "xml const string" + optionsParam, Returns: "string", Label: labelFirst(1),
			Resolve: resolveSample(xmlOptions), Go: schemaOfXML},
	}
}

// element is an XML element under the names that Spark gives its parts.
// Its parts are its attributes, its children and its runs of text, in that order of first appearance.
type element struct {
	name, text string
	parts      []element
}

func (o *options) valueTag() string { return o.text("valueTag", "_VALUE") }

func qualified(name xml.Name) string {
	return strings.TrimPrefix(name.Space+":"+name.Local, ":")
}

// parseXML reads the root element. It resolves no entity beyond XML's own five.
func (o *options) parseXML(text string) (element, bool) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = alreadyDecoded
	open := []element{{}}
	for len(open[0].parts) == 0 && len(open) <= jsondoc.MaxDepth {
		token, err := decoder.RawToken()
		if err != nil {
			break
		}
		top := &open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			o.endRun(top)
			open = append(open, element{name: qualified(token.Name), parts: o.attributes(token)})
		case xml.CharData:
			if len(open) > 1 {
				top.text += string(token)
			}
		case xml.EndElement:
			if top.name != qualified(token.Name) {
				return element{}, false
			}
			if len(top.parts) > 0 {
				o.endRun(top)
			}
			top.text, open = o.trimmed(top.text), open[:len(open)-1]
			open[len(open)-1].parts = append(open[len(open)-1].parts, *top)
		}
	}
	if len(open[0].parts) == 0 {
		return element{}, false
	}
	return open[0].parts[0], true
}

// alreadyDecoded ignores a document's own word on its encoding, since a string is characters already.
func alreadyDecoded(_ string, input io.Reader) (io.Reader, error) { return input, nil }

func (o *options) attributes(start xml.StartElement) []element {
	var parts []element
	for _, attribute := range start.Attr {
		if !o.flag("excludeAttribute", false) {
			parts = append(parts, element{name: o.text("attributePrefix", "_") + qualified(attribute.Name), text: o.trimmed(attribute.Value)})
		}
	}
	return parts
}

func (o *options) trimmed(text string) string {
	if o.flag("ignoreSurroundingSpaces", true) {
		return strings.TrimFunc(text, isBlank)
	}
	return text
}

// endRun makes a part of the text that an element has gathered, unless that is only space.
func (o *options) endRun(e *element) {
	if strings.TrimFunc(e.text, isBlank) != "" {
		e.parts = append(e.parts, element{name: o.valueTag(), text: o.trimmed(e.text)})
	}
	e.text = ""
}

func fromXML(c *fn.Call, args []value.Value) (value.Value, error) {
	o := optionsOf(c)
	root, ok := o.parseXML(args[0].(string))
	var record value.Value
	if ok {
		record, ok = o.readFields(root, c.T.Fields)
	}
	if !ok {
		return o.malformed(record, c.T, args[0].(string))
	}
	return record, nil
}

// readFields stops at the first part that does not fit, and gives the fields up to there.
func (o *options) readFields(e element, fields types.Schema) (value.Value, bool) {
	o.endRun(&e)
	values := make([]value.Value, len(fields))
	for _, part := range e.parts {
		at := slices.IndexFunc(fields, func(field types.Field) bool { return field.Name == part.name })
		if at < 0 {
			continue
		}
		t := fields[at].Type
		if t.Kind == types.KindArray {
			t = *t.Elem
		}
		v, ok := o.readElement(part, t)
		if !ok {
			return values, false
		}
		if fields[at].Type.Kind == types.KindArray {
			earlier, _ := values[at].([]value.Value)
			v = append(earlier, v)
		}
		values[at] = v
	}
	return values, true
}

func (o *options) readElement(e element, t types.Type) (value.Value, bool) {
	switch t.Kind {
	case types.KindStruct:
		return o.readFields(e, t.Fields)
	case types.KindMap:
		entries := []value.Entry{}
		for _, part := range e.parts {
			v, ok := o.readElement(part, *t.Elem)
			if !ok || t.Key.Kind != types.KindString {
				return nil, false
			}
			entries = append(entries, value.Entry{Key: part.name, Value: v})
		}
		return entries, true
	case types.KindArray, types.KindVariant:
		return nil, false
	}
	text := o.innerXML(e)
	switch {
	case text == o.text("nullValue", "\x00") || text == "" && t.Kind != types.KindString:
		return nil, true
	case t.Kind == types.KindBoolean && (text == "0" || text == "1"):
		return text == "1", true
	}
	v := o.parse(text, t)
	return v, v != nil
}

// innerXML gives an element's text, with any children written out again.
func (o *options) innerXML(e element) string {
	text := e.text
	for _, part := range e.parts {
		switch {
		case part.name == o.valueTag():
			text += part.text
		case !o.isAttribute(part.name):
			text += "<" + part.name
			for _, inner := range part.parts {
				if o.isAttribute(inner.name) {
					text += o.attributeText(inner.name, inner.text)
				}
			}
			text += ">" + o.innerXML(part) + "</" + part.name + ">"
		}
	}
	return text
}

func (o *options) isAttribute(name string) bool {
	prefix := o.text("attributePrefix", "_")
	return prefix != "" && strings.HasPrefix(name, prefix) && name != o.valueTag()
}

func (o *options) attributeText(name, text string) string {
	return " " + strings.TrimPrefix(name, o.text("attributePrefix", "_")) + `="` + text + `"`
}

func schemaOfXML(c *fn.Call, args []value.Value) (value.Value, error) {
	o := optionsOf(c)
	root, ok := o.parseXML(args[0].(string))
	if !ok {
		return nil, fn.Fail("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", "The sample is not XML: %.200s", args[0])
	}
	o.endRun(&root)
	t, _ := settle(o.xmlFields(root), false)
	return describe(t, "STRUCT"), nil
}

// xmlFields makes an array of each part that is repeated.
func (o *options) xmlFields(e element) types.Type {
	var fields types.Schema
	for _, part := range e.parts {
		t := o.guess(part.text, types.Long)
		if len(part.parts) > 0 {
			t = o.xmlFields(part)
		}
		at := slices.IndexFunc(fields, func(field types.Field) bool { return field.Name == part.name })
		if at < 0 {
			fields = append(fields, types.Field{Name: part.name, Type: t})
			continue
		}
		earlier := fields[at].Type
		if earlier.Kind == types.KindArray {
			earlier = *earlier.Elem
		}
		fields[at].Type = types.Array(merge(o.asRecordBeside(earlier, t), o.asRecordBeside(t, earlier), types.String))
	}
	return structOf(fields, types.String)
}

// asRecordBeside turns plain text into a struct's value when the same element elsewhere has attributes.
func (o *options) asRecordBeside(t, other types.Type) types.Type {
	if t.Kind == types.KindStruct || other.Fields.Index(o.valueTag()) < 0 {
		return t
	}
	return types.Struct(types.Field{Name: o.valueTag(), Type: t})
}
