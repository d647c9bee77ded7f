package javaregex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

type runeRange struct{ first, last rune }

// set is a set of characters, as sorted ranges that do not touch.
type set []runeRange

// spans makes a set from the first and last character of each range, in turn.
func spans(bounds string) set {
	var ranges set
	for pair := range slices.Chunk([]rune(bounds), 2) {
		ranges = append(ranges, runeRange{pair[0], pair[1]})
	}
	return union(ranges)
}

func single(char rune) set { return set{{char, char}} }

func tables(all ...*unicode.RangeTable) set {
	var ranges set
	add := func(first, last, stride rune) {
		if stride == 1 {
			ranges = append(ranges, runeRange{first, last})
			return
		}
		for char := first; char <= last; char += stride {
			ranges = append(ranges, runeRange{char, char})
		}
	}
	for _, table := range all {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return union(ranges)
}

func union(sets ...set) set {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b runeRange) int { return cmp.Compare(a.first, b.first) })
	var merged set
	for _, r := range all {
		if n := len(merged); n > 0 && r.first <= merged[n-1].last+1 {
			merged[n-1].last = max(merged[n-1].last, r.last)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (s set) complement() set {
	var gaps set
	next := rune(0)
	for _, r := range s {
		if r.first > next {
			gaps = append(gaps, runeRange{next, r.first - 1})
		}
		next = r.last + 1
	}
	if next <= unicode.MaxRune {
		gaps = append(gaps, runeRange{next, unicode.MaxRune})
	}
	return gaps
}

func (s set) intersect(other set) set { return union(s.complement(), other.complement()).complement() }

// lastCased is the last character that has another case.
const lastCased = 0x1E943

// folded adds the other cases of the characters up to limit.
func (s set) folded(limit rune) set {
	var others set
	for _, r := range s {
		for char := r.first; char <= min(r.last, limit); char++ {
			for other := unicode.SimpleFold(char); other != char; other = unicode.SimpleFold(other) {
				if other <= limit {
					others = append(others, runeRange{other, other})
				}
			}
		}
	}
	return union(s, others)
}

// String spells the set so that RE2 and regexp2 read it alike.
func (s set) String() string {
	if len(s) == 1 && s[0].first == s[0].last {
		return spell(s[0].first)
	}
	if len(s) == 0 {
		return `[^\x{0}-\x{10FFFF}]`
	}
	var out strings.Builder
	out.WriteByte('[')
	for _, r := range s {
		out.WriteString(spell(r.first))
		if r.last > r.first {
			out.WriteString("-" + spell(r.last))
		}
	}
	return out.String() + "]"
}

func spell(char rune) string {
	if unicode.IsLetter(char) || unicode.IsDigit(char) {
		return string(char)
	}
	return fmt.Sprintf(`\x{%X}`, char)
}
