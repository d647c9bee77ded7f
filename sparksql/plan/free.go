package plan

// ColumnSet is a set of columns.
type ColumnSet map[ColumnID]bool

// NewColumnSet makes the set of the given columns.
func NewColumnSet(columns ...*Column) ColumnSet {
	set := make(ColumnSet, len(columns))
	for _, column := range columns {
		set[column.ID] = true
	}
	return set
}

// Reads lists the columns that an expression takes from outside itself, through its subqueries too, with repeats.
func Reads(e Expr) []*Column {
	var reads []*Column
	params := ColumnSet{}
	WalkExpr(e, func(e Expr) bool {
		switch e := e.(type) {
		case *Column:
			if !params[e.ID] {
				reads = append(reads, e)
			}
		case *Lambda:
			for _, param := range e.Params {
				params[param.ID] = true
			}
		case *Subquery:
			reads = append(reads, OuterReads(e.Plan)...)
		}
		return true
	})
	return reads
}

// OuterReads lists the columns that a plan takes from the queries around it, with repeats.
func OuterReads(root Relation) []*Column {
	var reads []*Column
	defined := ColumnSet{}
	Walk(root, func(r Relation) bool {
		for _, column := range defines(r) {
			defined[column.ID] = true
		}
		for _, e := range Exprs(r) {
			WalkExpr(e, func(e Expr) bool {
				switch e := e.(type) {
				case *Column:
					reads = append(reads, e)
				case *Lambda:
					for _, param := range e.Params {
						defined[param.ID] = true
					}
				}
				return true
			})
		}
		return true
	})
	outer := reads[:0]
	for _, column := range reads {
		if !defined[column.ID] {
			outer = append(outer, column)
		}
	}
	return outer
}

// defines lists columns that a node gives, leaving out those of nodes that only pass their input's through.
func defines(r Relation) []*Column {
	switch r.(type) {
	case *Filter, *Join, *Distinct, *Sort, *Limit, *Sample, *Watermark, *TimeWindow:
		return nil
	default:
		return r.Output()
	}
}
