package record

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// XMLShape says how elements become records. The fields are Spark's options.
type XMLShape struct {
	RowTag, AttributePrefix, ValueTag, NullValue   string
	KeepSpaces, ExcludeAttributes, IgnoreNamespace bool
}

// XMLReader reads each RowTag element as a record. It expands no entity beyond the five of XML itself.
type XMLReader struct {
	shape   XMLShape
	decoder *xml.Decoder
	source  *allowance
	// depth counts the open elements around the rows.
	depth int
	// values counts the elements and attributes within the record.
	values int
	record Record
}

// allowance stops the decoder, which has no limits of its own, in a record or a token that is too long.
type allowance struct {
	source io.Reader
	left   int
}

func (a *allowance) Read(p []byte) (int, error) {
	if a.left < 0 {
		return 0, fmt.Errorf("a record is longer than the limit of %d MiB", MaxBytes>>20)
	}
	n, err := a.source.Read(p)
	a.left -= n
	return n, err
}

var declaration = regexp.MustCompile(`^<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`)

// DeclaredEncoding gives the encoding that a document's declaration names, or nil.
func DeclaredEncoding(content io.Reader) encoding.Encoding {
	start, _ := io.ReadAll(io.LimitReader(content, 200))
	found := declaration.FindSubmatch(start)
	// A declaration that can be read byte by byte is not in UTF-16, whatever it says.
	if found == nil || bytes.HasPrefix(bytes.ToLower(found[1]), []byte("utf")) {
		return nil
	}
	named, _ := htmlindex.Get(string(found[1]))
	return named
}

// NewXMLReader reads UTF-8 text, whatever its declaration says.
func NewXMLReader(content io.Reader, shape XMLShape) *XMLReader {
	r := &XMLReader{shape: shape, source: &allowance{source: content}}
	r.decoder = xml.NewDecoder(r.source)
	r.decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	return r
}

// Next returns the next record, or io.EOF.
func (r *XMLReader) Next() (*Record, error) {
	for {
		r.source.left, r.values = MaxBytes, 0
		token, err := r.decoder.RawToken()
		if errors.Is(err, io.EOF) && r.depth > 0 {
			return nil, r.fault("the file ends inside an element")
		}
		if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.EndElement:
			r.depth--
		case xml.StartElement:
			if r.name(token.Name) != r.shape.RowTag && token.Name.Local != r.shape.RowTag {
				r.depth++
				continue
			}
			line, _ := r.decoder.InputPos()
			node, err := r.element(token, 0)
			if node.Kind == Cell {
				node.Key = []byte(r.shape.ValueTag)
				node = Node{Children: []Node{node}}
			}
			r.record = Record{Node: Node{Kind: Object, Children: node.Children}, Line: int64(line)}
			return &r.record, err
		}
	}
}

func (r *XMLReader) fault(format string, args ...any) error {
	line, _ := r.decoder.InputPos()
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}

func (r *XMLReader) name(name xml.Name) string {
	if name.Space == "" || r.shape.IgnoreNamespace {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

func (r *XMLReader) cell(key string, text []byte) Node {
	if !r.shape.KeepSpaces {
		text = bytes.TrimSpace(text)
	}
	if string(text) == r.shape.NullValue && len(text) > 0 {
		return Node{Key: []byte(key)}
	}
	return Node{Kind: Cell, Key: []byte(key), Text: text}
}

func (r *XMLReader) element(start xml.StartElement, depth int) (Node, error) {
	if depth >= MaxDepth {
		return Node{}, r.fault("the record nests deeper than the limit of %d levels", MaxDepth)
	}
	if r.values += min(depth, 1) + len(start.Attr); r.values > maxValues {
		return Node{}, r.fault("%v", errTooManyValues)
	}
	var members []Node
	for _, attribute := range start.Attr {
		if !r.shape.ExcludeAttributes && attribute.Name.Space != "xmlns" && attribute.Name.Local != "xmlns" {
			members = append(members, r.cell(r.shape.AttributePrefix+r.name(attribute.Name), []byte(attribute.Value)))
		}
	}
	var text []byte
	for {
		token, err := r.decoder.RawToken()
		if errors.Is(err, io.EOF) {
			return Node{}, r.fault("the file ends inside <%s>", r.name(start.Name))
		}
		if err != nil {
			return Node{}, err
		}
		switch token := token.(type) {
		case xml.CharData:
			text = append(text, token...)
		case xml.StartElement:
			members, text = r.withText(members, text), nil
			child, err := r.element(token, depth+1)
			if err != nil {
				return Node{}, err
			}
			members = append(members, child)
		case xml.EndElement:
			name := r.name(start.Name)
			if token.Name != start.Name {
				return Node{}, r.fault("<%s> is closed by </%s>", name, r.name(token.Name))
			}
			if len(members) == 0 {
				return r.cell(name, text), nil
			}
			return Node{Kind: Object, Key: []byte(name), Children: gatherRepeats(r.withText(members, text))}, nil
		}
	}
}

func (r *XMLReader) withText(members []Node, text []byte) []Node {
	if len(bytes.TrimSpace(text)) == 0 {
		return members
	}
	return append(members, r.cell(r.shape.ValueTag, text))
}

// gatherRepeats makes an array of the members that share a name.
func gatherRepeats(members []Node) []Node {
	gathered, first := members[:0], make(map[string]int, len(members))
	for _, member := range slices.Clone(members) {
		at, repeated := first[string(member.Key)]
		switch {
		case !repeated:
			first[string(member.Key)] = len(gathered)
			gathered = append(gathered, member)
		case gathered[at].Kind == Array:
			gathered[at].Children = append(gathered[at].Children, member)
		default:
			gathered[at] = Node{Kind: Array, Key: member.Key, Children: []Node{gathered[at], member}}
		}
	}
	return gathered
}
