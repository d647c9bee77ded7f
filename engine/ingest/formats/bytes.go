package formats

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"tarn/engine/ingest/options"
)

// A compressed file may unpack to the larger of these two.
const (
	unpackedBytes = 1 << 30
	unpackedRatio = 200
)

// startBytes is how much of a file is looked at to find its encoding.
const startBytes = 512

// headBytes is how much of a file's text is looked at to find its layout.
const headBytes = 128 << 10

func unpackLimit(in Input) int64 { return max(unpackedBytes, unpackedRatio*in.Content.Size()) }

// guarded ends a read when its context does, or when it has given more than a limit.
type guarded struct {
	ctx         context.Context
	source      io.Reader
	read, limit int64
}

func (g *guarded) Read(p []byte) (int, error) {
	if err := g.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := g.source.Read(p)
	if g.read += int64(n); g.read > g.limit {
		return n, fmt.Errorf("it unpacks to more than the limit of %s", humanize.IBytes(uint64(g.limit)))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return n, errors.New("its compressed data is cut short")
	}
	return n, err
}

func magic(in Input) []byte {
	start := make([]byte, 10)
	n, _ := in.Content.ReadAt(start, 0)
	return start[:n]
}

// unpack goes by the content and not by the name.
func unpack(ctx context.Context, in Input) (content io.Reader, packed bool, err error) {
	content, packed = in.fromStart(), true
	switch start := magic(in); {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		content, err = gzip.NewReader(content)
	case bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")):
		// With one decoder there are no goroutines, and so nothing to close.
		content, err = zstd.NewReader(content, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	case bytes.HasPrefix(start, []byte("BZh")) && bytes.HasSuffix(start, []byte("1AY&SY")):
		content = bzip2.NewReader(content)
	default:
		packed = false
	}
	return &guarded{ctx: ctx, source: content, limit: unpackLimit(in)}, packed, err
}

type signature struct{ start, name string }

var binarySignatures = []signature{
	{"PK\x03\x04", "a zip archive or an Excel workbook"}, {"PAR1\x15", "a Parquet file"}, {"Obj\x01", "an Avro file"},
	{"\xd0\xcf\x11\xe0", "an old or encrypted Office file"}, {"%PDF-", "a PDF"}, {"\xfd7zXZ", "compressed with xz"},
	{"\x04\x22\x4d\x18", "compressed with LZ4"}, {"\x89PNG", "an image"}, {"\xff\xd8\xff", "an image"},
}

// text is a file's content as UTF-8.
type text struct {
	*bufio.Reader
	// verbatim is set when those are the file's own bytes.
	verbatim bool
	// encoding names an encoding that was found and not given.
	encoding string
}

// head gives the start of the text, and whether that is all of it.
func (t *text) head() (start []byte, whole bool, err error) {
	start, err = t.Peek(t.Size())
	if errors.Is(err, io.EOF) {
		return start, true, nil
	}
	return start, false, err
}

func openText(ctx context.Context, in Input, o *options.Options, survey *Survey) (*text, error) {
	content, packed, err := unpack(ctx, in)
	if err != nil {
		return nil, err
	}
	raw := bufio.NewReaderSize(content, startBytes)
	start, err := raw.Peek(raw.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	t := &text{}
	decoder, mark := t.chooseEncoding(start, o.Encoding, survey.legacy)
	if err := refuseBinary(start, decoder == nil || decoder == charmap.Windows1252); err != nil {
		return nil, err
	}
	_, _ = raw.Discard(mark)
	content = &validated{source: raw}
	if decoder != nil {
		content = transform.NewReader(raw, decoder.NewDecoder())
	}
	size := int64(headBytes)
	if t.verbatim = decoder == nil && mark == 0 && !packed; !packed {
		size = min(size, 3*in.Content.Size()+16)
	}
	t.Reader = bufio.NewReaderSize(content, int(size))
	return t, nil
}

// chooseEncoding gives nil for UTF-8, and the length of the byte-order mark.
func (t *text) chooseEncoding(start []byte, given encoding.Encoding, legacy bool) (encoding.Encoding, int) {
	little, big := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	for _, marked := range []struct {
		mark, name string
		encoding   encoding.Encoding
	}{
		{"\xef\xbb\xbf", "a byte-order mark", nil},
		{"\xff\xfe\x00\x00", "the encoding UTF-32", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
		{"\x00\x00\xfe\xff", "the encoding UTF-32", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
		{"\xff\xfe", "the encoding UTF-16", little}, {"\xfe\xff", "the encoding UTF-16", big},
	} {
		if bytes.HasPrefix(start, []byte(marked.mark)) {
			t.encoding = marked.name
			if legacy {
				return charmap.Windows1252, len(marked.mark)
			}
			return marked.encoding, len(marked.mark)
		}
	}
	var zeros [2]int
	for i, b := range start {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case given == unicode.UTF8:
		return nil, 0
	case given != nil:
		return given, 0
	case zeros[1] > len(start)/4 && zeros[0] < zeros[1]/8+1:
		t.encoding = "the encoding UTF-16"
		return little, 0
	case zeros[0] > len(start)/4 && zeros[1] < zeros[0]/8+1:
		t.encoding = "the encoding UTF-16"
		return big, 0
	case legacy:
		return charmap.Windows1252, 0
	}
	return nil, 0
}

func refuseBinary(start []byte, bytewise bool) error {
	for _, known := range binarySignatures {
		if bytes.HasPrefix(start, []byte(known.start)) {
			return fmt.Errorf("it is %s, not text", known.name)
		}
	}
	controls, kinds := 0, map[byte]bool{}
	for _, b := range start {
		if b < '\t' || b > '\r' && b < ' ' && b != '\x1b' {
			controls++
			kinds[b] = true
		}
	}
	// One or two kinds of control character may be a file's separators, or its padding.
	if bytewise && controls > 0 && (len(kinds) > 2 && controls > len(start)/32 || controls == len(start) || start[0] == 0) {
		return errors.New("it holds binary data, not text")
	}
	return nil
}

type notUTF8Error struct{ offset int64 }

func (e notUTF8Error) Error() string { return fmt.Sprintf("byte %d is not UTF-8", e.offset+1) }

func isNotUTF8(err error) bool { return errors.As(err, &notUTF8Error{}) }

// validated passes UTF-8 through and fails on anything else. The validator of x/text copies byte by byte,
// which every clean file would pay for.
type validated struct {
	source io.Reader
	// partial is the start of a character that the last read cut in two.
	partial []byte
	offset  int64
}

func (v *validated) Read(p []byte) (int, error) {
	n, err := v.source.Read(p)
	rest := p[:n]
	for len(v.partial) > 0 && len(rest) > 0 && !utf8.FullRune(v.partial) {
		v.partial, rest = append(v.partial, rest[0]), rest[1:]
	}
	if utf8.FullRune(v.partial) {
		if !utf8.Valid(v.partial) {
			return 0, notUTF8Error{v.offset}
		}
		v.partial = v.partial[:0]
	}
	for cut := len(rest) - 1; cut >= max(0, len(rest)-utf8.UTFMax); cut-- {
		if utf8.RuneStart(rest[cut]) && !utf8.FullRune(rest[cut:]) {
			v.partial, rest = append(v.partial, rest[cut:]...), rest[:cut]
			break
		}
	}
	if !utf8.Valid(rest) || errors.Is(err, io.EOF) && len(v.partial) > 0 {
		return 0, notUTF8Error{v.offset + int64(validPrefix(p[:n]))}
	}
	v.offset += int64(n)
	return n, err
}

func validPrefix(text []byte) int {
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return at
		}
		at += size
	}
	return 0
}
