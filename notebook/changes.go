package notebook

import (
	"encoding/json"
	"strings"
	"unicode/utf16"

	"tarn/notebook/refusal"
)

// ApplyChanges applies a CodeMirror ChangeSet in its JSON form: a list in which a number keeps that many UTF-16 units,
// and [n, line...] replaces n units with the lines.
func ApplyChanges(text string, changes json.RawMessage) (string, error) {
	misfit := refusal.Invalid.Because("The edit does not fit the cell's text.")
	var sections []any
	if json.Unmarshal(changes, &sections) != nil || sections == nil {
		return "", misfit
	}
	rest := utf16.Encode([]rune(text))
	result := make([]uint16, 0, len(rest))
	for _, section := range sections {
		parts, replaces := section.([]any)
		if replaces && len(parts) > 0 {
			section = parts[0]
		}
		length, ok := section.(float64)
		if !ok || length < 0 || length > float64(len(rest)) || length != float64(int(length)) {
			return "", misfit
		}
		kept := rest[:int(length)]
		if replaces {
			if kept, ok = insertion(parts[1:]); !ok {
				return "", misfit
			}
		}
		result = append(result, kept...)
		rest = rest[int(length):]
	}
	if len(rest) > 0 {
		return "", misfit
	}
	return string(utf16.Decode(result)), nil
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

// ChangesBetween gives a ChangeSet that replaces what differs, keeping the common start and end so that cursors stay.
func ChangesBetween(before, after string) (json.RawMessage, error) {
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
