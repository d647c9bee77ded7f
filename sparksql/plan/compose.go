package plan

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
