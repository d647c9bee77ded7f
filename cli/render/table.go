// Package render prints results, progress, summaries and errors for a terminal or a pipe.
package render

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// plain spells out control characters, so that a user's text cannot move the cursor or recolour a terminal.
func plain(text string, keep ...rune) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && !slices.Contains(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// grid is text in columns.
type grid struct {
	rows [][]string
	// right marks the columns that are aligned to the right.
	right  map[int]bool
	widths []int
}

func (g *grid) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = plain(cell)
		if i == len(g.widths) {
			g.widths = append(g.widths, 0)
		}
		g.widths[i] = max(g.widths[i], uniseg.StringWidth(cells[i]))
	}
	g.rows = append(g.rows, cells)
}

func (g *grid) line(row int, separator string) string {
	cells := make([]string, len(g.rows[row]))
	for i, cell := range g.rows[row] {
		padding := strings.Repeat(" ", g.widths[i]-uniseg.StringWidth(cell))
		if g.right[i] {
			cells[i] = padding + cell
		} else {
			cells[i] = cell + padding
		}
	}
	return strings.Join(cells, separator)
}

func (g *grid) bare(row int) string { return strings.TrimRight(g.line(row, "  "), " ") }

// box prints the grid in a frame, with its first row as the header.
func (g *grid) box(w io.Writer, indent string) {
	rule := func(left, middle, right string) {
		dashes := make([]string, len(g.widths))
		for i, width := range g.widths {
			dashes[i] = strings.Repeat("─", width+2)
		}
		fmt.Fprintln(w, indent+left+strings.Join(dashes, middle)+right)
	}
	rule("┌", "┬", "┐")
	for row := range g.rows {
		fmt.Fprintln(w, indent+"│ "+g.line(row, " │ ")+" │")
		if row == 0 && len(g.rows) > 1 {
			rule("├", "┼", "┤")
		}
	}
	rule("└", "┴", "┘")
}
