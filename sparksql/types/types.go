// Package types holds Spark's data types and the rules between them. A Type is an immutable value.
package types

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds of Spark's types. Numeric kinds stand in order of widening.
const (
	KindNull Kind = iota
	KindBoolean
	KindByte
	KindShort
	KindInt
	KindLong
	KindDecimal
	KindFloat
	KindDouble
	KindString
	KindBinary
	KindDate
	KindTimestamp
	KindTimestampNTZ
	KindYearMonth
	KindDayTime
	KindCalendarInterval
	KindVariant
	KindArray
	KindMap
	KindStruct
)

// Unit is a field of an interval type.
type Unit uint8

// The fields of interval types, largest first.
const (
	Year Unit = iota
	Month
	Day
	Hour
	Minute
	Second
)

func (u Unit) String() string {
	return [...]string{"year", "month", "day", "hour", "minute", "second"}[u]
}

// MaxPrecision is the most digits that a decimal holds.
const MaxPrecision = 38

// Type is a Spark data type. The zero Type is void, the type of a bare NULL.
type Type struct {
	Kind Kind
	// Precision and Scale belong to a decimal.
	Precision, Scale int
	// From and To are the first and last field of a year-month or day-time interval.
	From, To Unit
	// Key is a map's key type. Elem is an array's element type or a map's value type.
	Key, Elem *Type
	Fields    Schema
}

// Field is a column of a relation or a field of a struct.
type Field struct {
	Name    string
	Type    Type
	NotNull bool
	Comment string
	// PadTo is the n of a CHAR(n) column, whose values are padded with spaces.
	PadTo int
}

// Schema is an ordered list of fields.
type Schema []Field

// The types that have no parameters.
var (
	Null             = Type{Kind: KindNull}
	Boolean          = Type{Kind: KindBoolean}
	Byte             = Type{Kind: KindByte}
	Short            = Type{Kind: KindShort}
	Int              = Type{Kind: KindInt}
	Long             = Type{Kind: KindLong}
	Float            = Type{Kind: KindFloat}
	Double           = Type{Kind: KindDouble}
	String           = Type{Kind: KindString}
	Binary           = Type{Kind: KindBinary}
	Date             = Type{Kind: KindDate}
	Timestamp        = Type{Kind: KindTimestamp}
	TimestampNTZ     = Type{Kind: KindTimestampNTZ}
	CalendarInterval = Type{Kind: KindCalendarInterval}
	Variant          = Type{Kind: KindVariant}
)

// Decimal returns decimal(precision, scale).
func Decimal(precision, scale int) Type {
	return Type{Kind: KindDecimal, Precision: precision, Scale: scale}
}

// Interval returns the year-month or day-time interval type that spans the given fields.
func Interval(from, to Unit) Type {
	if from <= Month {
		return Type{Kind: KindYearMonth, From: from, To: to}
	}
	return Type{Kind: KindDayTime, From: from, To: to}
}

// Array returns array<elem>.
func Array(elem Type) Type { return Type{Kind: KindArray, Elem: &elem} }

// Map returns map<key, value>.
func Map(key, value Type) Type { return Type{Kind: KindMap, Key: &key, Elem: &value} }

// Struct returns a struct of the given fields.
func Struct(fields ...Field) Type { return Type{Kind: KindStruct, Fields: fields} }

// IsIntegral reports whether t is tinyint, smallint, int or bigint.
func (t Type) IsIntegral() bool { return t.Kind >= KindByte && t.Kind <= KindLong }

// IsNumeric reports whether t is an integral, decimal or floating-point type.
func (t Type) IsNumeric() bool { return t.Kind >= KindByte && t.Kind <= KindDouble }

// IsNested reports whether t is an array, a map or a struct.
func (t Type) IsNested() bool { return t.Kind >= KindArray }

// Equal reports whether two types are the same, field names included, nullability and comments aside.
func (t Type) Equal(other Type) bool {
	if t.Kind != other.Kind {
		return false
	}
	switch t.Kind {
	case KindArray:
		return t.Elem.Equal(*other.Elem)
	case KindMap:
		return t.Key.Equal(*other.Key) && t.Elem.Equal(*other.Elem)
	case KindStruct:
		return t.Fields.Equal(other.Fields)
	default:
		return t.Precision == other.Precision && t.Scale == other.Scale && t.From == other.From && t.To == other.To
	}
}

var kindNames = map[Kind]string{
	KindNull: "void", KindBoolean: "boolean", KindByte: "tinyint", KindShort: "smallint", KindInt: "int",
	KindLong: "bigint", KindFloat: "float", KindDouble: "double", KindString: "string", KindBinary: "binary",
	KindDate: "date", KindTimestamp: "timestamp", KindTimestampNTZ: "timestamp_ntz",
	KindCalendarInterval: "interval", KindVariant: "variant",
}

// String is Spark's simpleString, such as "array<decimal(10,2)>".
func (t Type) String() string {
	return t.spell(strings.ToLower, func(name string) string { return name + ":" })
}

// DDL spells the type so that it parses again whatever its field names are.
func (t Type) DDL() string {
	return t.spell(strings.ToUpper, func(name string) string { return quoteName(name) + ": " })
}

func (t Type) spell(word, label func(string) string) string {
	switch t.Kind {
	case KindDecimal:
		return fmt.Sprintf("%s(%d,%d)", word("decimal"), t.Precision, t.Scale)
	case KindYearMonth, KindDayTime:
		if t.From == t.To {
			return word("interval " + t.From.String())
		}
		return word("interval " + t.From.String() + " to " + t.To.String())
	case KindArray:
		return word("array<") + t.Elem.spell(word, label) + ">"
	case KindMap:
		return word("map<") + t.Key.spell(word, label) + "," + t.Elem.spell(word, label) + ">"
	case KindStruct:
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = label(field.Name) + field.Type.spell(word, label)
		}
		return word("struct<") + strings.Join(fields, ",") + ">"
	default:
		return word(kindNames[t.Kind])
	}
}

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Index finds a field by name, ignoring case as Spark does. It returns -1 when there is none.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// Names lists the fields' names.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, field := range s {
		names[i] = field.Name
	}
	return names
}

// Equal reports whether two schemas have the same names and types in the same order.
func (s Schema) Equal(other Schema) bool {
	return slices.EqualFunc(s, other, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}
