// Package workbook streams the rows of an .xlsx sheet as text in standard spelling: numbers with a decimal point,
// dates in ISO form, and a formula as its saved result.
package workbook

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// These bound what is held in memory: the shared strings, any other part that is read whole, and a sheet's row.
const (
	largestStrings = 256 << 20
	largestTable   = 32 << 20
	largestRow     = 16 << 20
)

// Book is an open workbook.
type Book struct {
	archive *zip.Reader
	limit   int64
	sheets  []sheet
	strings []string
	// styles says how each cell style shows a number.
	styles   []display
	from1904 bool
}

type sheet struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	part  string
}

type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

var escapedCharacter = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func (t richText) String() string {
	text := t.Plain + strings.Join(t.Runs, "")
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapedCharacter.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}

// Open reads a workbook's list of sheets, its strings and its styles. No sheet may unpack to more than limit bytes.
func Open(content io.ReaderAt, size, limit int64) (*Book, error) {
	archive, err := zip.NewReader(content, size)
	if err != nil {
		return nil, errors.New("it is not a complete .xlsx workbook; save an .xls or a password-protected file as a plain .xlsx")
	}
	b := &Book{archive: archive, limit: limit}
	var index struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheet `xml:"sheets>sheet"`
	}
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	if err := b.decode("xl/workbook.xml", &index); err != nil {
		return nil, err
	}
	if err := b.decode("xl/_rels/workbook.xml.rels", &links); err != nil {
		return nil, err
	}
	parts := map[string]string{}
	for _, link := range links.All {
		part, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		parts[link.ID], parts[path.Base(link.Type)] = part, part
	}
	for _, listed := range index.Sheets {
		listed.part = parts[listed.ID]
		b.sheets = append(b.sheets, listed)
	}
	b.from1904 = index.Properties.From1904
	return b, errors.Join(b.readStrings(parts["sharedStrings"]), b.readStyles(parts["styles"]))
}

// open relies on archive/zip, which fails when a part is longer than it claims. A part needs no closing.
func (b *Book) open(part string, limit int64) (io.Reader, error) {
	file, err := b.archive.Open(part)
	if err != nil {
		return nil, fmt.Errorf("it is not an .xlsx workbook: it lacks %s", part)
	}
	var info fs.FileInfo
	if info, err = file.Stat(); err == nil && (info.Size() > limit || info.Size() < 0) {
		err = fmt.Errorf("its part %s unpacks to more than the limit of %s", part, humanize.IBytes(uint64(limit)))
	}
	return file, err
}

func (b *Book) decode(part string, into any) error { return b.decodeWithin(part, largestTable, into) }

func (b *Book) decodeWithin(part string, limit int64, into any) error {
	content, err := b.open(part, limit)
	if err != nil {
		return err
	}
	if err := xml.NewDecoder(content).Decode(into); err != nil {
		return fmt.Errorf("its part %s is damaged: %w", part, err)
	}
	return nil
}

func (b *Book) readStrings(part string) error {
	if part == "" {
		return nil
	}
	return b.decodeWithin(part, largestStrings, &struct {
		Items *sharedStrings `xml:"si"`
	}{(*sharedStrings)(&b.strings)})
}

// sharedStrings keeps just the text of each item, as it is read.
type sharedStrings []string

func (s *sharedStrings) UnmarshalXML(decoder *xml.Decoder, start xml.StartElement) error {
	var item richText
	err := decoder.DecodeElement(&item, &start)
	*s = append(*s, item.String())
	return err
}

func (b *Book) readStyles(part string) error {
	if part == "" {
		return nil
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
	}
	err := b.decode(part, &styles)
	codes := map[int]string{}
	for _, each := range styles.Formats {
		codes[each.ID] = each.Code
	}
	for _, style := range styles.Cells {
		b.styles = append(b.styles, displayOf(style.ID, codes[style.ID]))
	}
	return err
}

// Visible names the sheets that are not hidden, in order.
func (b *Book) Visible() []string {
	var names []string
	for _, each := range b.sheets {
		if each.State == "" || each.State == "visible" {
			names = append(names, each.Name)
		}
	}
	return names
}
