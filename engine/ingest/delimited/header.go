package delimited

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"tarn/engine/ingest/cell"
)

// HeadRows is how many rows at the top of a file are looked at to find its layout.
const HeadRows = 200

// deepestHeader is the most rows that may stand above a header.
const deepestHeader = 30

// Key is what is left of a column's name when case, spaces, hyphens and underscores are set aside.
func Key(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFC.String(name))
}

// Known is a set of the Keys of the columns that a file is expected to have.
type Known map[string]bool

// In counts the cells of a row that name a known column.
func (k Known) In(row Row) int {
	n := 0
	for _, text := range row.Cells {
		if len(k) > 0 && len(text) > 0 && k[Key(string(text))] {
			n++
		}
	}
	return n
}

// Clone copies a row so that it outlives the scanner's next step.
func (r *Row) Clone() Row {
	clone := Row{Raw: bytes.Clone(r.Raw), Line: r.Line, Broken: r.Broken, Cells: make([][]byte, len(r.Cells))}
	for i, text := range r.Cells {
		clone.Cells[i] = bytes.Clone(text)
	}
	return clone
}

// count gives how many cells hold something, and how many of those hold a number, a date or a boolean.
func (r *Row) count() (filled, typed int) {
	for _, text := range r.Cells {
		if text = cell.Trim(text); len(text) > 0 {
			filled++
			if !cell.Classify(text).Has(cell.Text) {
				typed++
			}
		}
	}
	return filled, typed
}

// FindHeader gives the index of the header among a file's first rows, or -1 when all are blank.
// It is the first row that is not blank, unless there is good evidence that this is a title.
func FindHeader(rows []Row, known Known) int {
	first := slices.IndexFunc(rows, func(row Row) bool { return !row.Blank() })
	if first < 0 {
		return -1
	}
	last := min(len(rows), first+deepestHeader)
	firstFilled, _ := rows[first].count()
	best, matches := first, known.In(rows[first])
	for i := first + 1; i < last && matches < min(len(known), max(firstFilled, 2)); i++ {
		if n := known.In(rows[i]); n > max(matches, 1) {
			best, matches = i, n
		}
	}
	if matches > 0 {
		return best
	}
	widest := firstFilled
	for i := first + 1; i < last; i++ {
		filled, typed := rows[i].count()
		if filled > firstFilled && filled >= widest && typed < filled && startsTable(rows, i, firstFilled) {
			return i
		}
		widest = max(widest, filled)
	}
	return first
}

// startsTable reports whether a row looks more like a header than like data under a header of the given size.
func startsTable(rows []Row, at, titleFilled int) bool {
	filled, typed := rows[at].count()
	afterGap := rows[at-1].Blank()
	if afterGap && (typed == 0 || titleFilled == 1) {
		return true
	}
	if typed > 0 || rows[at].Broken {
		return false
	}
	typedBelow := slices.ContainsFunc(rows[at+1:min(len(rows), at+6)], func(row Row) bool {
		_, n := row.count()
		return n > 0
	})
	return typedBelow && titleFilled < filled || titleFilled == 1 && filled > 2 && isSentence(rows[:at])
}

func isSentence(rows []Row) bool {
	return slices.ContainsFunc(rows, func(row Row) bool { return !row.Blank() && bytes.ContainsRune(cell.Trim(row.Cells[0]), ' ') })
}

// LooksLikeData reports whether a supposed header has numbers or dates just where the row below it has them.
func LooksLikeData(header Row, below []Row) bool {
	if _, typed := header.count(); typed == 0 {
		return false
	}
	for _, row := range below[:min(len(below), 1)] {
		for i, text := range row.Cells[:min(len(row.Cells), len(header.Cells))] {
			above := header.Cells[i]
			if len(text) > 0 && len(above) > 0 && cell.Classify(text).Has(cell.Text) != cell.Classify(above).Has(cell.Text) {
				return false
			}
		}
	}
	return true
}
