package infer

import (
	"slices"
	"strings"

	"tarn/engine/ingest/options"
	"tarn/sparksql/diag"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

// Finish turns the merged types of some files into columns: sorted where Spark sorts them, untyped if the options
// say so, with the hints applied and nothing void.
func Finish(found types.Schema, o *options.Options) (types.Schema, error) {
	root := tidy(types.Struct(found...), o)
	selfDescribing := o.Format == options.Parquet || o.Format == options.Avro || o.Fixed() || o.VariantColumn != ""
	if !o.InferTypes && !selfDescribing {
		root = untype(root, o.Hints)
	}
	return ApplyHints(root.Fields, o)
}

func tidy(t types.Type, o *options.Options) types.Type {
	switch t.Kind {
	case types.KindNull:
		return types.String
	case types.KindArray:
		return types.Array(tidy(*t.Elem, o))
	case types.KindMap:
		return types.Map(tidy(*t.Key, o), tidy(*t.Elem, o))
	case types.KindStruct:
		return tidyStruct(t, o)
	default:
		return t
	}
}

func tidyStruct(t types.Type, o *options.Options) types.Type {
	var fields types.Schema
	for _, field := range t.Fields {
		// Spark's own reader leaves out what was only ever {}.
		hollow := o.Plain && o.Format == options.JSON && field.Type.Kind == types.KindStruct && len(field.Type.Fields) == 0
		if !hollow && (!o.DropEmptyFields || !isEmpty(field.Type)) {
			fields = append(fields, types.Field{Name: field.Name, Type: tidy(field.Type, o)})
		}
	}
	if len(fields) == 0 {
		return types.String
	}
	if o.Format == options.JSON || o.Format == options.XML {
		slices.SortFunc(fields, func(a, b types.Field) int { return strings.Compare(a.Name, b.Name) })
	}
	return types.Struct(fields...)
}

func isEmpty(t types.Type) bool {
	if t.Kind == types.KindArray {
		return isEmpty(*t.Elem)
	}
	return t.Kind == types.KindNull ||
		t.Kind == types.KindStruct && !slices.ContainsFunc(t.Fields, func(f types.Field) bool { return !isEmpty(f.Type) })
}

// untype makes every field a string, and keeps the nesting only where a hint reaches inside.
func untype(t types.Type, hints []syntax.SchemaHint) types.Type {
	inside := func(name string, t types.Type) types.Type {
		var deeper []syntax.SchemaHint
		for _, hint := range hints {
			if len(hint.Path) > 1 && strings.EqualFold(hint.Path[0], name) {
				deeper = append(deeper, syntax.SchemaHint{Path: hint.Path[1:]})
			}
		}
		if deeper == nil {
			return types.String
		}
		return untype(t, deeper)
	}
	if t.Kind == types.KindArray {
		return types.Array(inside("element", *t.Elem))
	}
	t.Fields = slices.Clone(t.Fields)
	for i, field := range t.Fields {
		t.Fields[i].Type = inside(field.Name, field.Type)
	}
	return t
}

// ApplyHints overrides types and adds absent columns.
func ApplyHints(schema types.Schema, o *options.Options) (types.Schema, error) {
	root := types.Struct(schema...)
	for _, hint := range o.Hints {
		var ok bool
		if root, ok = applyHint(root, hint.Path, hint.Type, o); !ok {
			return nil, diag.Errorf(diag.Range{}, "INVALID_SCHEMA_HINT", "The hint for `%s` does not fit how the column is nested.",
				strings.Join(hint.Path, ".")).
				WithHint("Reach into an array with `.element`, and into a map with `.key` or `.value`.")
		}
	}
	return root.Fields, nil
}

func applyHint(t types.Type, path []string, hinted types.Type, o *options.Options) (types.Type, bool) {
	if len(path) == 0 {
		return hinted, true
	}
	step := strings.ToLower(path[0])
	switch {
	case !t.IsNested() && step == "element":
		t = types.Array(types.String)
	case !t.IsNested():
		t = types.Struct()
	}
	switch {
	case t.Kind == types.KindArray && step == "element", t.Kind == types.KindMap && step == "value":
		elem, ok := applyHint(*t.Elem, path[1:], hinted, o)
		t.Elem = &elem
		return t, ok
	case t.Kind == types.KindMap && step == "key":
		return types.Map(hinted, *t.Elem), len(path) == 1
	case t.Kind != types.KindStruct:
		return t, false
	}
	fields := slices.Clone(t.Fields)
	i := Find(fields, path[0], o)
	if i < 0 {
		i, fields = len(fields), append(fields, types.Field{Name: path[0]})
	}
	if o.Tabular() {
		fields[i].Name = path[0]
	}
	var ok bool
	fields[i].Type, ok = applyHint(fields[i].Type, path[1:], hinted, o)
	return types.Struct(fields...), ok
}

// Change is a column that is new, or has become wider.
type Change struct {
	Path string
	Type types.Type
	New  bool
}

// Evolve adds to a schema the columns and nested fields that only fresh has. It changes an existing type only to
// widen it, and only under that mode.
func Evolve(schema, fresh types.Schema, o *options.Options) (types.Schema, []Change) {
	e := evolution{options: o}
	return e.evolve("", types.Struct(schema...), types.Struct(fresh...)).Fields, e.changes
}

type evolution struct {
	options *options.Options
	changes []Change
}

func (e *evolution) evolve(path string, old, fresh types.Type) types.Type {
	switch {
	case old.Kind == types.KindStruct && fresh.Kind == types.KindStruct:
		return e.evolveFields(path, old.Fields, fresh.Fields)
	case old.Kind == fresh.Kind && old.IsNested():
		old.Elem = new(e.evolve(path, *old.Elem, *fresh.Elem))
	case old.Kind == types.KindArray && e.options.Format == options.XML:
		old.Elem = new(e.evolve(path, *old.Elem, fresh))
	case e.options.Evolution == options.AddAndWiden:
		if wider, ok := widen(old, fresh); ok && !wider.Equal(old) && widensExactly(old, wider) {
			e.changes = append(e.changes, Change{Path: path, Type: wider})
			return wider
		}
	}
	return old
}

// widensExactly leaves out the steps that would round a stored value.
func widensExactly(old, wider types.Type) bool {
	return wider.Kind != types.KindDouble || old.Kind != types.KindLong && old.Kind != types.KindDecimal
}

func (e *evolution) evolveFields(path string, old, fresh types.Schema) types.Type {
	fields := slices.Clone(old)
	for _, field := range fresh {
		if i := findOwn(old, fresh, field.Name, e.options); i >= 0 {
			fields[i].Type = e.evolve(joinPath(path, old[i].Name), fields[i].Type, field.Type)
			continue
		}
		fields = append(fields, field)
		e.changes = append(e.changes, Change{Path: joinPath(path, field.Name), Type: field.Type, New: true})
	}
	return types.Struct(fields...)
}
