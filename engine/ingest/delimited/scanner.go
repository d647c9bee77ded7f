// Package delimited splits CSV text into rows, and finds the separator and header of a table as people save it.
// It expects UTF-8. It never drops text: a row that it cannot split properly comes back marked Broken.
package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	// MaxRowBytes bounds one row, line breaks in quotes included.
	MaxRowBytes = 16 << 20
	// MaxColumns bounds the fields of one row. It is Spark's default.
	MaxColumns = 20480
)

// Dialect is the punctuation of a file. A zero byte turns its feature off.
type Dialect struct {
	Separator string
	Quote     byte
	// Escape makes the next quote or escape literal inside quotes. A doubled quote is always literal.
	Escape  byte
	Comment byte
	// LineEnd ends a row in place of CR and LF.
	LineEnd byte
	// OneLine ends a row at a line break even inside quotes.
	OneLine bool
	// TrimLeading and TrimTrailing drop the blanks around a field.
	TrimLeading, TrimTrailing bool
}

// Row is one record. It is valid until the next is read.
type Row struct {
	// Cells has nil for a field with nothing in it, not even quotes.
	Cells [][]byte
	Raw   []byte
	Line  int64
	// Broken is set when a quote is never closed, or text follows a closing quote.
	Broken bool
}

// Blank reports whether no cell holds more than spaces.
func (r *Row) Blank() bool {
	for _, cell := range r.Cells {
		if len(cell) > 0 && (cell[0] > ' ' && cell[0] < 0x80 || len(bytes.TrimSpace(cell)) > 0) {
			return false
		}
	}
	return true
}

// Traits are what a scanner has met so far.
type Traits struct {
	LF, CRLF, CR bool
	// Spanning is a line break inside quotes, and InnerQuote a quote in a field that does not start with one.
	Spanning, InnerQuote bool
	// BackslashQuote is a quote that follows a backslash inside quotes.
	BackslashQuote bool
	// Escaped is a use of the dialect's Escape, and Doubled of two quotes for one.
	Escaped, Doubled bool
	Broken           int64
	LongestRow       int
}

// Scanner reads the rows of one file.
type Scanner struct {
	Traits Traits

	dialect Dialect
	source  io.Reader
	// stops marks the bytes at which an unquoted field needs a closer look, and ends those that end a row.
	stops, ends [256]bool
	buffer      []byte
	start       int
	exhausted   bool
	line        int64
	row         Row
	unescaped   []byte
	// simple is set when the dialect allows nextSimple, which keeps here where the buffer's next quote and CR are.
	simple            bool
	nextQuote, nextCR int
}

// NewScanner reads rows of the given dialect.
func NewScanner(source io.Reader, dialect Dialect) *Scanner {
	s := &Scanner{dialect: dialect, source: source, buffer: make([]byte, 0, 4096), line: 1}
	if dialect.LineEnd != 0 {
		s.ends[dialect.LineEnd] = true
	} else {
		s.ends['\n'], s.ends['\r'] = true, true
	}
	s.simple = dialect == Dialect{Separator: dialect.Separator[:1], Quote: dialect.Quote, Escape: dialect.Escape, OneLine: dialect.OneLine}
	s.stops = s.ends
	s.stops[dialect.Separator[0]] = true
	if dialect.Quote != 0 {
		s.stops[dialect.Quote] = true
	}
	return s
}

// SkipLines tells the scanner that its text starts so many lines into the file.
func (s *Scanner) SkipLines(count int64) { s.line += count }

// Next returns the next row, blank ones too, or io.EOF.
func (s *Scanner) Next() (*Row, error) {
	if s.nextSimple() {
		return &s.row, nil
	}
	oneLine := s.dialect.OneLine
	for {
		data := s.buffer[s.start:]
		if len(data) == 0 && s.exhausted {
			return nil, io.EOF
		}
		isComment := s.dialect.Comment != 0 && len(data) > 0 && data[0] == s.dialect.Comment
		end, breaks := s.split(data, oneLine || isComment)
		complete := end+1 < len(data) || s.exhausted
		if breaks > 0 && (complete && s.row.Broken || end > MaxRowBytes) {
			// The quote was a stray one, and must not swallow the rows that follow.
			oneLine = true
			continue
		}
		switch {
		case end > MaxRowBytes:
			return nil, fmt.Errorf("line %d is longer than the limit of %d MiB", s.line, MaxRowBytes>>20)
		case len(s.row.Cells) > MaxColumns:
			return nil, fmt.Errorf("line %d has more than the limit of %d fields", s.line, MaxColumns)
		case !complete:
			if err := s.fill(); err != nil {
				return nil, err
			}
		case isComment:
			s.row.Broken = false
			s.advance(data, end, breaks)
		default:
			s.advance(data, end, breaks)
			return &s.row, nil
		}
	}
}

func (s *Scanner) advance(data []byte, end int, breaks int64) {
	s.row.Raw, s.row.Line = data[:end], s.line
	s.line += breaks + 1
	s.Traits.Spanning = s.Traits.Spanning || breaks > 0
	s.Traits.LongestRow = max(s.Traits.LongestRow, end)
	if s.row.Broken {
		s.Traits.Broken++
	}
	switch {
	case end == len(data):
		s.start += end
		return
	case data[end] != '\r':
		s.Traits.LF = true
	case end+1 < len(data) && data[end+1] == '\n':
		s.Traits.CRLF = true
		end++
	default:
		s.Traits.CR = true
	}
	s.start += end + 1
}

// fill keeps the unread text and reads more, in ever larger pieces so that small files stay cheap.
func (s *Scanner) fill() error {
	rest := s.buffer[s.start:]
	if len(s.buffer) > 0 && (cap(s.buffer) < 256<<10 || len(rest) > cap(s.buffer)/2) {
		s.buffer = make([]byte, 0, cap(s.buffer)*2)
	}
	s.buffer, s.start, s.nextQuote, s.nextCR = append(s.buffer[:0], rest...), 0, -1, -1
	for len(s.buffer) < cap(s.buffer) {
		n, err := s.source.Read(s.buffer[len(s.buffer):cap(s.buffer)])
		s.buffer = s.buffer[:len(s.buffer)+n]
		if errors.Is(err, io.EOF) {
			s.exhausted = true
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// split fills the row from the start of data. It gives the index of the row's end and the line breaks before it.
func (s *Scanner) split(data []byte, oneLine bool) (end int, breaks int64) {
	d := &s.dialect
	cells := s.row.Cells[:0]
	s.row.Broken, s.unescaped = false, s.unescaped[:0]
	for len(cells) <= MaxColumns {
		if d.TrimLeading {
			end = s.skipBlanks(data, end)
		}
		var cell []byte
		if end < len(data) && data[end] == d.Quote && d.Quote != 0 {
			from := end
			cell, end = s.quoted(data, from, oneLine)
			breaks += countBreaks(data[from:end])
		} else if from := end; from < len(data) {
			for end < len(data) && !s.stops[data[end]] {
				end++
			}
			if end < len(data) && (data[end] == d.Quote || len(d.Separator) > 1) {
				end = s.fieldEnd(data, end)
			}
			if end > from {
				cell = data[from:end]
			}
			if d.TrimTrailing {
				cell = bytes.TrimRight(cell, " \t")
			}
		}
		cells = append(cells, cell)
		if end == len(data) || s.ends[data[end]] {
			break
		}
		end += len(d.Separator)
	}
	s.row.Cells = cells
	return end, breaks
}

func countBreaks(text []byte) int64 {
	if n := bytes.Count(text, []byte("\n")); n > 0 {
		return int64(n)
	}
	return int64(bytes.Count(text, []byte("\r")))
}

func (s *Scanner) skipBlanks(data []byte, at int) int {
	for at < len(data) && (data[at] == ' ' || data[at] == '\t') && !s.stops[data[at]] {
		at++
	}
	return at
}

func (s *Scanner) atFieldEnd(data []byte, at int) bool {
	return at == len(data) || s.ends[data[at]] || bytes.HasPrefix(data[at:], []byte(s.dialect.Separator))
}

func (s *Scanner) fieldEnd(data []byte, at int) int {
	for ; !s.atFieldEnd(data, at); at++ {
		s.Traits.InnerQuote = s.Traits.InnerQuote || data[at] == s.dialect.Quote
	}
	return at
}

// quoted reads the field whose opening quote is at from. A broken field is kept as it was written.
func (s *Scanner) quoted(data []byte, from int, oneLine bool) (cell []byte, end int) {
	quote, escape := s.dialect.Quote, s.dialect.Escape
	mark, run := len(s.unescaped), from+1
	for at := run; at < len(data) && (!oneLine || !s.ends[data[at]]); at++ {
		b := data[at]
		if b != quote && (b != escape || escape == 0) {
			continue
		}
		s.Traits.BackslashQuote = s.Traits.BackslashQuote || b == quote && data[at-1] == '\\'
		if at+1 < len(data) && (data[at+1] == quote || data[at+1] == b) {
			s.Traits.Escaped = s.Traits.Escaped || b != quote
			s.Traits.Doubled = s.Traits.Doubled || b == quote
			s.unescaped = append(s.unescaped, data[run:at]...)
			at++
			run = at
			continue
		}
		if b != quote {
			continue
		}
		end = s.skipBlanks(data, at+1)
		if !s.atFieldEnd(data, end) {
			s.row.Broken = true
			end = s.fieldEnd(data, end)
			return data[from:end], end
		}
		s.Traits.InnerQuote = s.Traits.InnerQuote || end > at+1
		if run == from+1 {
			return data[run:at], end
		}
		s.unescaped = append(s.unescaped, data[run:at]...)
		return s.unescaped[mark:], end
	}
	s.row.Broken = true
	if !oneLine && (!s.exhausted || countBreaks(data[from:]) > 0) {
		return data[from:], len(data)
	}
	if end = s.fieldEnd(data, from); end < len(data) || s.exhausted {
		return data[from:end], end
	}
	return data[from:], len(data)
}
