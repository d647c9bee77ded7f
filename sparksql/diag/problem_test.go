package diag

import (
	"strings"
	"testing"
)

func TestAPlaceCountsUTF16Units(t *testing.T) {
	for ascii := range 20 {
		before := strings.Repeat("x", ascii) + "é😀 and more "
		place := Range{Source: &Source{Text: before + "😀!"}, Start: len(before), End: len(before + "😀")}.Place()
		if want := ascii + 13; place.From != want || place.To != want+2 {
			t.Errorf("after %q: %d to %d, want %d to %d", before, place.From, place.To, want, want+2)
		}
	}
}
