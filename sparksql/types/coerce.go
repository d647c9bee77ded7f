package types

import "strings"

// SystemDecimal is the decimal that Spark picks when nothing says more.
var SystemDecimal = Decimal(MaxPrecision, 18)

// IsFloating reports whether t is float or double.
func (t Type) IsFloating() bool { return t.Kind == KindFloat || t.Kind == KindDouble }

// IsTimestamp reports whether t is timestamp or timestamp_ntz.
func (t Type) IsTimestamp() bool { return t.Kind == KindTimestamp || t.Kind == KindTimestampNTZ }

// IsDatetime reports whether t is a date or a timestamp of either kind.
func (t Type) IsDatetime() bool { return t.Kind == KindDate || t.IsTimestamp() }

// IsInterval reports whether t is a year-month or day-time interval.
func (t Type) IsInterval() bool { return t.Kind == KindYearMonth || t.Kind == KindDayTime }

func (t Type) isAtomic() bool {
	return t.Kind != KindNull && t.Kind != KindCalendarInterval && !t.IsNested()
}

// Contains reports whether t or a type within it is of the kind.
func (t Type) Contains(kind Kind) bool {
	if t.Kind == kind || t.Key != nil && t.Key.Contains(kind) || t.Elem != nil && t.Elem.Contains(kind) {
		return true
	}
	for _, field := range t.Fields {
		if field.Type.Contains(kind) {
			return true
		}
	}
	return false
}

// Orderable reports whether values of t can be compared and sorted.
func (t Type) Orderable() bool {
	return !t.Contains(KindMap) && !t.Contains(KindVariant) && !t.Contains(KindCalendarInterval)
}

// Quoted spells the type as Spark's error messages do.
func (t Type) Quoted() string { return `"` + strings.ReplaceAll(t.DDL(), "`", "") + `"` }

// AsDecimal returns the decimal type that Spark uses for a numeric type.
func (t Type) AsDecimal() Type {
	switch t.Kind {
	case KindByte:
		return Decimal(3, 0)
	case KindShort:
		return Decimal(5, 0)
	case KindInt:
		return Decimal(10, 0)
	case KindLong:
		return Decimal(20, 0)
	case KindFloat:
		return Decimal(14, 7)
	case KindDouble:
		return Decimal(30, 15)
	case KindDecimal:
		return t
	default:
		return SystemDecimal
	}
}

// BoundedDecimal cuts precision and scale to what a decimal holds.
func BoundedDecimal(precision, scale int) Type {
	return Decimal(min(precision, MaxPrecision), min(scale, MaxPrecision))
}

// AdjustedDecimal is the type of an arithmetic result: past 38 digits it gives up scale, but keeps six places.
func AdjustedDecimal(precision, scale int) Type {
	if precision <= MaxPrecision {
		return Decimal(precision, scale)
	}
	return Decimal(MaxPrecision, max(MaxPrecision-(precision-scale), min(scale, 6)))
}

// Common returns the type that all the given types widen to, as in CASE, UNION and coalesce.
// Legacy chooses the rules that hold with ANSI mode off.
func Common(legacy bool, all ...Type) (Type, bool) {
	common, ok := Null, true
	// Without ANSI mode strings go first: an int and a date meet only as strings.
	for _, t := range all {
		if legacy && t.Kind == KindString {
			common = t
		}
	}
	for _, t := range all {
		if common, ok = Wider(legacy, common, t); !ok {
			break
		}
	}
	return common, ok
}

// Wider returns the type that two types widen to.
func Wider(legacy bool, a, b Type) (Type, bool) {
	return widening{legacy: legacy, strings: true}.of(a, b)
}

// WiderWithoutStrings is Wider for the functions, such as greatest, in which a string meets only a string.
func WiderWithoutStrings(legacy bool, a, b Type) (Type, bool) {
	return widening{legacy: legacy}.of(a, b)
}

type widening struct{ legacy, strings bool }

func (w widening) of(a, b Type) (Type, bool) {
	switch {
	case a.Kind == KindNull:
		return b, true
	case b.Kind == KindNull:
		return a, true
	case a.IsNumeric() && b.IsNumeric():
		return w.numeric(a, b), true
	case a.Kind == b.Kind:
		return w.sameKind(a, b)
	case a.IsDatetime() && b.IsDatetime():
		if a.Kind == KindTimestamp || b.Kind == KindTimestamp {
			return Timestamp, true
		}
		return TimestampNTZ, true
	case w.strings && a.Kind == KindString:
		return w.withString(b)
	case w.strings && b.Kind == KindString:
		return w.withString(a)
	default:
		return Null, false
	}
}

func (w widening) numeric(a, b Type) Type {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case b.Kind == KindDecimal:
		a = a.AsDecimal()
		scale := max(a.Scale, b.Scale)
		whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
		scale = max(0, min(scale, MaxPrecision-whole))
		return Decimal(whole+scale, scale)
	case b.Kind == KindFloat && (a.Kind == KindDecimal || a.IsIntegral() && !w.legacy):
		return Double
	default:
		return b
	}
}

func (w widening) withString(other Type) (Type, bool) {
	switch {
	case !other.isAtomic():
		return Null, false
	case w.legacy:
		return String, other.Kind != KindBoolean && other.Kind != KindBinary
	case other.IsIntegral():
		return Long, true
	case other.IsNumeric():
		return Double, true
	default:
		return other, !other.IsInterval()
	}
}

func (w widening) sameKind(a, b Type) (Type, bool) {
	switch a.Kind {
	case KindYearMonth, KindDayTime:
		return Interval(min(a.From, b.From), max(a.To, b.To)), true
	case KindArray:
		elem, ok := w.of(*a.Elem, *b.Elem)
		return Array(elem), ok
	case KindMap:
		key, keyOK := w.of(*a.Key, *b.Key)
		elem, elemOK := w.of(*a.Elem, *b.Elem)
		return Map(key, elem), keyOK && elemOK
	case KindStruct:
		if len(a.Fields) != len(b.Fields) {
			return Null, false
		}
		fields := make(Schema, len(a.Fields))
		for i, field := range a.Fields {
			other := b.Fields[i]
			t, ok := w.of(field.Type, other.Type)
			if !ok || !strings.EqualFold(field.Name, other.Name) {
				return Null, false
			}
			fields[i] = Field{Name: field.Name, Type: t, NotNull: field.NotNull && other.NotNull}
		}
		return Struct(fields...), true
	default:
		return a, true
	}
}
