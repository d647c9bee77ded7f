package scope

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"tarn/engine/authz"
	"tarn/engine/ingest"
	"tarn/engine/tables"
	"tarn/lakehouse"
	"tarn/sparksql/analyze"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// TableRead is the source of a leaf that reads a table.
type TableRead struct {
	// Name is the name that the table is stored under.
	Name lakehouse.Name
	// Table is the version to read. It is nil for a dataset of a pipeline, which is read as the update leaves it.
	Table *tables.Table
	// ChangeFeed reads what happened to the rows, with tables.FeedColumns after the table's own.
	ChangeFeed  bool
	SkipChanges bool
	// From is the first version of a change feed or a stream. Without it, reading begins with the rows as they stand.
	From *int64
}

// Key identifies the table in a checkpoint.
func (r *TableRead) Key() string { return r.Name.Folded().String() }

// tableOptions lists what a table's reader takes. Those of the second line only tune Databricks. Those of the third
// change nothing while rows are only appended, and the stream fails as any does when they are not.
var tableOptions = []string{
	"readChangeFeed", "skipChangeCommits", "startingVersion", "endingVersion", "versionAsOf", "timestampAsOf",
	"maxFilesPerTrigger", "maxBytesPerTrigger", "withEventTimeOrder", "schemaTrackingLocation", "mergeSchema", "format",
	"ignoreChanges", "ignoreDeletes",
}

// fileOptions are often left on a table's reader by habit. Spark pays them no heed there.
var fileOptions = []string{"header", "inferSchema", "multiLine", "overwriteSchema", "checkpointLocation", "schemaLocation"}

func isReadOption(key string) bool {
	return strings.HasPrefix(strings.ToLower(key), "cloudfiles.") ||
		slices.ContainsFunc(slices.Concat(tableOptions, fileOptions), func(known string) bool { return strings.EqualFold(known, key) })
}

func option(options []syntax.Option, name string) (syntax.Option, bool) {
	i := slices.IndexFunc(options, func(o syntax.Option) bool { return strings.EqualFold(o.Key, name) })
	if i < 0 {
		return syntax.Option{}, false
	}
	return options[i], true
}

func versionOption(options []syntax.Option, name string) (*int64, error) {
	given, ok := option(options, name)
	if !ok {
		return nil, nil
	}
	version, err := strconv.ParseInt(given.Value, 10, 64)
	if err != nil || version < 0 {
		return nil, diag.Errorf(given.At, "INVALID_OPTIONS", "The option %s must be a version's number, not '%s'.", name, given.Value)
	}
	return &version, nil
}

// NewTableRead makes the leaf for a table of the given columns, as a reference with its options reads it.
func NewTableRead(name, storage lakehouse.Name, columns types.Schema, ref analyze.TableRef) (*plan.Scan, error) {
	read := &TableRead{Name: storage}
	for _, given := range ref.Options {
		flag := map[string]*bool{"readchangefeed": &read.ChangeFeed, "skipchangecommits": &read.SkipChanges}[strings.ToLower(given.Key)]
		switch {
		case flag != nil && (strings.EqualFold(given.Value, "true") || strings.EqualFold(given.Value, "false")):
			*flag = strings.EqualFold(given.Value, "true")
		case flag != nil:
			return nil, diag.Errorf(given.At, "INVALID_OPTIONS", "The option %s must be true or false, not '%s'.", given.Key, given.Value)
		case strings.EqualFold(given.Key, "startingTimestamp"):
			return nil, diag.Unsupported(given.At, "the option %s", given.Key).WithHint("Give startingVersion, which DESCRIBE HISTORY shows.")
		case !isReadOption(given.Key):
			return nil, diag.Errorf(given.At, "INVALID_OPTIONS", "A table has no read option `%s`.", given.Key).Suggest(given.Key, tableOptions)
		}
	}
	var err error
	if read.From, err = versionOption(ref.Options, "startingVersion"); err != nil {
		return nil, err
	}
	if read.ChangeFeed {
		columns = slices.Concat(tables.Nullable(columns), tables.FeedColumns())
	}
	scan := plan.NewScan(name.Folded().String(), columns, read)
	scan.Streaming = ref.Streaming
	return scan, nil
}

// Table implements analyze.Catalog.
func (s *Scope) Table(ctx context.Context, ref analyze.TableRef) (analyze.Table, error) {
	if s.Local != nil {
		if found, err := s.Local.Table(ctx, s, ref); err != nil || found.Plan != nil {
			return found, err
		}
	}
	if format := strings.ToLower(ref.Name[0]); len(ref.Name) == 2 && ref.QuotedLast &&
		(slices.Contains(pathFormats, format) || strings.Contains(ref.Name[1], "/")) {
		return s.path(ctx, format, ref)
	}
	if list := s.TableFunctions[strings.ToLower(ref.Name[max(len(ref.Name)-2, 0):].String())]; list != nil && len(ref.Name) > 1 {
		// The information schema.
		rows, err := list(ctx, s, analyze.TableCall{TableFunction: &syntax.TableFunction{Span: ref.Span, Name: ref.Name}})
		return analyze.Table{Plan: rows}, cmp.Or(err, CheckViewRead(ref))
	}
	name, err := Qualify(ref.Name, s.Context)
	if err == nil {
		err = s.Check(authz.Read, name)
	}
	if err != nil {
		return analyze.Table{}, err
	}
	table, err := s.Tables.Find(ctx, name)
	if err != nil {
		return analyze.Table{}, err
	}
	if table == nil {
		view, err := s.view(ctx, name, ref)
		return analyze.Table{Plan: view, Name: Parts(name)}, err
	}
	if table, err = s.asOf(ctx, table, ref); err != nil {
		return analyze.Table{}, err
	}
	scan, err := NewTableRead(name, name, table.Columns, ref)
	if err != nil {
		return analyze.Table{}, err
	}
	scan.Source.(*TableRead).Table = table
	return analyze.Table{Plan: scan, Name: Parts(name)}, nil
}

// path reads format.`path`.
func (s *Scope) path(ctx context.Context, format string, ref analyze.TableRef) (analyze.Table, error) {
	if format == "iceberg" {
		return s.attach(ctx, ref)
	}
	if !slices.Contains(pathFormats, format) {
		return analyze.Table{}, diag.Unsupported(ref.At, "reading a path as %s", format).
			WithHint("The formats are %s.", strings.Join(pathFormats, ", "))
	}
	request := ingest.Request{Flavour: ingest.FormatPath, Format: format, Path: ref.Name[1], Stream: ref.Streaming, Options: map[string]string{}}
	for _, given := range ref.Options {
		request.Options[given.Key] = given.Value
	}
	files, err := s.files(ctx, request)
	return analyze.Table{Plan: files}, cmp.Or(err, noTimeTravel(ref))
}

func (s *Scope) view(ctx context.Context, name lakehouse.Name, ref analyze.TableRef) (plan.Relation, error) {
	object, err := s.Lake.Object(ctx, lakehouse.View, name)
	switch {
	case errors.Is(err, lakehouse.ErrNotFound):
		return nil, s.NotFound(ctx, ref.Name, name)
	case err != nil:
		return nil, err
	case ref.Streaming:
		return nil, diag.Unsupported(ref.At, "streaming from the published view %s", name).WithHint("Stream from its table.")
	case CheckViewRead(ref) != nil:
		return nil, CheckViewRead(ref)
	default:
		return s.storedView(ctx, object)
	}
}

// TravelsInTime reports whether a reference asks for an earlier version, by a clause or by an option.
func TravelsInTime(ref analyze.TableRef) bool {
	return ref.AsOfVersion != nil || ref.AsOfTime != nil ||
		slices.ContainsFunc([]string{"versionAsOf", "timestampAsOf", "endingVersion"}, func(name string) bool {
			_, given := option(ref.Options, name)
			return given
		})
}

// noViewOptions refuses the options that a view cannot honour.
func noViewOptions(ref analyze.TableRef) error {
	for _, name := range []string{"readChangeFeed", "startingVersion", "skipChangeCommits"} {
		if given, ok := option(ref.Options, name); ok && !strings.EqualFold(given.Value, "false") {
			return diag.Errorf(ref.At, "INVALID_OPTIONS", "The option %s is for a table, and %s is a view.", name, ref.Name.Quoted()).
				WithHint("Give it where the view reads its table.")
		}
	}
	return nil
}

// CheckViewRead refuses a reference to a view that asks for what only a table has.
func CheckViewRead(ref analyze.TableRef) error { return cmp.Or(noTimeTravel(ref), noViewOptions(ref)) }

func noTimeTravel(ref analyze.TableRef) error {
	if !TravelsInTime(ref) {
		return nil
	}
	return diag.Errorf(ref.At, "UNSUPPORTED_FEATURE.TIME_TRAVEL", "Only a table has earlier versions, and %s is none.", ref.Name.Quoted())
}

func (s *Scope) asOf(ctx context.Context, table *tables.Table, ref analyze.TableRef) (*tables.Table, error) {
	for _, name := range []string{"versionAsOf", "endingVersion"} {
		if version, err := versionOption(ref.Options, name); err != nil {
			return nil, err
		} else if version != nil {
			return s.Tables.Typed(table.AtVersion(ctx, *version))
		}
	}
	moment := ref.AsOfTime
	if given, ok := option(ref.Options, "timestampAsOf"); ok {
		var err error
		if moment, err = s.Analyzer().Constant(ctx, &syntax.TypedLiteral{Span: given.Span, Type: types.Timestamp, Text: given.Value}); err != nil {
			return nil, err
		}
	}
	switch {
	case moment != nil:
		return s.AtVersion(ctx, table, moment)
	case ref.AsOfVersion != nil:
		return s.AtVersion(ctx, table, ref.AsOfVersion)
	default:
		return table, nil
	}
}

// AtVersion gives the version of a table that a number or a timestamp names.
func (s *Scope) AtVersion(ctx context.Context, table *tables.Table, version *plan.Literal) (*tables.Table, error) {
	switch v := version.Value.(type) {
	case value.Timestamp:
		return s.Tables.Typed(table.AtTime(ctx, time.UnixMicro(int64(v))))
	case int64:
		return s.Tables.Typed(table.AtVersion(ctx, v))
	case string:
		if number, err := strconv.ParseInt(v, 10, 64); err == nil {
			return s.Tables.Typed(table.AtVersion(ctx, number))
		}
		moment, err := s.Analyzer().Constant(ctx, &syntax.TypedLiteral{Type: types.Timestamp, Text: v})
		if err != nil {
			return nil, err
		}
		return s.AtVersion(ctx, table, moment)
	default:
		return nil, diag.Errorf(diag.Range{}, "INVALID_TIME_TRAVEL_SPEC", "A version is a whole number or a timestamp.")
	}
}

// NotFound is the error for a missing table. It suggests only names that the user may read.
func (s *Scope) NotFound(ctx context.Context, written syntax.Name, name lakehouse.Name) error {
	var known []string
	if s.Local != nil {
		known = s.Local.Names()
	}
	missing := diag.Errorf(diag.Range{}, "TABLE_OR_VIEW_NOT_FOUND", "The table or view %s cannot be found.", written.Quoted())
	entries, _ := s.Lake.Tables(ctx, lakehouse.Name{}) // A suggestion is not worth a second error.
	for _, entry := range entries {
		switch other := entry.Name; {
		case other.Part != "" || s.Check(authz.Read, other) != nil:
		case strings.EqualFold(other.Catalog, name.Catalog) && strings.EqualFold(other.Schema, name.Schema):
			known = append(known, other.Table)
		case strings.EqualFold(other.Table, name.Table):
			missing = missing.WithHint("Did you mean `%s`?", other)
		}
	}
	return missing.Suggest(name.Table, known)
}
