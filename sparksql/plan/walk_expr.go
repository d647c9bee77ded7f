package plan

import "slices"

// Children lists an expression's operands. It leaves out a subquery's plan, and gives a window the operands of its
// call in place of the call, which is no aggregate of the query.
func Children(e Expr) []Expr {
	switch e := e.(type) {
	case *Call:
		if e.Filter == nil && e.OrderBy == nil {
			return e.Args
		}
		children := slices.Concat(e.Args, sortExprs(e.OrderBy))
		if e.Filter != nil {
			children = append(children, e.Filter)
		}
		return children
	case *Cast:
		return []Expr{e.Arg}
	case *Field:
		return []Expr{e.Arg}
	case *Lambda:
		return []Expr{e.Body}
	case *Window:
		return slices.Concat(Children(e.Call), e.PartitionBy, sortExprs(e.OrderBy))
	case *Subquery:
		return e.Args
	default:
		return nil
	}
}

// MapChildren returns e with f applied to each of its Children, or e itself when f changes none.
func MapChildren(e Expr, f func(Expr) Expr) Expr {
	children := Children(e)
	mapped := mapSlice(children, f)
	if slices.Equal(children, mapped) {
		return e
	}
	return withChildren(e, mapped)
}

func withChildren(e Expr, children []Expr) Expr {
	switch e := e.(type) {
	case *Call:
		return e.withChildren(children)
	case *Cast:
		cast := *e
		cast.Arg = children[0]
		return &cast
	case *Field:
		return &Field{Arg: children[0], Index: e.Index}
	case *Lambda:
		return &Lambda{Params: e.Params, Body: children[0]}
	case *Window:
		order := len(children) - len(e.OrderBy)
		partition := order - len(e.PartitionBy)
		return &Window{
			Call:        e.Call.withChildren(children[:partition]),
			PartitionBy: children[partition:order:order],
			OrderBy:     withSortExprs(e.OrderBy, children[order:]),
			Frame:       e.Frame,
		}
	case *Subquery:
		return &Subquery{Kind: e.Kind, Plan: e.Plan, Args: children}
	default:
		return e
	}
}

func (e *Call) withChildren(children []Expr) *Call {
	call := *e
	call.Args = slices.Clip(children[:len(e.Args)])
	call.OrderBy = withSortExprs(e.OrderBy, children[len(e.Args):])
	if e.Filter != nil {
		call.Filter = children[len(children)-1]
	}
	return &call
}

func sortExprs(keys []SortKey) []Expr {
	return mapSlice(keys, func(key SortKey) Expr { return key.Expr })
}

func withSortExprs(keys []SortKey, exprs []Expr) []SortKey {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i].Expr = exprs[i]
	}
	return keys
}

func mapSlice[From, To any](from []From, f func(From) To) []To {
	if from == nil {
		return nil
	}
	to := make([]To, len(from))
	for i, each := range from {
		to[i] = f(each)
	}
	return to
}

// WalkExpr visits e and then, if visit returns true, its Children in the same way.
func WalkExpr(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	for _, child := range Children(e) {
		WalkExpr(child, visit)
	}
}

// Contains reports whether e or an expression below it matches.
func Contains(e Expr, match func(Expr) bool) bool {
	found := false
	WalkExpr(e, func(e Expr) bool {
		found = found || match(e)
		return !found
	})
	return found
}

// Replace rewrites from the top down: where f gives an expression, that stands in for the whole subtree; where it
// gives nil, Replace goes on to the Children.
func Replace(e Expr, f func(Expr) Expr) Expr {
	if replaced := f(e); replaced != nil {
		return replaced
	}
	return MapChildren(e, func(child Expr) Expr { return Replace(child, f) })
}

// IsVolatile reports whether evaluating e twice may give two results.
func IsVolatile(e Expr) bool {
	return Contains(e, func(e Expr) bool {
		call, ok := e.(*Call)
		return ok && call.Volatile
	})
}

// Conjuncts splits a condition at its top-level ANDs.
func Conjuncts(e Expr) []Expr {
	var conjuncts []Expr
	WalkExpr(e, func(e Expr) bool {
		if call, ok := e.(*Call); ok && call.Name == "and" {
			return true
		}
		conjuncts = append(conjuncts, e)
		return false
	})
	return conjuncts
}
