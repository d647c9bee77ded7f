package diag

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Source is a piece of a user's text: a file, or one cell of a file or notebook.
type Source struct {
	// Name is what a message calls the source: a path, or a cell's label.
	Name string
	// Cell identifies the notebook cell. It is empty for a file.
	Cell string
	Text string
	// LineOffset is the number of lines of the file that come before Text.
	LineOffset int
}

// Range is a span of bytes in a source. The zero Range is no place.
type Range struct {
	Source     *Source
	Start, End int
}

// Known reports whether the range names a place.
func (r Range) Known() bool { return r.Source != nil }

// Text returns the text that the range covers.
func (r Range) Text() string {
	if !r.Known() {
		return ""
	}
	end := min(max(r.End, r.Start), len(r.Source.Text))
	return r.Source.Text[min(r.Start, end):end]
}

// Through returns the range from the start of r to the end of last.
func (r Range) Through(last Range) Range {
	if r.Source == last.Source && last.End > r.End {
		r.End = last.End
	}
	return r
}

// Position returns the line and column of the range's start.
func (r Range) Position() (line, column int) {
	if !r.Known() {
		return 0, 0
	}
	return r.Source.Position(r.Start)
}

// String gives "name:line:column", or nothing when there is no place.
func (r Range) String() string {
	if !r.Known() {
		return ""
	}
	line, column := r.Position()
	return fmt.Sprintf("%s:%d:%d", r.Source.Name, line, column)
}

// Position returns the line and column of a byte offset. Both count from 1, columns in characters.
func (s *Source) Position(offset int) (line, column int) {
	before := s.Text[:min(max(offset, 0), len(s.Text))]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return s.LineOffset + strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[lineStart:]) + 1
}

// Line returns the range of a line's text, less its indentation. The number is as Position gives it.
func (s *Source) Line(line int) Range {
	start := 0
	for range line - s.LineOffset - 1 {
		next := strings.IndexByte(s.Text[start:], '\n')
		if next < 0 {
			break
		}
		start += next + 1
	}
	text, _, _ := strings.Cut(s.Text[start:], "\n")
	indent := len(text) - len(strings.TrimLeft(text, " \t"))
	return Range{Source: s, Start: start + indent, End: start + len(text)}
}
