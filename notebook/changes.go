package notebook

import (
	"encoding/json"
	"strings"
	"unicode/utf16"

	"tarn/notebook/refusal"
)

// applyEdits gives a text after some edits. It converts the text once, since one push may hold thousands.
func applyEdits(text string, edits []Edit) (string, error) {
	units, spare := utf16.Encode([]rune(text)), []uint16(nil)
	for _, edit := range edits {
		next, fits := applyChanges(units, edit.Changes, spare[:0])
		if !fits {
			return "", refusal.Invalid.Because("The edit does not fit the cell's text.")
		}
		units, spare = next, units
	}
	return string(utf16.Decode(units)), nil
}

// applyChanges appends to result what a CodeMirror ChangeSet makes of a text. Its JSON form is a list in which a number
// keeps that many UTF-16 units, and [n, line...] replaces n units with the lines.
func applyChanges(rest []uint16, changes json.RawMessage, result []uint16) (_ []uint16, fits bool) {
	var sections []any
	if json.Unmarshal(changes, &sections) != nil || sections == nil {
		return nil, false
	}
	for _, section := range sections {
		parts, replaces := section.([]any)
		if replaces && len(parts) > 0 {
			section = parts[0]
		}
		length, ok := section.(float64)
		if !ok || length < 0 || length > float64(len(rest)) || length != float64(int(length)) {
			return nil, false
		}
		kept := rest[:int(length)]
		if replaces {
			if kept, ok = insertion(parts[1:]); !ok {
				return nil, false
			}
		}
		result = append(result, kept...)
		rest = rest[int(length):]
	}
	return result, len(rest) == 0
}

func insertion(lines []any) ([]uint16, bool) {
	texts := make([]string, len(lines))
	for i, line := range lines {
		text, ok := line.(string)
		if !ok || strings.ContainsAny(text, "\r\n") {
			return nil, false
		}
		texts[i] = text
	}
	return utf16.Encode([]rune(strings.Join(texts, "\n"))), true
}

// changesBetween gives a ChangeSet that replaces what differs, keeping the common start and end so that cursors stay.
func changesBetween(before, after string) (json.RawMessage, error) {
	from, to := []rune(before), []rune(after)
	start, end := 0, 0
	for start < min(len(from), len(to)) && from[start] == to[start] {
		start++
	}
	for end < min(len(from), len(to))-start && from[len(from)-1-end] == to[len(to)-1-end] {
		end++
	}
	replacement := []any{len(utf16.Encode(from[start : len(from)-end]))}
	for line := range strings.SplitSeq(string(to[start:len(to)-end]), "\n") {
		replacement = append(replacement, line)
	}
	sections := []any{replacement}
	if start > 0 {
		sections = []any{len(utf16.Encode(from[:start])), replacement}
	}
	if end > 0 {
		sections = append(sections, len(utf16.Encode(from[len(from)-end:])))
	}
	return json.Marshal(sections)
}
