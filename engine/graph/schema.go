package graph

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"tarn/engine/report"
	"tarn/engine/tables"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

const conditionIncompatible = "USER_SPECIFIED_AND_INFERRED_SCHEMA_NOT_COMPATIBLE"

// settle decides a table's definition from its declaration, its flows and what is stored, and fits each flow to it.
func (r *resolver) settle(ctx context.Context, d *Dataset) error {
	for _, f := range d.Flows {
		if err := f.checkStreaming(); err != nil {
			return diag.Locate(err, f.Declared.At)
		}
		if change := f.changedStreams(); change != "" && !f.Declared.Once {
			d.blockStream(change)
		}
	}
	if d.Flows[0].Declared.Changes != nil {
		return r.settleChanges(ctx, d)
	}
	inferred, err := d.inferSchema()
	if err == nil {
		err = d.define(inferred)
	}
	if err != nil {
		return err
	}
	if d.Kind == report.StreamingTable && !d.StartsOver() {
		if _, wasTarget := d.Stored.Properties[CDCProperty]; wasTarget {
			d.block("it was filled by CDC flows and now has append flows")
		}
		d.evolve()
	}
	for _, f := range d.Flows {
		if err := f.conform(ctx); err != nil {
			return diag.Locate(err, f.Declared.At)
		}
		if err := r.rules(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

// block records that the stored table does not fit the code. The reason is a clause without its full stop.
func (d *Dataset) block(reason string) {
	if d.Declared.Sink == "" {
		d.blockStream(reason)
		return
	}
	// This outranks a blocked stream, whose remedy would not be enough.
	d.Blocked = diag.Errorf(d.Declared.At, "INCOMPATIBLE_SINK_TABLE", "The sink `%s` cannot write to `%s`, because %s.", d.Declared.Sink, d.Label, reason).
		WithHint("A full refresh keeps a sink's table. Undo the change, give the sink another tableName, or drop the table and lose its rows.")
}

// blockStream records that a flow cannot go on from its checkpoint.
func (d *Dataset) blockStream(reason string) {
	hint := "A full refresh builds it again from what its sources hold now."
	switch {
	case d.Blocked != nil:
		return
	case d.Declared.Sink != "":
		hint = "A full refresh keeps the sink's rows, and sends all that its sources hold now again."
	case !d.resettable():
		hint += " First set " + resetAllowedProperty + " to true."
	}
	d.Blocked = diag.Errorf(d.Declared.At, "FULL_REFRESH_REQUIRED", "`%s` needs a full refresh, because %s.", d.Label, reason).WithHint("%s", hint)
}

func (d *Dataset) declaresTypes() bool {
	return slices.ContainsFunc(d.Declared.Spec.Columns, func(column *syntax.ColumnDefinition) bool { return column.Typed })
}

// define applies the declaration to the columns that the flows give.
func (d *Dataset) define(inferred types.Schema) (err error) {
	spec := d.Declared.Spec
	switch {
	case spec.RowFilter != nil:
		return diag.Unsupported(spec.RowFilter.At, "row filters").WithHint("Publish a view that filters the rows, and grant that.")
	case len(spec.PartitionBy) > 0 && len(spec.ClusterBy) > 0:
		return diag.Errorf(d.Declared.At, "SPECIFY_CLUSTER_BY_WITH_PARTITIONED_BY_IS_NOT_ALLOWED", "`%s` has both PARTITIONED BY and CLUSTER BY.",
			d.Label)
	}
	// Writes are sorted by whole columns only, and clustering changes no answer.
	spec.ClusterBy = slices.DeleteFunc(slices.Clone(spec.ClusterBy), func(name string) bool {
		parent, _, isField := strings.Cut(name, ".")
		return isField && inferred.Index(name) < 0 && inferred.Index(parent) >= 0
	})
	if d.Definition, err = tables.Define(spec, inferred); err != nil {
		return err
	}
	d.Properties[GenerationProperty] = d.Generation
	return d.Check()
}

// evolve merges the definition into the stored table's. Columns that are no longer wanted stay, and may now be NULL.
func (d *Dataset) evolve() {
	stored := d.Stored.Definition
	merged, conflict := merge(tables.Nullable(stored.Columns), d.Columns)
	if conflict != nil {
		d.block(conflict.String())
		return
	}
	for _, field := range d.Columns {
		i := merged.Index(field.Name)
		merged[i].Comment = field.Comment
		// Old rows were not checked, so only a column that was NOT NULL from the start can be so now.
		merged[i].NotNull = field.NotNull && i < len(stored.Columns) && stored.Columns[i].NotNull
		if field.NotNull && !merged[i].NotNull {
			d.block("the column `" + field.Name + "` is now NOT NULL")
		}
	}
	next := d.Definition
	next.Columns = merged
	samePartition := func(a, b tables.Partition) bool {
		return a.Transform == b.Transform && strings.EqualFold(a.Column, b.Column)
	}
	if !slices.EqualFunc(stored.PartitionBy, next.PartitionBy, samePartition) {
		d.block("its partitioning has changed")
	} else if err := stored.CanBecome(next); err != nil {
		d.block("its columns cannot change in place: " + strings.TrimSuffix(diag.Problems(err)[0].Message, "."))
	}
	if d.Blocked == nil {
		d.Definition = next
	}
}

func (d *Dataset) inferSchema() (inferred types.Schema, err error) {
	for _, f := range d.Flows {
		if f.Rows, err = d.renamed(f.Query); err != nil {
			return nil, err
		}
		given := plan.Schema(f.Rows)
		if err := checkUnique(given, f.Declared.At); err != nil {
			return nil, err
		}
		if !d.declaresTypes() {
			if inferred, err = mergeFlow(inferred, given, f); err != nil {
				return nil, err
			}
		}
	}
	return inferred, nil
}

func mergeFlow(earlier, given types.Schema, f *Flow) (types.Schema, error) {
	merged, conflict := merge(earlier, given)
	if conflict != nil {
		return nil, diag.Errorf(f.Declared.At, "UNABLE_TO_INFER_PIPELINE_TABLE_SCHEMA",
			"The flow `%s` gives the column `%s` as %s, and an earlier flow into `%s` gives it as %s.",
			f.Label, conflict.column, conflict.now, f.Dataset.Label, conflict.was).WithHint("Cast them to one type.")
	}
	return merged, nil
}

func checkUnique(schema types.Schema, at diag.Range) error {
	seen := make(map[string]bool, len(schema))
	for _, field := range schema {
		if seen[strings.ToLower(field.Name)] {
			return diag.Errorf(at, "COLUMN_ALREADY_EXISTS", "The query gives two columns named `%s`.", field.Name).
				WithHint("Rename one, or leave it out.")
		}
		seen[strings.ToLower(field.Name)] = true
	}
	return nil
}

// renamed applies a list that only names columns. When it names them all, it goes by position.
func (d *Dataset) renamed(query plan.Relation) (plan.Relation, error) {
	columns, given := d.Declared.Spec.Columns, plan.Schema(query)
	if len(columns) == 0 || d.declaresTypes() {
		return query, nil
	}
	if len(columns) != len(given) {
		if i := slices.IndexFunc(columns, func(c *syntax.ColumnDefinition) bool { return given.Index(c.Name) < 0 }); i >= 0 {
			return nil, diag.Errorf(columns[i].At, "CREATE_VIEW_COLUMN_ARITY_MISMATCH", "`%s` names %d columns, and its query gives %d.",
				d.Label, len(columns), len(given))
		}
		return query, nil
	}
	named := &plan.Named{Input: query, Columns: plan.Fresh(query.Output())}
	for i, column := range columns {
		named.Columns[i].Name = column.Name
	}
	return named, nil
}

// conform gives Rows the table's columns, so that rules see the values that are stored.
func (f *Flow) conform(ctx context.Context) (err error) {
	d, given := f.Dataset, plan.Schema(f.Rows)
	for _, field := range given {
		if d.Columns.Index(field.Name) < 0 {
			return diag.Errorf(f.Declared.At, conditionIncompatible, "The query gives the column `%s`, which the declared schema of `%s` lacks.",
				field.Name, d.Label).WithHint("Declare it, or leave it out of the query.").Suggest(field.Name, d.Columns.Names())
		}
	}
	for _, column := range d.Declared.Spec.Columns {
		supplied, filled := given.Index(column.Name) >= 0, cmp.Or(column.Generated, column.Default) != nil || column.Identity != nil
		switch {
		case supplied && column.Identity != nil && column.Identity.Always:
			return diag.Errorf(column.At, conditionIncompatible, "The column `%s` is GENERATED ALWAYS, so the query must not give it.", column.Name)
		case !supplied && !filled && f.Declared.Name == nil && len(d.Flows) == 1:
			return diag.Errorf(column.At, conditionIncompatible, "The column `%s` is declared, and the query does not give it.", column.Name)
		}
	}
	f.Rows, err = d.Conform(ctx, d.Name, f.Scope.Settings, f.Rows)
	return err
}
