package syntax

import (
	"cmp"
	"sort"
	"strings"

	"tarn/sparksql/diag"
)

// longestKey bounds the search for the brace that closes `${`.
const longestKey = 512

// input is a statement's text after substitution, with the way back to what the user wrote.
type input struct {
	text     string
	original diag.Range
	edits    []edit
	place    diag.Range
}

// edit says that text[start:end] stands for original[from:to].
type edit struct{ start, end, from, to int }

// rangeOf maps a span of the substituted text to the source. A part of a value maps to its whole `${key}`.
func (in *input) rangeOf(start, end int) diag.Range {
	if in.place.Known() {
		return in.place
	}
	if i := sort.Search(len(in.edits), func(i int) bool { return in.edits[i].start > start }) - 1; i >= 0 {
		if e := in.edits[i]; start < e.end {
			start = e.from
		} else {
			start += e.to - e.end
		}
	}
	if i := sort.Search(len(in.edits), func(i int) bool { return in.edits[i].start >= end }) - 1; i >= 0 {
		end = in.edits[i].to + max(end-in.edits[i].end, 0)
	}
	base := in.original.Start
	return diag.Range{Source: in.original.Source, Start: base + start, End: base + max(start, end)}
}

// substitute replaces each `${key}` outside comments, in strings and quoted names too.
func substitute(at diag.Range, options Options) *input {
	text := at.Text()
	in := &input{text: text, original: at, place: options.Place}
	whole := in.rangeOf(0, 0)
	requireShort(whole, len(text))
	if options.Lookup == nil || !strings.Contains(text, "${") {
		return in
	}
	var out strings.Builder
	var quotes quoteScanner
	copied, quotedUntil := 0, 0
	for i := 0; i < len(text); {
		if i >= quotedUntil {
			if next, _ := skipTriviaOf(text, text, i); next > i {
				i = next
				continue
			}
			quotedUntil = quotes.skip(text, i)
		}
		key := keyAt(text[i:])
		if key == "" {
			i++
			continue
		}
		to := i + len(key) + len("${}")
		written := diag.Range{Source: at.Source, Start: at.Start + i, End: at.Start + to}
		replacement := lookupKey(key, cmp.Or(in.place, written), options)
		out.WriteString(text[copied:i])
		requireShort(whole, out.Len()+len(replacement)+len(text)-to)
		in.edits = append(in.edits, edit{start: out.Len(), end: out.Len() + len(replacement), from: i, to: to})
		out.WriteString(replacement)
		i, copied = to, to
	}
	in.text = out.String() + text[copied:]
	return in
}

func keyAt(text string) string {
	if !strings.HasPrefix(text, "${") {
		return ""
	}
	rest := text[2:min(len(text), longestKey)]
	if end := strings.IndexAny(rest, "} \t\r\n'\"`{"); end > 0 && rest[end] == '}' {
		return rest[:end]
	}
	return ""
}

func lookupKey(key string, at diag.Range, options Options) string {
	for _, prefix := range []string{"spark:", "sparkconf:", "hivevar:", "hiveconf:"} {
		key = strings.TrimPrefix(key, prefix)
	}
	replacement, found := options.Lookup(key)
	if !found {
		err := diag.Errorf(at, "UNKNOWN_CONFIGURATION_KEY", "The configuration has no key `%s`.", key).
			WithHint("Give it a value with SET, with --conf or in the pipeline's configuration.")
		refuse(err.Suggest(key, options.keys()))
	}
	return replacement
}

func (o Options) keys() []string {
	if o.Keys == nil {
		return nil
	}
	return o.Keys()
}

func requireShort(at diag.Range, length int) {
	if length > MaxStatementBytes {
		refuse(diag.Errorf(at, conditionLimit, "The statement is longer than the limit of %d MiB.", MaxStatementBytes>>20))
	}
}
