package plan

import (
	"slices"

	"tarn/sparksql/types"
)

// Schema describes a relation's columns.
func Schema(r Relation) types.Schema {
	output := r.Output()
	schema := make(types.Schema, len(output))
	for i, column := range output {
		schema[i] = column.Field()
	}
	return schema
}

// Assign names an expression as a new column.
func Assign(name string, e Expr) Assignment {
	return Assignment{Column: NewColumn(types.Field{Name: name, Type: e.Type(), NotNull: !e.Nullable()}), Expr: e}
}

// Keep makes the assignments that pass columns through.
func Keep(columns ...*Column) []Assignment {
	items := make([]Assignment, len(columns))
	for i, column := range columns {
		items[i] = Assignment{Column: column, Expr: column}
	}
	return items
}

// Assigned lists the columns of assignments.
func Assigned(items []Assignment) []*Column {
	columns := make([]*Column, len(items))
	for i, item := range items {
		columns[i] = item.Column
	}
	return columns
}

// Fresh returns columns like the given ones, with IDs of their own.
func Fresh(columns []*Column) []*Column {
	fresh := make([]*Column, len(columns))
	for i, column := range columns {
		fresh[i] = column.Fresh()
	}
	return fresh
}

// OrNull returns the same column as the far side of an outer join shows it.
func (c *Column) OrNull() *Column {
	if !c.NotNull {
		return c
	}
	nullable := *c
	nullable.NotNull = false
	return &nullable
}

// Output implements Relation.
func (r *Scan) Output() []*Column { return r.Columns }

// Output implements Relation.
func (r *Values) Output() []*Column { return r.Columns }

// Output implements Relation.
func (r *Range) Output() []*Column { return []*Column{r.Column} }

// Output implements Relation.
func (r *Named) Output() []*Column { return r.Columns }

// Output implements Relation.
func (r *Project) Output() []*Column { return Assigned(r.Items) }

// Output implements Relation.
func (r *Filter) Output() []*Column { return r.Input.Output() }

// Output implements Relation.
func (r *Aggregate) Output() []*Column {
	columns := append(Assigned(r.Keys), Assigned(r.Aggregates)...)
	if r.GroupingID != nil {
		columns = append(columns, r.GroupingID)
	}
	return columns
}

// Output implements Relation.
func (r *Join) Output() []*Column {
	left := r.Left.Output()
	if r.Kind == SemiJoin || r.Kind == AntiJoin {
		return left
	}
	columns := slices.Concat(left, r.Right.Output())
	for i, column := range columns {
		if r.Kind == FullJoin || r.Kind == RightJoin && i < len(left) || r.Kind == LeftJoin && i >= len(left) {
			columns[i] = column.OrNull()
		}
	}
	return columns
}

// Output implements Relation.
func (r *SetOp) Output() []*Column { return r.Columns }

// Output implements Relation.
func (r *Distinct) Output() []*Column { return r.Input.Output() }

// Output implements Relation.
func (r *Sort) Output() []*Column { return r.Input.Output() }

// Output implements Relation.
func (r *Limit) Output() []*Column { return r.Input.Output() }

// Output implements Relation.
func (r *Generate) Output() []*Column {
	if r.Position == nil {
		return slices.Concat(r.Input.Output(), r.Columns)
	}
	return slices.Concat(r.Input.Output(), []*Column{r.Position}, r.Columns)
}

// Output implements Relation.
func (r *Sample) Output() []*Column { return r.Input.Output() }

// Output implements Relation.
func (r *Recursive) Output() []*Column { return r.Columns }

// Output implements Relation.
func (r *Previous) Output() []*Column { return r.Columns }

// Output implements Relation.
func (r *Watermark) Output() []*Column { return r.Input.Output() }

// Output implements Relation.
func (r *TimeWindow) Output() []*Column { return r.Input.Output() }
