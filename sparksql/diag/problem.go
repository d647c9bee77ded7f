package diag

import (
	"errors"
	"unicode/utf16"
)

// Problem is an error in a form that crosses a process boundary.
type Problem struct {
	Condition string `json:"condition,omitempty"`
	Message   string `json:"message"`
	Hint      string `json:"hint,omitempty"`
	Place     *Place `json:"place,omitempty"`
}

// Place is a Range without its text.
type Place struct {
	Source string `json:"source"`
	Cell   string `json:"cell,omitempty"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// From and To count UTF-16 units from the start of the source's text, as a browser's editor does.
	From int `json:"from"`
	To   int `json:"to"`
}

// Place returns the range's place, or nil when it has none.
func (r Range) Place() *Place {
	if !r.Known() {
		return nil
	}
	line, column := r.Position()
	from := len(utf16.Encode([]rune(Range{Source: r.Source, End: r.Start}.Text())))
	to := from + len(utf16.Encode([]rune(r.Text())))
	return &Place{Source: r.Source.Name, Cell: r.Source.Cell, Line: line, Column: column, From: from, To: to}
}

// Problems flattens an error, which may be several joined by errors.Join.
func Problems(err error) []Problem {
	if err == nil {
		return nil
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var all []Problem
		for _, each := range joined.Unwrap() {
			all = append(all, Problems(each)...)
		}
		return all
	}
	if mistake, ok := errors.AsType[*Error](err); ok {
		return []Problem{{Condition: mistake.Condition, Message: mistake.Message, Hint: mistake.Hint, Place: mistake.At.Place()}}
	}
	return []Problem{{Message: err.Error()}}
}
