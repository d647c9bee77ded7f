package plan

import (
	"slices"

	"tarn/sparksql/types"
)

// Alias reads a relation under columns of its own, so that it can stand in a plan more than once.
func Alias(r Relation) Relation { return &Named{Input: r, Columns: Fresh(r.Output())} }

// UnionAll joins relations whose columns have the same types. With none it gives nil.
func UnionAll(inputs ...Relation) Relation {
	switch len(inputs) {
	case 0:
		return nil
	case 1:
		return inputs[0]
	}
	columns := Fresh(inputs[0].Output())
	for _, column := range columns {
		column.NotNull = false
	}
	return &SetOp{Kind: Union, All: true, Inputs: mapSlice(inputs, Alias), Columns: columns}
}

// Empty is a relation with a schema and no rows.
func Empty(schema types.Schema) Relation {
	return &Values{Columns: NewScan("", schema, nil).Columns}
}

// Visible leaves out a relation's hidden columns.
func Visible(r Relation) Relation {
	columns := slices.DeleteFunc(slices.Clone(r.Output()), func(c *Column) bool { return c.Hidden })
	if len(columns) == len(r.Output()) {
		return r
	}
	return &Project{Input: r, Items: Keep(columns...)}
}

// HasSubquery reports whether an expression holds a query.
func HasSubquery(e Expr) bool {
	return Contains(e, func(e Expr) bool {
		_, ok := e.(*Subquery)
		return ok
	})
}
