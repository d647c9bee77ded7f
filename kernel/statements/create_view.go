package statements

import (
	"context"
	"maps"
	"strings"

	"tarn/engine/scope"
	"tarn/engine/tables"
	"tarn/lakehouse"
	"tarn/sparksql/diag"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

const globalTemporarySchema = "global_temp"

func (r Runner) createView(ctx context.Context, s *syntax.CreateView) error {
	view := scope.NewView(s.Query, s.QueryText, s.TableSpec, r.Scope.Context)
	if s.Temporary {
		return r.createTemporaryView(ctx, s, view)
	}
	name, err := r.newName(ctx, s.Name)
	if err != nil {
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
	if view.Text == "" || r.checkView(ctx, r.lasting(), name.String(), view) != nil {
		return usesTemporary(name)
	}
	view.Starred = r.starred(ctx, view.Query)
	object := view.Object(name)
	maps.Copy(properties, object.Properties)
	object.Comment, object.Properties = comment, properties
	return r.Scope.Lake.PutObject(ctx, object)
}

// lasting is the scope without the session's own names.
func (r Runner) lasting() *scope.Scope {
	lasting := *r.Scope
	lasting.Local = nil
	return &lasting
}

func usesTemporary(name lakehouse.Name) error {
	return diag.Errorf(diag.Range{}, "INVALID_TEMP_OBJ_REFERENCE",
		"%s cannot be stored, because it uses a temporary view, function or variable.", tables.Quote(name))
}

// starred gives the columns of a query that has a star, so that its view keeps them when a table gains more. It gives
// none when names cannot tell them apart.
func (r Runner) starred(ctx context.Context, query syntax.Relation) []string {
	hasStar := false
	syntax.Walk(query, func(node syntax.Node) bool {
		_, isStar := node.(*syntax.Star)
		_, isCall := node.(*syntax.Call)
		hasStar = hasStar || isStar
		return !isCall
	})
	if !hasStar {
		return nil
	}
	rows, err := r.Scope.Analyze(ctx, query)
	if err != nil || repeatedName(plan.Schema(rows)) != "" {
		return nil
	}
	return plan.Schema(rows).Names()
}

func repeatedName(columns types.Schema) string {
	for i, field := range columns {
		if columns.Index(field.Name) != i {
			return syntax.QuoteIdentifier(field.Name)
		}
	}
	return ""
}

func (r Runner) checkView(ctx context.Context, in *scope.Scope, name string, view scope.View) error {
	rows, err := in.Expand(ctx, name, view)
	if err != nil {
		return err
	}
	if name := repeatedName(plan.Schema(rows)); name != "" {
		return diag.Errorf(diag.Range{}, "COLUMN_ALREADY_EXISTS", "The view has two columns named %s.", name)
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
