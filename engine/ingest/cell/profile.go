package cell

import (
	"time"

	"tarn/sparksql/types"
)

// Mark is the decimal mark of a column.
type Mark uint8

// Under NoMark a point is a decimal point, and a number with a comma is not read.
const (
	NoMark Mark = iota
	Point
	Comma
)

// Order is the order of day and month in a column.
type Order uint8

// Under NoOrder a date that depends on the order is not read.
const (
	NoOrder Order = iota
	DayFirst
	MonthFirst
)

// Convention is how a column spells what could be read in two ways.
type Convention struct {
	Mark  Mark
	Order Order
}

// Example is a value and the line it stands on.
type Example struct {
	Text string
	Line int64
}

// Profile is what a pass over a column has seen. The zero Profile has seen nothing.
type Profile struct {
	Shape Shape
	// Digits and Scale are the most digits before and after the point of any number in standard spelling.
	Digits, Scale int
	Typed, Texts  int64
	// FirstText is the first value that is only text, and FirstDoubt the first that can be read in two ways.
	FirstText, FirstDoubt Example
}

// patience is by how many the texts of a column may outnumber its other values before it is no longer examined.
const patience = 1000

// longestExample is in bytes.
const longestExample = 60

// Add takes one value that is not empty.
func (p *Profile) Add(text []byte, line int64) {
	if !p.IsFrozen() {
		p.examine(text, line)
	}
}

func (p *Profile) examine(text []byte, line int64) {
	if len(text) == len(time.DateOnly) && p.Shape.Has(Date) {
		if _, _, _, ok := standardDate(text); ok {
			p.Typed++
			return
		}
	}
	shape, digits, scale := standardNumber(text)
	if shape == 0 {
		shape = classifyOther(text)
	}
	p.Digits, p.Scale = max(p.Digits, digits), max(p.Scale, scale)
	if shape&^p.Shape == 0 && !shape.Has(Text) {
		p.Typed++
		return
	}
	p.AddShape(shape, text, line)
}

// AddShape takes a value whose shape the caller knows.
func (p *Profile) AddShape(shape Shape, text []byte, line int64) {
	if fresh := shape &^ p.Shape; fresh != 0 {
		example := Example{Text: string(text[:min(len(text), longestExample)]), Line: line}
		if fresh.Has(Text) {
			p.FirstText = example
		}
		if fresh.Has(EitherOrder|CommaOrThousands) && p.FirstDoubt.Line == 0 {
			p.FirstDoubt = example
		}
		p.Shape |= shape
	}
	if shape.Has(Text) {
		p.Texts++
	} else {
		p.Typed++
	}
}

// Proof gives the shapes with which a column may speak for the other columns of its file.
func (p *Profile) Proof() Shape {
	if p.Texts > p.Typed {
		return 0
	}
	return p.Shape & (PointProof | CommaProof | DayProof | MonthProof)
}

// Convention decides by the column's own values, and failing that by the proofs of the whole file.
func (p *Profile) Convention(file Shape) Convention {
	var c Convention
	switch p.deciding(file, PointProof|CommaProof) {
	case PointProof:
		c.Mark = Point
	case CommaProof:
		c.Mark = Comma
	}
	switch order := p.deciding(file, DayProof|MonthProof); {
	case order == DayProof, order == 0 && p.Shape.Has(Dotted) && !p.Shape.Has(EitherOrder):
		c.Order = DayFirst
	case order == MonthProof:
		c.Order = MonthFirst
	}
	return c
}

func (p *Profile) deciding(file, proofs Shape) Shape {
	if p.Shape.Has(proofs) {
		return p.Shape & proofs
	}
	return file & proofs
}

// Doubtful reports whether the column has values that the convention leaves open.
func (p *Profile) Doubtful(c Convention) bool {
	return c.Mark == NoMark && p.Shape.Has(CommaOrThousands|CommaProof) ||
		c.Order == NoOrder && p.Shape.Has(EitherOrder|Dotted)
}

// Type gives the narrowest type that holds every value, or void when there are none.
func (p *Profile) Type(c Convention) types.Type {
	shape := p.Shape
	switch {
	case p.Doubtful(c), shape.Has(PointGroups) && !shape.Has(CommaProof):
		return types.String
	case shape.Has(CommaOrThousands) && c.Mark == Comma:
		shape |= Fraction
	case shape.Has(CommaOrThousands):
		shape |= Int
	}
	if c.Mark == Comma && shape.Has(PointOrThousands) && !shape.Has(CommaProof|CommaOrThousands) {
		shape = shape&^Fraction | Int
	}
	for _, candidate := range []struct {
		holds Shape
		is    types.Type
	}{
		{0, types.Null}, {Int, types.Int}, {Int | Long, types.Long}, {Whole, types.Decimal(wholeDigits(p.Digits), 0)},
		{Numeric, types.Double}, {Boolean, types.Boolean}, {Date, types.Date}, {Temporal, types.Timestamp},
	} {
		if shape.Only(candidate.holds) {
			return candidate.is
		}
	}
	return types.String
}

func wholeDigits(seen int) int {
	if seen < 19 {
		return types.MaxPrecision
	}
	return min(seen, types.MaxPrecision)
}

// Standard reports whether every value is in the standard spelling of the type, and fits it without rounding.
func (p *Profile) Standard(t types.Type, c Convention) bool {
	shape := p.Shape
	if t.Kind == types.KindString {
		return true
	}
	if shape.Has(Loose) || c.Mark == Comma && shape.Has(PointOrThousands) {
		return false
	}
	switch t.Kind {
	case types.KindByte:
		return shape.Only(Int) && p.Digits <= 2
	case types.KindShort:
		return shape.Only(Int) && p.Digits <= 4
	case types.KindInt:
		return shape.Only(Int)
	case types.KindLong:
		return shape.Only(Int | Long)
	case types.KindDecimal:
		return shape.Only(Whole|Fraction) && p.Digits <= t.Precision-t.Scale && p.Scale <= t.Scale
	case types.KindDouble:
		return shape.Only(Numeric) && p.Digits <= types.MaxPrecision
	case types.KindBoolean:
		return shape.Only(Boolean)
	case types.KindDate:
		return shape.Only(Date)
	case types.KindTimestamp, types.KindTimestampNTZ:
		return shape.Only(Temporal)
	default:
		return false
	}
}
