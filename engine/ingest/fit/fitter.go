// Package fit fits records to a schema and stages them as Parquet.
// A value that does not fit leaves a NULL and is rescued, and whatever is not kept as it was is counted in a Report.
package fit

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"tarn/engine/ingest/infer"
	"tarn/engine/ingest/options"
	"tarn/engine/ingest/record"
	"tarn/sparksql/types"
)

// Tally counts one kind of event in a file, and keeps the first.
type Tally struct {
	Count        int64
	Line         int64
	Column, Text string
}

// Report says what happened to the records of one file.
type Report struct {
	// Misfits are values of the wrong type, and Unknown those of a column that the schema lacks.
	Misfits, Unknown, Rounded Tally
	// Malformed counts records. Its Column holds the first one's fault.
	Malformed, Dropped Tally
}

// Origin is the file that records come from.
type Origin struct {
	// Index is written to exec.FileIndex.
	Index int
	URI   string
	Seen  *infer.Column
	// Folders are the members that the file's folders add to each record.
	Folders []record.Node
}

// Fitter writes one staged file.
type Fitter struct {
	options *options.Options
	stage   *stage
	root    *target
	// rescuedTo and corruptTo are nil when the schema lacks those columns.
	rescuedTo, corruptTo array.Builder

	origin  Origin
	report  *Report
	line    int64
	members []record.Node
	// rescued is the JSON of what the current record could not keep.
	rescued []byte
	// rehearsing is set while a record is tried without being written.
	rehearsing bool
}

// New starts a staged file. The schema must have passed Check.
func New(path string, schema types.Schema, o *options.Options) (*Fitter, error) {
	stage, err := newStage(path, schema)
	if err != nil {
		return nil, err
	}
	f := &Fitter{options: o, stage: stage, root: &target{}}
	for i, field := range schema {
		switch builder := stage.builder.Field(i); {
		case field.Name == o.RescuedColumn:
			f.rescuedTo = builder
		case field.Name == o.CorruptColumn && field.Type.Kind == types.KindString:
			f.corruptTo = builder
		default:
			f.root.addField(newTarget(field.Name, field.Type, builder))
		}
	}
	return f, nil
}

// Begin starts on a file. The report fills as its records are added.
func (f *Fitter) Begin(origin Origin) *Report {
	f.origin, f.report = origin, &Report{}
	return f.report
}

// MalformedError is the first malformed record under the mode FAILFAST.
type MalformedError struct {
	Line  int64
	Fault string
}

func (e *MalformedError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Fault) }

// Add writes one record, unless the mode drops it.
func (f *Fitter) Add(r *record.Record) error {
	f.line = r.Line
	members := r.Children
	if len(f.origin.Folders) > 0 {
		f.members = slices.Concat(members, f.origin.Folders)
		members = f.members
	}
	fault := r.Fault
	if fault == "" && f.rescuedTo == nil && (f.options.Mode != options.Permissive || f.corruptTo != nil) {
		fault = f.rehearse(members)
	}
	if fault != "" {
		raw := &record.Node{Key: []byte(fault), Text: r.Raw}
		switch f.options.Mode {
		case options.FailFast:
			return &MalformedError{Line: r.Line, Fault: fault}
		case options.DropMalformed:
			f.note(&f.report.Dropped, raw)
			return nil
		}
		f.note(&f.report.Malformed, raw)
	}
	f.rescued = append(f.rescued[:0], '{')
	f.fitMembers(f.root, members, f.origin.Seen)
	f.writeLeftovers(r, fault != "")
	return f.stage.endRow(f.origin.Index)
}

// rehearse says why a record is malformed when there is nowhere to rescue its misfits to.
func (f *Fitter) rehearse(members []record.Node) (fault string) {
	report := f.report
	f.report, f.rehearsing = &Report{}, true
	f.rescued = append(f.rescued[:0], '{')
	f.fitMembers(f.root, members, f.origin.Seen)
	if misfit := f.report.Misfits; misfit.Count > 0 {
		fault = fmt.Sprintf("%s does not fit the type of `%s`", misfit.Text, misfit.Column)
	}
	f.report, f.rehearsing = report, false
	return fault
}

func (f *Fitter) writeLeftovers(r *record.Record, malformed bool) {
	switch {
	case f.corruptTo != nil && malformed:
		appendTo(f.corruptTo, scalar{bytes: r.Raw})
	case f.corruptTo != nil:
		f.corruptTo.AppendNull()
	case malformed && !r.Ragged:
		f.rescue(&record.Node{Kind: record.String, Key: []byte(f.options.CorruptColumn), Text: r.Raw})
	}
	switch {
	case f.rescuedTo == nil:
	case len(f.rescued) == 1:
		f.rescuedTo.AppendNull()
	default:
		if f.options.RescuePath {
			f.rescue(&record.Node{Kind: record.String, Key: []byte("_file_path"), Text: []byte(f.origin.URI)})
		}
		f.rescued = append(f.rescued, '}')
		f.stage.bytes += len(f.rescued)
		appendTo(f.rescuedTo, scalar{bytes: f.rescued})
	}
}

func (f *Fitter) rescueKey(key []byte) {
	if f.rescued[len(f.rescued)-1] != '{' {
		f.rescued = append(f.rescued, ',')
	}
	f.rescued = append(record.AppendString(f.rescued, key), ':')
}

func (f *Fitter) rescue(member *record.Node) {
	f.rescueKey(member.Key)
	f.rescued = member.AppendJSON(f.rescued)
}

// longestQuoted is how many bytes of a value a Tally keeps.
const longestQuoted = 80

func (f *Fitter) note(tally *Tally, node *record.Node) {
	if tally.Count++; tally.Count > 1 {
		return
	}
	text := node.Text
	if node.Kind == record.Object || node.Kind == record.Array {
		text = node.AppendJSON(nil)
	}
	tally.Line, tally.Column, tally.Text = f.line, string(node.Key), fmt.Sprintf("%.*q", longestQuoted, text)
}

// Close completes the staged file.
func (f *Fitter) Close() error { return f.stage.close() }
