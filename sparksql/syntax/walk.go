package syntax

import "reflect"

// Walk calls visit for a node and then, if it returns true, for everything below it: relations, expressions and
// subqueries alike, in the order of the nodes' fields. It does not look inside a Bound plan or a constant.
func Walk(node Node, visit func(Node) bool) {
	if node != nil {
		walkValue(reflect.ValueOf(node), visit)
	}
}

func walkValue(v reflect.Value, visit func(Node) bool) {
	switch v.Kind() {
	case reflect.Interface:
		if !v.IsNil() {
			walkValue(v.Elem(), visit)
		}
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		node, isNode := v.Interface().(Node)
		if isNode && (!visit(node) || isLeaf(node)) {
			return
		}
		walkValue(v.Elem(), visit)
	case reflect.Slice:
		for i := range v.Len() {
			walkValue(v.Index(i), visit)
		}
	case reflect.Struct:
		if !holdsNodes(v.Type()) {
			return
		}
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				walkValue(field, visit)
			}
		}
	default:
	}
}

// Rewrite returns a copy of a tree in which replace has had its say on every node, from the top down. When replace
// returns nil the node is copied and its children are offered in turn; otherwise its result stands as it is.
func Rewrite[N Node](node N, replace func(Node) Node) N {
	rewriteValue(reflect.ValueOf(&node).Elem(), replace)
	return node
}

func rewriteValue(slot reflect.Value, replace func(Node) Node) {
	switch slot.Kind() {
	case reflect.Interface, reflect.Pointer:
		if slot.IsNil() {
			return
		}
		if node, isNode := slot.Interface().(Node); isNode {
			if replacement := replace(node); replacement != nil {
				slot.Set(reflect.ValueOf(replacement))
				return
			}
			if isLeaf(node) {
				return
			}
		}
		original := reflect.ValueOf(slot.Interface()).Elem()
		if holdsNodes(original.Type()) {
			copied := reflect.New(original.Type())
			copied.Elem().Set(original)
			rewriteValue(copied.Elem(), replace)
			slot.Set(copied)
		}
	case reflect.Slice:
		if slot.Len() > 0 {
			slot.Set(reflect.AppendSlice(reflect.MakeSlice(slot.Type(), 0, slot.Len()), slot))
		}
		for i := range slot.Len() {
			rewriteValue(slot.Index(i), replace)
		}
	case reflect.Struct:
		if !holdsNodes(slot.Type()) {
			return
		}
		for i := range slot.NumField() {
			if field := slot.Field(i); field.CanSet() {
				rewriteValue(field, replace)
			}
		}
	default:
	}
}

func isLeaf(node Node) bool {
	switch node.(type) {
	case *Bound, *Literal, *LocalRows, *Column:
		return true
	default:
		return false
	}
}

// holdsNodes keeps a walk within this package's types.
func holdsNodes(t reflect.Type) bool {
	span := reflect.TypeFor[Span]()
	return t != span && t != reflect.TypeFor[HostFunction]() && t.PkgPath() == span.PkgPath()
}
