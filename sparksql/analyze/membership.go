package analyze

import (
	"slices"

	"tarn/sparksql/functions"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

// Spark runs IN and NOT IN over a subquery as joins, after moving each NOT down to them. So both are false where
// standard SQL has NULL. Here each stands as coalesce(test, false).

var falseLiteral = &plan.Literal{Value: false, T: types.Boolean}

func (r *resolver) twoValued(node syntax.Node, in *plan.Subquery) plan.Expr {
	if v, constant, _ := functions.Fold(r.settings, in.Args[0]); constant && v == nil && len(in.Args) == 1 {
		return in
	}
	return r.apply(node, "coalesce", in, falseLiteral)
}

// membershipTest gives the test that twoValued wrapped, or nil for any other expression.
func membershipTest(e plan.Expr) plan.Expr {
	if call, ok := e.(*plan.Call); ok && len(call.Args) == 2 && call.Args[1] == plan.Expr(falseLiteral) {
		return call.Args[0]
	}
	return nil
}

// connective gives e if it is an AND or an OR.
func connective(e plan.Expr) (*plan.Call, bool) {
	call, ok := e.(*plan.Call)
	return call, ok && (call.Name == "and" || call.Name == "or")
}

func testsMembership(e plan.Expr) bool {
	call, ok := connective(e)
	return membershipTest(e) != nil || ok && slices.ContainsFunc(call.Args, testsMembership)
}

func (r *resolver) negated(node syntax.Node, e plan.Expr) plan.Expr {
	if test := membershipTest(e); test != nil {
		return r.apply(node, "coalesce", r.negated(node, test), falseLiteral)
	}
	call, isConnective := connective(e)
	switch {
	case isConnective && call.Name == "and":
		return r.apply(node, "or", r.negated(node, call.Args[0]), r.negated(node, call.Args[1]))
	case isConnective:
		return r.apply(node, "and", r.negated(node, call.Args[0]), r.negated(node, call.Args[1]))
	case call != nil && call.Name == "not":
		return call.Args[0]
	default:
		return r.apply(node, "not", e)
	}
}

// asCondition unwraps the tests where NULL and false mean the same, so that an executor can see the join.
func asCondition(e plan.Expr) plan.Expr {
	if test := membershipTest(e); test != nil {
		return test
	}
	if _, ok := connective(e); ok {
		return plan.MapChildren(e, asCondition)
	}
	return e
}
