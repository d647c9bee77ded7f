package analyze

import (
	"slices"
	"strings"

	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
)

// entry is one name for a column.
type entry struct {
	column    *plan.Column
	name      string
	qualifier syntax.Name
	// hidden entries are left out of `*`, and yield to others of their name.
	hidden bool
	// joinKey marks a side's own copy of a USING column, which only a qualified name or star reaches.
	joinKey bool
	// origins are the DataFrames that the column has come through.
	origins *origin
}

// scope is the names of a relation's columns, in order.
type scope []entry

func scopeOf(columns []*plan.Column) scope {
	names := make(scope, len(columns))
	for i, column := range columns {
		names[i] = entry{column: column, name: column.Name, hidden: column.Hidden}
	}
	return names
}

func (s scope) where(keep func(entry) bool) scope {
	var kept scope
	for _, e := range s {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

func (s scope) visible() scope { return s.where(func(e entry) bool { return !e.hidden }) }

func (s scope) hidden() scope { return s.where(func(e entry) bool { return e.hidden }) }

// named lists the visible entries that have a name.
func (s scope) named(name string) scope {
	return s.where(func(e entry) bool { return !e.hidden && strings.EqualFold(e.name, name) })
}

func (s scope) qualified(qualifier syntax.Name) scope {
	s = slices.Clone(s)
	for i := range s {
		s[i].qualifier = qualifier
	}
	return s
}

func (s scope) orNull() scope {
	s = slices.Clone(s)
	for i := range s {
		s[i].column = s[i].column.OrNull()
	}
	return s
}

// columns lists each column of the scope once.
func (s scope) columns() []*plan.Column {
	seen := make(plan.ColumnSet, len(s))
	columns := make([]*plan.Column, 0, len(s))
	for _, e := range s {
		if !seen[e.column.ID] {
			seen[e.column.ID] = true
			columns = append(columns, e.column)
		}
	}
	return columns
}

func (s scope) names() []string {
	names := make([]string, len(s))
	for i, e := range s {
		names[i] = e.name
	}
	return names
}

// match finds the entries that the start of a name could mean, and how many parts that start has.
// As in Spark, the longest qualifier wins, and the parts that are left name fields.
func (s scope) match(name syntax.Name) (scope, int) {
	for _, hidden := range []bool{false, true} {
		for qualifiers := min(len(name)-1, 3); qualifiers >= 0; qualifiers-- {
			found := s.where(func(e entry) bool {
				return e.hidden == hidden && (qualifiers > 0 || !e.joinKey) &&
					strings.EqualFold(e.name, name[qualifiers]) && e.within(name[:qualifiers])
			})
			if len(found) > 0 {
				return found, qualifiers + 1
			}
		}
	}
	return nil, 0
}

// within reports whether the entry's qualifier ends with the given one.
func (e entry) within(qualifier syntax.Name) bool {
	skip := len(e.qualifier) - len(qualifier)
	return skip >= 0 && slices.EqualFunc(e.qualifier[skip:], qualifier, strings.EqualFold)
}

func (e entry) fullName() syntax.Name { return append(slices.Clone(e.qualifier), e.name) }

// relation is a resolved relation. Its plan gives at least the columns of names and dropped.
type relation struct {
	plan  plan.Relation
	names scope
	// dropped holds what the projections below left out, nearest first. A filter or a sort may still name those.
	dropped []scope
}

func relationOf(p plan.Relation) relation { return relation{plan: p, names: scopeOf(p.Output())} }

func (rel relation) withPlan(p plan.Relation) relation {
	rel.plan = p
	return rel
}

// layers gives the scopes that a filter or a sort looks in, in order.
func (rel relation) layers() []scope { return append([]scope{rel.names}, rel.dropped...) }

// narrow returns a plan that has exactly the visible columns, under their names and each with an ID of its own.
func (rel relation) narrow() plan.Relation {
	visible := rel.names.visible()
	items := make([]plan.Assignment, len(visible))
	seen := make(plan.ColumnSet, len(visible))
	for i, e := range visible {
		column := e.column
		if seen[column.ID] || column.Name != e.name || column.Hidden {
			field := column.Field()
			field.Name = e.name
			column = plan.NewColumn(field)
		}
		seen[column.ID] = true
		items[i] = plan.Assignment{Column: column, Expr: e.column}
	}
	if slices.Equal(plan.Assigned(items), rel.plan.Output()) {
		return rel.plan
	}
	return &plan.Project{Input: rel.plan, Items: items}
}

// extend adds computed columns to a plan.
func extend(input plan.Relation, items ...plan.Assignment) plan.Relation {
	if len(items) == 0 {
		return input
	}
	return &plan.Project{Input: input, Items: append(plan.Keep(input.Output()...), items...)}
}
