package native

import (
	"slices"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"tarn/sparksql/types"
)

// Layout is a DuckDB type, as much of it as reading and writing a vector need.
type Layout struct {
	id duckdb.Type
	// storage is the integer type that holds a decimal.
	storage duckdb.Type
	scale   int
	// children are a list's element, a struct's fields, or a map's one struct of key and value.
	children []Layout
}

// takeLayout describes a type and destroys it.
func takeLayout(logical duckdb.LogicalType) Layout {
	defer duckdb.DestroyLogicalType(&logical)
	layout := Layout{id: duckdb.GetTypeId(logical)}
	switch layout.id {
	case duckdb.TypeDecimal:
		layout.storage = duckdb.DecimalInternalType(logical)
		layout.scale = int(duckdb.DecimalScale(logical))
	case duckdb.TypeList, duckdb.TypeMap:
		layout.children = []Layout{takeLayout(duckdb.ListTypeChildType(logical))}
	case duckdb.TypeStruct:
		for i := range duckdb.StructTypeChildCount(logical) {
			layout.children = append(layout.children, takeLayout(duckdb.StructTypeChildType(logical, i)))
		}
	}
	return layout
}

var integers = []duckdb.Type{
	duckdb.TypeTinyInt, duckdb.TypeSmallInt, duckdb.TypeInteger, duckdb.TypeBigInt,
	duckdb.TypeUTinyInt, duckdb.TypeUSmallInt, duckdb.TypeUInteger,
}

var holders = map[types.Kind][]duckdb.Type{
	types.KindBoolean:          {duckdb.TypeBoolean},
	types.KindByte:             integers,
	types.KindShort:            integers,
	types.KindInt:              integers,
	types.KindLong:             integers,
	types.KindYearMonth:        integers,
	types.KindDayTime:          integers,
	types.KindFloat:            {duckdb.TypeFloat},
	types.KindDouble:           {duckdb.TypeDouble},
	types.KindString:           {duckdb.TypeVarchar},
	types.KindVariant:          {duckdb.TypeVarchar},
	types.KindBinary:           {duckdb.TypeBlob},
	types.KindDate:             {duckdb.TypeDate},
	types.KindTimestamp:        {duckdb.TypeTimestamp, duckdb.TypeTimestampTZ},
	types.KindTimestampNTZ:     {duckdb.TypeTimestamp},
	types.KindCalendarInterval: {duckdb.TypeInterval},
}

// Holds reports whether values of this layout are read in the Go form of the Spark type t.
func (l Layout) Holds(t types.Type) bool {
	if l.id == duckdb.TypeSQLNull {
		return true
	}
	switch t.Kind {
	case types.KindNull:
		return true
	case types.KindDecimal:
		return l.id == duckdb.TypeDecimal && l.scale == t.Scale
	case types.KindArray:
		return l.id == duckdb.TypeList && l.children[0].Holds(*t.Elem)
	case types.KindMap:
		return l.id == duckdb.TypeMap && l.children[0].children[0].Holds(*t.Key) && l.children[0].children[1].Holds(*t.Elem)
	case types.KindStruct:
		fits := func(child Layout, field types.Field) bool { return child.Holds(field.Type) }
		return l.id == duckdb.TypeStruct && (len(t.Fields) == 0 || slices.EqualFunc(l.children, t.Fields, fits))
	default:
		return slices.Contains(holders[t.Kind], l.id)
	}
}
