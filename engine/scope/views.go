package scope

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tarn/engine/authz"
	"tarn/engine/define"
	"tarn/lakehouse"
	"tarn/sparksql/analyze"
	"tarn/sparksql/diag"
	"tarn/sparksql/functions"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
)

// maxViewDepth is Spark's limit on views that read views.
const maxViewDepth = 100

// maxSteps stops views that each read earlier ones more than once, whose plans grow exponentially.
const maxSteps = 100_000

func checkSize(rows plan.Relation, at diag.Range) error {
	steps := 0
	plan.Walk(rows, func(plan.Relation) bool {
		steps++
		return steps <= maxSteps
	})
	if steps <= maxSteps {
		return nil
	}
	return diag.Errorf(at, diag.ConditionUnsupported, "With the views that it reads, the query has more than the limit of %d steps.", maxSteps).
		WithHint("A view is repeated wherever it is read. Make one that is read several times a materialized view.")
}

// The properties of a stored view or function that say how to read its text.
const (
	catalogProperty  = "tarn.catalog"
	schemaProperty   = "tarn.schema"
	columnsProperty  = "tarn.columns"
	starredProperty  = "tarn.starred"
	commentsProperty = "tarn.comments"
)

// View is a query under a name. It is resolved afresh at each use, with the rights of whoever uses it.
type View struct {
	Query syntax.Relation
	// Text is the query's SQL. A DataFrame's view has none, and cannot be stored.
	Text string
	// Columns, when there are any, rename the query's. Comments go with them.
	Columns, Comments []string
	// Starred, when there are any, are the columns that the query gave when a star in it was first expanded.
	Starred []string
	// Context is where the view was defined.
	Context define.Context
}

// NewView makes the view that a statement defines.
func NewView(query syntax.Relation, text string, spec syntax.TableSpec, at define.Context) View {
	view := View{Query: query, Text: text, Context: at}
	for _, column := range spec.Columns {
		view.Columns, view.Comments = append(view.Columns, column.Name), append(view.Comments, column.Comment)
	}
	return view
}

// Object is the view as the catalog stores it.
func (v View) Object(name lakehouse.Name) lakehouse.Object {
	object := Definition(lakehouse.View, name, v.Text, v.Context)
	for property, names := range v.lists() {
		if strings.Join(*names, "") != "" {
			text, _ := json.Marshal(names) // A list of strings always encodes.
			object.Properties[property] = string(text)
		}
	}
	return object
}

func (v *View) lists() map[string]*[]string {
	return map[string]*[]string{columnsProperty: &v.Columns, commentsProperty: &v.Comments, starredProperty: &v.Starred}
}

// Definition stores a view's query, or a whole CREATE FUNCTION, with the settings that give it its meaning.
func Definition(kind lakehouse.ObjectKind, name lakehouse.Name, text string, at define.Context) lakehouse.Object {
	properties := map[string]string{catalogProperty: at.Catalog, schemaProperty: at.Schema}
	for _, key := range []string{ANSIKey, ZoneKey} {
		if setting, ok := at.Conf[key]; ok {
			properties[key] = setting
		}
	}
	return lakehouse.Object{Kind: kind, Name: name, Definition: text, Properties: properties}
}

func storedContext(object lakehouse.Object) define.Context {
	return define.Context{Catalog: object.Properties[catalogProperty], Schema: object.Properties[schemaProperty], Conf: object.Properties}
}

func (s *Scope) storedView(ctx context.Context, object lakehouse.Object) (plan.Relation, error) {
	view := View{Context: storedContext(object)}
	for property, names := range view.lists() {
		if err := json.Unmarshal([]byte(cmp.Or(object.Properties[property], "null")), names); err != nil {
			return nil, fmt.Errorf("read the view %s: %w", object.Name, err)
		}
	}
	var err error
	if view.Query, err = syntax.ParseQuery(syntax.Text(object.Name.String(), object.Definition), syntax.Options{}); err != nil {
		return nil, err
	}
	stored := *s
	stored.Local = nil
	return stored.Expand(ctx, object.Name.String(), view)
}

// Expand resolves a view's query as a reader in this scope sees it.
func (s *Scope) Expand(ctx context.Context, name string, view View) (plan.Relation, error) {
	if slices.Contains(s.expanding, name) {
		return nil, diag.Errorf(diag.Range{}, "RECURSIVE_VIEW", "The view %s reads itself: %s -> %[1]s.", name, strings.Join(s.expanding, " -> "))
	}
	if len(s.expanding) >= maxViewDepth {
		return nil, diag.Errorf(diag.Range{}, "VIEW_EXCEED_MAX_NESTED_DEPTH", "Views are nested deeper than the limit of %d.", maxViewDepth)
	}
	inner, err := s.within(view.Context)
	if err != nil {
		return nil, err
	}
	inner.expanding = append(slices.Clip(s.expanding), name)
	query := view.Query
	if len(view.Starred) > 0 {
		kept := &syntax.Project{Span: syntax.Span{At: query.Range()}, Input: &syntax.Alias{Input: query}}
		for _, name := range view.Starred {
			kept.Items = append(kept.Items, &syntax.Column{Span: kept.Span, Name: syntax.Name{name}})
		}
		query = kept
	}
	if len(view.Columns) > 0 {
		query = &syntax.Alias{Span: syntax.Span{At: query.Range()}, Input: query, Columns: view.Columns}
	}
	rows, err := inner.Analyze(ctx, query)
	if err != nil || len(view.Comments) == 0 {
		return rows, err
	}
	rows = plan.Alias(rows)
	for i, column := range rows.Output()[:min(len(view.Comments), len(rows.Output()))] {
		column.Comment = cmp.Or(view.Comments[i], column.Comment)
	}
	return rows, nil
}

// within is the scope of a definition's text. The moment stays the reader's.
func (s *Scope) within(at define.Context) (*Scope, error) {
	settings, err := Settings(at)
	inner := *s
	inner.Context, inner.Settings.Legacy, inner.Settings.Zone = at, settings.Legacy, settings.Location()
	return &inner, err
}

// Function implements analyze.Catalog.
func (s *Scope) Function(ctx context.Context, name syntax.Name) (*analyze.Function, error) {
	if s.Local != nil {
		if function := s.Local.Function(name); function != nil {
			return function, nil
		}
	}
	if function := s.secretFunction(name); function != nil {
		return function, nil
	}
	if len(name) == 1 && functions.Lookup(strings.ToLower(name[0])) != nil {
		return nil, nil // As in Spark, a built-in function hides a stored one.
	}
	full, err := Qualify(name, s.Context)
	if err != nil {
		return nil, err
	}
	object, err := s.Lake.Object(ctx, lakehouse.Function, full)
	if errors.Is(err, lakehouse.ErrNotFound) {
		return nil, nil
	}
	if err = cmp.Or(err, s.Check(authz.Read, full)); err != nil {
		return nil, err
	}
	statement, err := syntax.ParseStatement(syntax.Text(full.String(), object.Definition), syntax.Options{})
	if err != nil {
		return nil, err
	}
	definition, ok := statement.(*syntax.CreateFunction)
	if !ok {
		return nil, fmt.Errorf("the stored definition of %s is not a function's", full)
	}
	body, err := s.within(storedContext(object))
	body.Local = nil
	return &analyze.Function{SQL: definition, Catalog: body}, err
}
