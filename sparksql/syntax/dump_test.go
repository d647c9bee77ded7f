package syntax

import (
	"fmt"
	"reflect"
	"strings"

	"tarn/sparksql/types"
)

// dump spells a tree on one line, leaving out places and zero fields.
func dump(v reflect.Value) string {
	switch node := v.Interface().(type) {
	case *Literal:
		if text, ok := node.Value.(string); ok {
			return fmt.Sprintf("%q", text)
		}
		return fmt.Sprintf("%v:%s", node.Value, node.Type)
	case *Column:
		return node.Name.String()
	case ObjectName:
		return node.Name.String()
	case Name, types.Type:
		return fmt.Sprint(node)
	case string:
		return fmt.Sprintf("%q", node)
	case *Call:
		if node.Operator {
			return "(" + node.Name[0] + " " + strings.Trim(dump(reflect.ValueOf(node.Args)), "[]") + ")"
		}
	}
	var parts []string
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		return dump(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, dump(v.Index(i)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.Struct:
		for i := range v.NumField() {
			if name := v.Type().Field(i).Name; name != "Span" && !v.Field(i).IsZero() {
				parts = append(parts, name+"="+dump(v.Field(i)))
			}
		}
		return v.Type().Name() + "{" + strings.Join(parts, " ") + "}"
	default:
		return fmt.Sprint(v.Interface())
	}
}
