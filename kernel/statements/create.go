package statements

import (
	"context"
	"maps"
	"slices"
	"strings"

	"tarn/engine/authz"
	"tarn/engine/scope"
	"tarn/engine/tables"
	"tarn/lakehouse"
	"tarn/sparksql/analyze"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

const globalTemporarySchema = "global_temp"

func (r Runner) createTable(ctx context.Context, s *syntax.CreateTable) error {
	name, err := r.qualify(s.Name, authz.Write)
	if err != nil {
		return err
	}
	if err := r.checkNew(ctx, name); err != nil {
		return err
	}
	existing, err := r.Scope.Tables.Find(ctx, name)
	switch {
	case err != nil || existing != nil && s.IfNotExists:
		return err
	case existing != nil && !s.OrReplace:
		return alreadyExists(s.Name, "TABLE_OR_VIEW_ALREADY_EXISTS", "table")
	}
	definition, rows, err := r.declared(ctx, s)
	if err != nil {
		return err
	}
	tx := r.Scope.Tables.Begin(r.author())
	defer tx.Close()
	var w *tables.Writer
	if existing == nil {
		w, err = tx.Create(name, definition)
	} else if err = checkOwner(existing, redefinition); err == nil {
		w = tx.Edit(existing)
		w.Operation = "CREATE OR REPLACE TABLE"
		err = w.Replace(definition)
	}
	if err == nil && rows != nil {
		w.Operation = map[bool]string{false: "CREATE", true: "CREATE OR REPLACE"}[s.OrReplace] + " TABLE AS SELECT"
		_, err = w.Write(ctx, r.query(rows))
	}
	if err != nil {
		return err
	}
	return tx.Commit(ctx, nil)
}

// declared gives a new table's definition, and its first rows if it has a query.
func (r Runner) declared(ctx context.Context, s *syntax.CreateTable) (definition tables.Definition, rows plan.Relation, err error) {
	switch {
	case s.Location != "" || slices.ContainsFunc(s.Options, func(o syntax.Option) bool { return strings.EqualFold(o.Key, "path") }):
		return definition, nil, diag.Unsupported(s.At, "tables at a location of their own").
			WithHint("Tables are kept in the warehouse. To read files where they are, make a view over read_files.")
	case len(s.Expectations) > 0:
		return definition, nil, diag.Unsupported(s.Expectations[0].At, "expectations on a plain table").
			WithHint("Declare a streaming table or a materialized view, or add a CHECK constraint.")
	case s.RowFilter != nil:
		return definition, nil, diag.Unsupported(s.RowFilter.At, "row filters")
	}
	var columns types.Schema
	if s.Query != nil {
		if rows, err = r.batch(ctx, s.Query); err != nil {
			return definition, nil, err
		}
		columns = plan.Schema(rows)
	}
	if definition, err = tables.Define(s.TableSpec, columns); err != nil {
		return definition, nil, err
	}
	if s.Like != nil {
		definition, err = r.like(ctx, *s.Like, definition)
	}
	if err == nil {
		err = r.checkExpressions(ctx, definition)
	}
	if err == nil && rows != nil && slices.ContainsFunc(columns, func(f types.Field) bool { return definition.Columns.Index(f.Name) < 0 }) {
		rows, err = byPosition(rows, definition.Columns.Names(), s.Name)
	}
	return definition, rows, err
}

func (r Runner) like(ctx context.Context, source syntax.ObjectName, declared tables.Definition) (tables.Definition, error) {
	table, err := r.table(ctx, source, reading)
	if strings.HasPrefix(diag.Condition(err), "EXPECT_TABLE_NOT_VIEW") {
		declared.Columns, err = r.columnsOf(ctx, source)
		declared.Columns = tables.Nullable(declared.Columns)
		return declared, err
	}
	if err != nil {
		return declared, err
	}
	copied := table.Clone()
	copied.Properties, copied.Comment = declared.Properties, declared.Comment
	return copied, nil
}

// checkExpressions resolves a definition's defaults, generated columns and constraints, so that a wrong one is
// refused now and not at the next write.
func (r Runner) checkExpressions(ctx context.Context, definition tables.Definition) error {
	if _, err := definition.Numbered(ctx, lakehouse.Name{}, r.Scope.Settings, &plan.Values{}); err != nil {
		return err
	}
	analyzer := analyze.Analyzer{Catalog: analyze.Tables{"t": plan.NewScan("t", definition.Columns, nil)}, Settings: r.Scope.Settings}
	for _, name := range slices.Sorted(maps.Keys(definition.Checks)) {
		if _, err := analyzer.SQL(ctx, "SELECT 1 FROM t WHERE ("+definition.Checks[name]+"\n)"); err != nil {
			return diag.Errorf(diag.Range{}, diag.Condition(err), "The constraint %s (%s) does not fit the table: %s",
				name, definition.Checks[name], diag.Problems(err)[0].Message)
		}
	}
	return nil
}

func (r Runner) createView(ctx context.Context, s *syntax.CreateView) error {
	view := scope.NewView(s.Query, s.QueryText, s.TableSpec, r.Scope.Context)
	if s.Temporary {
		return r.createTemporaryView(ctx, s, view)
	}
	name, err := r.qualify(s.Name, authz.Write)
	if err != nil {
		return err
	}
	if err := r.checkNew(ctx, name); err != nil {
		return err
	}
	table, err := r.Scope.Tables.Find(ctx, name)
	if err != nil || table != nil && s.IfNotExists {
		return err
	}
	existing, err := r.object(ctx, lakehouse.View, name)
	switch {
	case err != nil || existing != nil && s.IfNotExists:
		return err
	case table != nil || existing != nil && !s.OrReplace:
		return alreadyExists(s.Name, "TABLE_OR_VIEW_ALREADY_EXISTS", "table or view")
	case existing != nil && existing.Owner != "":
		return ownedBy(name, existing.Owner)
	}
	return r.storeView(ctx, name, view, s.Comment, options(s.Properties))
}

func (r Runner) storeView(ctx context.Context, name lakehouse.Name, view scope.View, comment string, properties map[string]string) error {
	if err := r.checkView(ctx, r.Scope, name.String(), view); err != nil {
		return err
	}
	lasting := *r.Scope
	lasting.Local = nil
	if view.Text == "" || r.checkView(ctx, &lasting, name.String(), view) != nil {
		return diag.Errorf(diag.Range{}, "INVALID_TEMP_OBJ_REFERENCE",
			"The view %s cannot be stored, because it uses a temporary view or function.", tables.Quote(name))
	}
	object := view.Object(name)
	maps.Copy(properties, object.Properties)
	object.Comment, object.Properties = comment, properties
	return r.Scope.Lake.PutObject(ctx, object)
}

func (r Runner) checkView(ctx context.Context, in *scope.Scope, name string, view scope.View) error {
	rows, err := in.Expand(ctx, name, view)
	if err != nil {
		return err
	}
	columns := plan.Schema(rows)
	for i, field := range columns {
		if columns.Index(field.Name) != i {
			return diag.Errorf(diag.Range{}, "COLUMN_ALREADY_EXISTS", "The view has two columns named %s.", syntax.QuoteIdentifier(field.Name))
		}
	}
	return nil
}

func (r Runner) createTemporaryView(ctx context.Context, s *syntax.CreateView, view scope.View) error {
	name := s.Name
	if len(name.Name) > 1 {
		return diag.Errorf(name.At, "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", "A temporary view's name has one part, not %s.", name.Name.Quoted())
	}
	if s.Global {
		name.Name = syntax.Name{globalTemporarySchema, name.Name[0]}
	}
	switch exists := r.isTemporaryView(name); {
	case exists && s.IfNotExists:
		return nil
	case exists && !s.OrReplace:
		return alreadyExists(name, "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", "temporary view")
	}
	if _, err := r.Scope.Expand(ctx, strings.ToLower(name.Name.String()), view); err != nil {
		return err
	}
	r.Temporary.Views.Put(name.Name.String(), view)
	return nil
}

func (r Runner) createFunction(ctx context.Context, s *syntax.CreateFunction) error {
	var name lakehouse.Name
	_, exists := r.Temporary.Functions.Get(s.Name.Name.String())
	if !s.Temporary {
		var err error
		if name, err = r.qualify(s.Name, authz.Write); err != nil {
			return err
		}
		if err := r.checkNew(ctx, name); err != nil {
			return err
		}
		existing, err := r.object(ctx, lakehouse.Function, name)
		if err != nil {
			return err
		}
		exists = existing != nil
	}
	switch {
	case exists && s.IfNotExists:
		return nil
	case exists && !s.OrReplace:
		return alreadyExists(s.Name, "ROUTINE_ALREADY_EXISTS", "function")
	}
	if err := r.checkFunction(ctx, s); err != nil {
		return err
	}
	if s.Temporary {
		r.Temporary.Functions.Put(s.Name.Name.String(), &analyze.Function{SQL: s})
		return nil
	}
	object := scope.Definition(lakehouse.Function, name, s.Text, r.Scope.Context)
	object.Comment = s.Comment
	return r.Scope.Lake.PutObject(ctx, object)
}

// checkFunction resolves a scalar function's body over its parameters.
func (r Runner) checkFunction(ctx context.Context, s *syntax.CreateFunction) error {
	if s.Body == nil {
		return nil
	}
	var params []*plan.Column
	for _, param := range s.Params {
		params = append(params, plan.NewColumn(types.Field{Name: param.Name, Type: param.Type}))
	}
	_, err := r.Scope.Analyzer().Expr(ctx, s.Body, params, s.Name.Name.Last())
	return err
}

func options(list []syntax.Option) map[string]string {
	all := map[string]string{}
	for _, option := range list {
		all[option.Key] = option.Value
	}
	return all
}
