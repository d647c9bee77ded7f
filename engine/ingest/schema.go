package ingest

import (
	"slices"
	"strings"

	"tarn/engine/ingest/fit"
	"tarn/engine/ingest/formats"
	"tarn/engine/ingest/infer"
	"tarn/engine/ingest/options"
	"tarn/engine/places"
	"tarn/sparksql/diag"
	"tarn/sparksql/types"
)

// settleSchema takes the given schema, infers one, or evolves the stored one.
func (rd *read) settleSchema(files []places.File, stored *state, notes *notices) (err error) {
	o := rd.options
	if stored != nil && len(stored.columns) == 0 {
		stored = nil
	}
	if rd.folders, err = rd.folderColumns(files, stored); err != nil {
		return err
	}
	switch {
	case o.Schema != nil:
		rd.columns = slices.DeleteFunc(slices.Clone(o.Schema), rd.isNotFromFiles)
		err = rd.evolve(files, notes)
	case o.VariantColumn != "":
		rd.columns = types.Schema{{Name: o.VariantColumn, Type: types.Variant}}
	case o.Fixed():
		rd.columns = formats.FixedSchema(o)
	case stored == nil:
		if rd.columns, err = rd.infer(files, o); err == nil {
			rd.explainTypes(files, rd.columns, notes)
		}
	default:
		if rd.columns, err = infer.ApplyHints(stored.columns, o); err == nil {
			rd.columns = slices.DeleteFunc(rd.columns, rd.isNotFromFiles)
			err = rd.evolve(files, notes)
		}
	}
	if err != nil {
		return err
	}
	faulty := slices.ContainsFunc(files, func(file places.File) bool { return rd.surveys[file.Path] != nil && rd.surveys[file.Path].Faulty })
	if len(rd.columns) == 0 && o.Schema == nil && !faulty {
		return rd.noFiles()
	}
	rd.assemble(faulty)
	return fit.Check(rd.schema)
}

func (rd *read) assemble(faulty bool) {
	o := rd.options
	rd.schema = slices.Concat(rd.columns, rd.folders)
	corrupt := types.Field{Name: o.CorruptColumn, Type: types.String}
	switch at := o.Schema.Index(o.CorruptColumn); {
	case at >= 0:
		corrupt.Name, o.CorruptColumn = o.Schema[at].Name, o.Schema[at].Name
		rd.schema = slices.Insert(rd.schema, min(at, len(rd.columns)), corrupt)
	case o.Schema != nil:
	case o.Plain && faulty && o.Mode == options.Permissive:
		at = slices.IndexFunc(append(slices.Clip(rd.columns), corrupt), func(field types.Field) bool { return field.Name >= corrupt.Name })
		rd.schema = slices.Insert(rd.schema, at, corrupt)
	case !o.Plain && o.WantsCorrupt:
		rd.schema = append(rd.schema, corrupt)
	}
	if o.RescuedColumn != "" {
		rd.schema = append(rd.schema, types.Field{Name: o.RescuedColumn, Type: types.String})
	}
	for i := range rd.schema {
		rd.schema[i].NotNull = false
	}
}

// isNotFromFiles marks the columns that a file's own column of the same name does not fill.
func (rd *read) isNotFromFiles(field types.Field) bool {
	o := rd.options
	return strings.EqualFold(field.Name, o.RescuedColumn) || strings.EqualFold(field.Name, o.CorruptColumn) || rd.folders.Index(field.Name) >= 0
}

func (rd *read) noFiles() error {
	condition := "UNABLE_TO_INFER_SCHEMA"
	if rd.request.Stream && !rd.options.Plain {
		condition = "CF_EMPTY_DIR_FOR_SCHEMA_INFERENCE"
	}
	return diag.Errorf(diag.Range{}, condition, "There is no file with data at %s to take the columns from.", rd.request.Path).
		WithHint("Add a file, or give the format and a schema.")
}

// infer gives the columns that the files have between them.
func (rd *read) infer(files []places.File, o *options.Options) (types.Schema, error) {
	merged := types.Struct()
	for _, file := range files {
		survey := rd.surveys[file.Path]
		if survey == nil {
			continue
		}
		if template := slices.Concat(rd.columns, merged.Fields[min(len(rd.columns), len(merged.Fields)):]); len(template) > 0 && survey.ByPosition(o) {
			survey = formats.Bind(survey, template, o)
		}
		merged = infer.Merge(merged, survey.Columns.Type(o), o)
	}
	found, err := infer.Finish(merged.Fields, o)
	return slices.DeleteFunc(found, rd.isNotFromFiles), err
}

// evolve does about the files' new columns what the mode asks.
func (rd *read) evolve(files []places.File, notes *notices) error {
	o := rd.options
	if len(files) == 0 || o.Evolution == options.Rescue || o.Evolution == options.NoEvolution || o.Plain {
		return nil
	}
	evolved, changes, err := rd.evolved(files)
	if err != nil {
		return err
	}
	for _, change := range changes {
		switch {
		case o.Evolution == options.FailOnNewColumns:
			return diag.Errorf(diag.Range{}, "UNKNOWN_FIELD_EXCEPTION.NEW_FIELDS_IN_FILE",
				"%s has the new column `%s`, and the schemaEvolutionMode is %s.",
				rd.fileWith(files, change.Path), change.Path, o.Evolution).WithHint("Add the column to the schema or the hints, or remove the file.")
		case change.New:
			notes.inform("%s has the new column `%s`, which was added as %s.", rd.fileWith(files, change.Path), change.Path, change.Type)
		default:
			notes.inform("The column `%s` of %s was widened to %s.", change.Path, rd.request.Path, change.Type)
		}
	}
	rd.explainTypes(files, evolved[len(rd.columns):], notes)
	rd.columns = evolved
	return nil
}

// evolved looks at the files twice, since a stray text in the place of a struct hides the struct's new fields.
func (rd *read) evolved(files []places.File) (columns types.Schema, changes []infer.Change, err error) {
	nesting := *rd.options
	nesting.PreferNested = true
	columns = rd.columns
	for _, o := range []*options.Options{rd.options, &nesting} {
		fresh, err := rd.infer(files, o)
		if err != nil {
			return nil, nil, err
		}
		var more []infer.Change
		columns, more = infer.Evolve(columns, fresh, o)
		changes = append(changes, more...)
	}
	return columns, changes, nil
}

// fileWith names the first file that has a column, or failing that the column's parent.
func (rd *read) fileWith(files []places.File, column string) string {
	name, longest := rd.request.Path, 0
	for _, file := range files {
		if survey := rd.surveys[file.Path]; survey != nil && longest < len(column) {
			survey.Columns.Walk("", func(path string, _ *infer.Column) {
				if len(path) > longest && strings.HasPrefix(column+".", path+".") {
					name, longest = file.Path, len(path)
				}
			})
		}
	}
	return name
}
