package graph

import (
	"fmt"

	"tarn/engine/tables"
	"tarn/sparksql/types"
)

// conflict is a column whose two types cannot be merged.
type conflict struct {
	column   string
	was, now types.Type
}

func (c *conflict) String() string {
	return fmt.Sprintf("the column `%s` was %s and is now %s", c.column, c.was, c.now)
}

// merge gives the schema that holds the rows of both, unless a value of the second would change on its way in.
func merge(first, second types.Schema) (types.Schema, *conflict) {
	merged := tables.Merge(first, second)
	return merged, fieldConflict("", merged, second)
}

func fieldConflict(prefix string, columns, given types.Schema) *conflict {
	for _, field := range given {
		if found := typeConflict(prefix+field.Name, columns[columns.Index(field.Name)].Type, field.Type); found != nil {
			return found
		}
	}
	return nil
}

func typeConflict(path string, column, given types.Type) *conflict {
	switch sameKind := column.Kind == given.Kind; {
	case sameKind && column.Kind == types.KindStruct:
		return fieldConflict(path+".", column.Fields, given.Fields)
	case sameKind && column.Kind == types.KindArray:
		return typeConflict(path+".element", *column.Elem, *given.Elem)
	case sameKind && column.Kind == types.KindMap && holds(*column.Key, *given.Key):
		return typeConflict(path+".value", *column.Elem, *given.Elem)
	case holds(column, given):
		return nil
	default:
		return &conflict{column: path, was: column, now: given}
	}
}

var integralDigits = map[types.Kind]int{types.KindByte: 3, types.KindShort: 5, types.KindInt: 10, types.KindLong: 19}

// holds reports whether a column keeps every value of another type exactly.
func holds(column, given types.Type) bool {
	switch {
	case tables.Evolves(given, column):
		return true
	case column.Kind == types.KindDouble:
		return given.IsIntegral() && given.Kind <= types.KindInt
	case column.Kind == types.KindDecimal && given.IsIntegral():
		return column.Precision-column.Scale >= integralDigits[given.Kind]
	case column.Kind == types.KindDecimal && given.Kind == types.KindDecimal:
		return column.Scale >= given.Scale && column.Precision-column.Scale >= given.Precision-given.Scale
	default:
		return false
	}
}

// Merges reports whether a stored column can take the values of another of its name, widening if need be.
func Merges(stored, given types.Field) bool {
	_, conflict := merge(types.Schema{stored}, types.Schema{given})
	return conflict == nil
}
