package plan

import "slices"

// Inputs lists the relations that a node reads, apart from those in its subqueries.
func Inputs(r Relation) []Relation {
	var inputs []Relation
	for _, slot := range inputSlots(r) {
		inputs = append(inputs, *slot)
	}
	return inputs
}

// Exprs lists the expressions that a node evaluates.
func Exprs(r Relation) []Expr {
	var exprs []Expr
	for _, slot := range exprSlots(r) {
		exprs = append(exprs, *slot)
	}
	return exprs
}

// MapInputs returns a copy of a node with f applied to its Inputs.
func MapInputs(r Relation, f func(Relation) Relation) Relation {
	r = clone(r)
	for _, slot := range inputSlots(r) {
		*slot = f(*slot)
	}
	return r
}

// MapExprs returns a copy of a node with f applied to its Exprs.
func MapExprs(r Relation, f func(Expr) Expr) Relation {
	r = clone(r)
	for _, slot := range exprSlots(r) {
		*slot = f(*slot)
	}
	return r
}

// Subqueries lists the subqueries in a node's own expressions.
func Subqueries(r Relation) []*Subquery {
	var found []*Subquery
	for _, e := range Exprs(r) {
		WalkExpr(e, func(e Expr) bool {
			if subquery, ok := e.(*Subquery); ok {
				found = append(found, subquery)
			}
			return true
		})
	}
	return found
}

// Walk visits every relation of a plan once, parents first, subqueries included. It goes below a node only when
// visit returns true.
func Walk(root Relation, visit func(Relation) bool) {
	seen := map[Relation]bool{}
	var walk func(Relation)
	walk = func(r Relation) {
		if seen[r] {
			return
		}
		seen[r] = true
		if !visit(r) {
			return
		}
		for _, input := range Inputs(r) {
			walk(input)
		}
		for _, subquery := range Subqueries(r) {
			walk(subquery.Plan)
		}
	}
	walk(root)
}

// Rewrite copies a plan from the leaves up, subqueries included, putting f's result in place of each node. The
// result must have the node's columns. A shared node is rewritten once and stays shared.
func Rewrite(root Relation, f func(Relation) Relation) Relation {
	done := map[Relation]Relation{}
	var relation func(Relation) Relation
	var expr func(Expr) Expr
	expr = func(e Expr) Expr {
		e = MapChildren(e, expr)
		if subquery, ok := e.(*Subquery); ok {
			return &Subquery{Kind: subquery.Kind, Plan: relation(subquery.Plan), Args: subquery.Args}
		}
		return e
	}
	relation = func(r Relation) Relation {
		if done[r] == nil {
			done[r] = f(MapExprs(MapInputs(r, relation), expr))
		}
		return done[r]
	}
	return relation(root)
}

// Scans lists a plan's scans.
func Scans(root Relation) []*Scan {
	var scans []*Scan
	Walk(root, func(r Relation) bool {
		if scan, ok := r.(*Scan); ok {
			scans = append(scans, scan)
		}
		return true
	})
	return scans
}

// IsStreaming reports whether a plan reads a stream.
func IsStreaming(root Relation) bool {
	return slices.ContainsFunc(Scans(root), func(scan *Scan) bool { return scan.Streaming })
}

func inputSlots(r Relation) []*Relation {
	switch r := r.(type) {
	case *Named:
		return []*Relation{&r.Input}
	case *Project:
		return []*Relation{&r.Input}
	case *Filter:
		return []*Relation{&r.Input}
	case *Aggregate:
		return []*Relation{&r.Input}
	case *Distinct:
		return []*Relation{&r.Input}
	case *Sort:
		return []*Relation{&r.Input}
	case *Limit:
		return []*Relation{&r.Input}
	case *Generate:
		return []*Relation{&r.Input}
	case *Sample:
		return []*Relation{&r.Input}
	case *Watermark:
		return []*Relation{&r.Input}
	case *TimeWindow:
		return []*Relation{&r.Input}
	case *Join:
		return []*Relation{&r.Left, &r.Right}
	case *Recursive:
		return []*Relation{&r.Anchor, &r.Step}
	case *SetOp:
		return slots(r.Inputs)
	default:
		return nil
	}
}

func exprSlots(r Relation) []*Expr {
	var found []*Expr
	switch r := r.(type) {
	case *Values:
		for _, row := range r.Rows {
			found = append(found, slots(row)...)
		}
	case *Project:
		found = assignmentSlots(r.Items)
	case *Filter:
		found = append(found, &r.Condition)
	case *Aggregate:
		found = append(assignmentSlots(r.Keys), assignmentSlots(r.Aggregates)...)
	case *Join:
		if r.Condition != nil {
			found = append(found, &r.Condition)
		}
	case *Sort:
		for i := range r.Keys {
			found = append(found, &r.Keys[i].Expr)
		}
	case *Generate:
		found = append(found, &r.Array)
	}
	return found
}

func slots[T any](items []T) []*T {
	found := make([]*T, len(items))
	for i := range items {
		found[i] = &items[i]
	}
	return found
}

func assignmentSlots(items []Assignment) []*Expr {
	found := make([]*Expr, len(items))
	for i := range items {
		found[i] = &items[i].Expr
	}
	return found
}

// clone copies a node far enough that writing to its slots leaves the original alone.
func clone(r Relation) Relation {
	switch r := r.(type) {
	case *Values:
		return &Values{Columns: r.Columns, Rows: mapSlice(r.Rows, slices.Clone)}
	case *Project:
		return &Project{Input: r.Input, Items: slices.Clone(r.Items)}
	case *Aggregate:
		node := *r
		node.Keys, node.Aggregates = slices.Clone(r.Keys), slices.Clone(r.Aggregates)
		return &node
	case *SetOp:
		node := *r
		node.Inputs = slices.Clone(r.Inputs)
		return &node
	case *Sort:
		return &Sort{Input: r.Input, Keys: slices.Clone(r.Keys)}
	case *Named:
		return new(*r)
	case *Filter:
		return new(*r)
	case *Distinct:
		return new(*r)
	case *Limit:
		return new(*r)
	case *Generate:
		return new(*r)
	case *Sample:
		return new(*r)
	case *Watermark:
		return new(*r)
	case *TimeWindow:
		return new(*r)
	case *Join:
		return new(*r)
	case *Recursive:
		return new(*r)
	default:
		return r
	}
}
