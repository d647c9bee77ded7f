package formats

import (
	"bytes"
	"context"
	"io"
	"slices"

	"tarn/engine/exec"
	"tarn/engine/ingest/cell"
	"tarn/engine/ingest/delimited"
	"tarn/engine/ingest/infer"
	"tarn/engine/ingest/options"
	"tarn/engine/ingest/record"
	"tarn/sparksql/types"
)

const (
	// A file's head is whole lines: enough to show its layout and which columns are text, and at most mostHeadBytes.
	leastHeadBytes, leastHeadLines, mostHeadBytes = 2 * headBytes, 2048, 4 << 20
	// longestPattern keeps a match within the stack of a Java thread.
	longestPattern = 128 << 10
)

// Sieve lets a CSV or JSON file be examined without reading it through. A usual line is one that would teach a survey
// nothing that the file's head has not. An exec.Sifter finds the other lines, and a survey of the head and those odd
// lines then stands for one of the whole file.
type Sieve struct {
	exec.Sieve
	head   []byte
	first  *Survey
	groups []*group
	// usual describes every value of the usual lines, but for their words.
	usual *infer.Column
	// respelled is set when a string within an object or array may have an escape that Tarn would write otherwise.
	respelled bool
	odd       []exec.Line
}

// group is a column as the usual lines hold it.
type group struct {
	name string
	// words is set when it may hold what cell.Word matches.
	words bool
}

// NewSieve reads a file's head, and gives nil when that shows the file to be of no use to a Sifter. Expected has the
// types that its columns are already known to get.
func NewSieve(ctx context.Context, in Input, o *options.Options, known delimited.Known, expected types.Schema) *Sieve {
	if o.Format != options.CSV && o.Format != options.JSON || o.VariantColumn != "" || o.NullValue != "" ||
		o.DateFormat != nil || o.TimestampFormat != nil {
		return nil
	}
	s := &Sieve{head: readHead(in), usual: &infer.Column{}}
	// Whatever fails here fails again, with its true place, when the file is read through.
	first, err := Examine(ctx, in.holding(s.head), o, known)
	if err != nil || !first.linewise || int64(len(s.head)) == in.Content.Size() {
		return nil
	}
	if s.first, s.Header = first, first.table.hasHeader; o.Format == options.CSV {
		s.Usual = s.csvPattern(Bind(first, expected, o).table.names, expected)
	} else {
		s.Usual = s.jsonPattern(o, expected)
	}
	if len(s.groups) == 0 || len(s.Usual) > longestPattern {
		return nil
	}
	return s
}

func (in Input) holding(content []byte) Input {
	in.Content = io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
	return in
}

func readHead(in Input) []byte {
	var head bytes.Buffer
	for source := in.fromStart(); head.Len() < mostHeadBytes && bytes.Count(head.Bytes(), []byte("\n")) < leastHeadLines; {
		if _, err := io.CopyN(&head, source, leastHeadBytes); err != nil {
			break
		}
	}
	return head.Bytes()[:bytes.LastIndexByte(head.Bytes(), '\n')+1]
}

// excerpt is some first lines of a file, and then others from further on.
type excerpt struct {
	start      []byte
	startLines int64
	later      []exec.Line
}

func newExcerpt(start []byte, others []exec.Line) excerpt {
	e := excerpt{start: start, startLines: int64(bytes.Count(start, []byte("\n")))}
	e.later = slices.DeleteFunc(slices.Clone(others), func(line exec.Line) bool { return line.Number <= e.startLines })
	return e
}

func (e excerpt) content() []byte {
	content := slices.Clone(e.start)
	for _, line := range e.later {
		content = append(append(content, line.Text...), '\n')
	}
	return content
}

// lineInFile gives the number in the file of a line of the excerpt.
func (e excerpt) lineInFile(line int64) int64 {
	if at := line - e.startLines - 1; at >= 0 && at < int64(len(e.later)) {
		return e.later[at].Number
	}
	return line
}

// Examine surveys the file by its head and its odd lines. It gives nil when these do not settle how the file is read.
func (s *Sieve) Examine(ctx context.Context, in Input, o *options.Options, known delimited.Known, odd []exec.Line) *Survey {
	seen := newExcerpt(s.head, odd)
	survey, err := Examine(ctx, in.holding(seen.content()), o, known)
	if err != nil || !survey.linewise || survey.table.dialect != s.first.table.dialect || !s.isSettled(survey.Columns) {
		return nil
	}
	survey.Columns.Walk("", func(_ string, column *infer.Column) {
		for _, example := range []*cell.Example{&column.Texts.FirstText, &column.Texts.FirstDoubt} {
			example.Line = seen.lineInFile(example.Line)
		}
	})
	widen(survey.Columns, s.usual)
	survey.sieve = &Sieve{Sieve: s.Sieve, groups: s.groups, usual: s.usual, respelled: s.respelled, odd: odd}
	if s.Header {
		survey.sieve.head = slices.Clone(s.head[:bytes.IndexByte(s.head, '\n')+1])
	}
	return survey
}

// isSettled reports whether a survey is the same however many usual lines there are. Their number can decide when a
// column of mixed values is frozen, and whether it speaks for the file on decimal commas and the order of dates.
func (s *Sieve) isSettled(columns *infer.Column) bool {
	frozenAtFirst := map[string]bool{}
	s.first.Columns.Walk("", func(path string, column *infer.Column) {
		frozenAtFirst[path] = frozenAtFirst[path] || column.Texts.IsFrozen()
	})
	var frozenLater bool
	var anywhere, amongText cell.Shape
	columns.Walk("", func(path string, column *infer.Column) {
		shape := column.Texts.Shape
		anywhere |= shape
		if !frozenAtFirst[path] && shape.Has(cell.Text) {
			frozenLater, amongText = frozenLater || column.Texts.IsFrozen(), amongText|shape
		}
	})
	const eitherOrder = cell.EitherOrder | cell.Dotted
	markInDoubt := amongText.Has(cell.PointProof|cell.CommaProof) && anywhere.Has(cell.CommaProof|cell.CommaOrThousands|cell.PointGroups)
	orderInDoubt := amongText.Has(cell.DayProof|cell.MonthProof|eitherOrder) && anywhere.Has(eitherOrder)
	return !frozenLater && !markInDoubt && !orderInDoubt
}

// widen allows for usual numbers that are longer than any that was seen.
func widen(column, usual *infer.Column) {
	if column == nil || usual == nil {
		return
	}
	for profile, other := range map[*cell.Profile]cell.Profile{&column.Texts: usual.Texts, &column.Numbers: usual.Numbers} {
		profile.Digits, profile.Scale = max(profile.Digits, other.Digits), max(profile.Scale, other.Scale)
	}
	widen(column.Element, usual.Element)
	for i, member := range usual.Members {
		widen(column.Member([]byte(member.Name), i), member)
	}
}

// HasOddLines reports whether a survey was made through a Sieve that left lines for ReadOdd.
func (s *Survey) HasOddLines() bool { return s.sieve != nil && len(s.sieve.odd) > 0 }

// ReadOdd yields the records of the lines that the part which Sifted gives leaves out.
func ReadOdd(ctx context.Context, in Input, o *options.Options, survey *Survey, yield Yield) error {
	odd := newExcerpt(survey.sieve.head, survey.sieve.odd)
	return Read(ctx, in.holding(odd.content()), o, survey, func(r *record.Record) error {
		r.Line = odd.lineInFile(r.Line)
		return yield(r)
	})
}

// Sifted is Direct for the usual lines alone, of a file that was examined through a Sieve.
func Sifted(survey *Survey, schema types.Schema, fills func(index int) bool, o *options.Options) *exec.FilePart {
	s := survey.sieve
	if s == nil || o.Format == options.CSV && len(survey.table.names) != len(s.groups) {
		return nil
	}
	part := &exec.FilePart{Format: exec.FileFormat(o.Format), Sifting: exec.Sifting{
		Usual: s.Usual, Misfit: `(?s)\A` + cell.Word(".") + `\z`, RescueInto: schema.Index(o.RescuedColumn), RescuePath: o.RescuePath,
	}}
	// With nowhere to rescue it to, a misfit makes its whole record malformed.
	takesMisfits := part.Sifting.RescueInto >= 0 || o.Mode == options.Permissive && schema.Index(o.CorruptColumn) < 0
	for i, group := range s.groups {
		usual, column := *s.usual.Members[i], exec.FileColumn{Name: group.name}
		if o.Format == options.CSV {
			column.Name = survey.table.names[i]
		}
		seen := survey.Columns.Member([]byte(column.Name), i)
		if column.Into = schema.Index(column.Name); seen == nil {
			return nil
		}
		usual.Convention = seen.Convention
		t := types.String
		if column.Into >= 0 {
			t = schema[column.Into].Type
			isTaken := slices.ContainsFunc(part.Columns, func(other exec.FileColumn) bool { return other.Into == column.Into })
			if isTaken || schema[column.Into].Name != column.Name || !fills(column.Into) {
				return nil
			}
		}
		column.Misfits = group.words && t.Kind != types.KindString
		if !s.fits(&usual, t, o) || column.Misfits && (!takesMisfits || !rejectsWords(t)) {
			return nil
		}
		part.Columns = append(part.Columns, column)
	}
	return part
}

func rejectsWords(t types.Type) bool {
	return t.IsNumeric() || t.IsDatetime() || t.Kind == types.KindBoolean
}

// fits reports whether a Sifter makes of a column's usual values what Read would. It has each as the file spells it.
func (s *Sieve) fits(usual *infer.Column, t types.Type, o *options.Options) bool {
	switch {
	case t.Kind == types.KindString:
		return !s.respelled || !usual.Holds(record.Object) && !usual.Holds(record.Array)
	case o.Format == options.JSON && t.IsNumeric():
		return usual.HoldsOnly(record.Number) && usual.Numbers.Standard(t, cell.Convention{})
	default:
		return isStandard(usual, t, o)
	}
}
