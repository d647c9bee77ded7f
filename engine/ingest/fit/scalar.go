package fit

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"tarn/engine/ingest/cell"
	"tarn/engine/ingest/options"
	"tarn/engine/ingest/record"
	"tarn/sparksql/types"
)

// scalar is a value of any type that is not nested. The type says which field holds it.
type scalar struct {
	whole   int64
	float   float64
	decimal decimal128.Num
	bytes   []byte
}

// scalar converts a value that is not NULL, or reports that it does not fit.
func (f *Fitter) scalar(t *types.Type, node *record.Node, convention cell.Convention) (v scalar, ok bool) {
	switch t.Kind {
	case types.KindString:
		// Spark's own reader keeps the file's spacing in nested JSON.
		if (node.Kind == record.Object || node.Kind == record.Array) && (!f.options.Plain || f.options.Format != options.JSON) {
			return scalar{bytes: node.AppendJSON(nil)}, true
		}
		return scalar{bytes: node.Text}, utf8.Valid(node.Text)
	case types.KindVariant:
		return scalar{bytes: node.AppendJSON(nil)}, true
	case types.KindBinary:
		if node.Kind == record.String && f.options.Format == options.JSON {
			decoded, err := base64.StdEncoding.AppendDecode(nil, node.Text)
			return scalar{bytes: decoded}, err == nil
		}
		return scalar{bytes: node.Text}, node.Kind == record.Binary || node.Kind == record.Cell || node.Kind == record.String
	case types.KindBoolean:
		truth, ok := cell.ParseBoolean(cell.Trim(node.Text))
		if truth {
			v.whole = 1
		}
		return v, ok && (node.Kind == record.Boolean || node.Kind == record.Cell)
	case types.KindDate, types.KindTimestamp, types.KindTimestampNTZ:
		v.whole, ok = f.moment(t.Kind, node, convention)
		return v, ok
	default:
		return f.number(t, node, convention)
	}
}

func (f *Fitter) number(t *types.Type, node *record.Node, convention cell.Convention) (v scalar, ok bool) {
	text := node.Text
	switch {
	case node.Kind == record.Cell && f.options.Plain && t.IsIntegral():
		ok = true
	case node.Kind == record.Cell && f.options.Plain && t.Kind == types.KindDecimal:
		text, ok = convention.Number(bytes.ReplaceAll(text, []byte(","), nil))
	case node.Kind == record.Cell, node.Kind == record.String && t.Kind == types.KindDecimal:
		text, ok = convention.Number(text)
	case node.Kind == record.String:
		// JSON has no other way to write NaN and the infinities.
		text, ok = convention.Number(text)
		ok = ok && text[len(text)-1] > '9'
	default:
		ok = node.Kind == record.Number
	}
	if !ok {
		return v, false
	}
	switch t.Kind {
	case types.KindFloat, types.KindDouble:
		bits := 64
		if t.Kind == types.KindFloat {
			bits = 32
		}
		var err error
		v.float, err = strconv.ParseFloat(string(text), bits)
		return v, err == nil
	case types.KindDecimal:
		var rounded bool
		v.decimal, rounded, ok = parseDecimal(text, t.Precision, t.Scale)
		if rounded && ok {
			f.note(&f.report.Rounded, node)
		}
		return v, ok
	default:
		v.whole, ok = f.integer(text, t.Kind)
		return v, ok
	}
}

func (f *Fitter) integer(text []byte, kind types.Kind) (int64, bool) {
	bits := 8 << (kind - types.KindByte)
	n, err := strconv.ParseInt(string(text), 10, bits)
	if err == nil || f.options.Plain {
		return n, err == nil
	}
	// 12.0 and 1e3 are whole numbers too; 2.7 is not.
	exact, rounded, ok := parseDecimal(text, 19, 0)
	if !ok || rounded {
		return 0, false
	}
	n, err = strconv.ParseInt(exact.BigInt().String(), 10, bits)
	return n, err == nil
}

// parseDecimal reads a number in standard spelling, rounding half away from zero as Spark does.
func parseDecimal(text []byte, precision, scale int) (n decimal128.Num, rounded, ok bool) {
	unsigned, negative := bytes.CutPrefix(text, []byte("-"))
	if e := bytes.IndexAny(unsigned, "eE"); e >= 0 {
		exponent, err := strconv.ParseInt(string(unsigned[e+1:]), 10, 16)
		if err != nil {
			return n, false, false
		}
		unsigned, scale = unsigned[:e], scale+int(exponent)
	}
	whole, fraction, _ := bytes.Cut(unsigned, []byte("."))
	var room [48]byte
	digits := bytes.TrimLeft(append(append(room[:0], whole...), fraction...), "0")
	keep := len(digits) - len(fraction) + scale
	if len(digits) == 0 {
		return n, false, true
	}
	if keep > precision || digits[len(digits)-1] > '9' {
		return n, false, false
	}
	for i := range keep {
		n = n.Mul(decimal128.FromU64(10))
		if i < len(digits) {
			n = n.Add(decimal128.FromU64(uint64(digits[i] - '0')))
		}
	}
	if keep >= 0 && keep < len(digits) && digits[keep] >= '5' {
		n = n.Add(decimal128.FromU64(1))
	}
	if negative {
		n = n.Negate()
	}
	return n, len(bytes.TrimRight(digits, "0")) > keep, n.FitsInPrecision(int32(precision))
}

// moment gives days for a date and microseconds for a timestamp.
func (f *Fitter) moment(kind types.Kind, node *record.Node, convention cell.Convention) (int64, bool) {
	o := f.options
	pattern, zone := o.TimestampFormat, o.Zone
	switch kind {
	case types.KindDate:
		pattern, zone = o.DateFormat, time.UTC
	case types.KindTimestampNTZ:
		pattern, zone = o.WallFormat, time.UTC
	default:
	}
	var at time.Time
	var ok bool
	switch {
	case node.Kind == record.Moment:
		at, ok = record.ParseMoment(node.Text, zone)
	case node.Kind == record.Number && kind == types.KindTimestamp && o.Format == options.JSON:
		seconds, err := strconv.ParseInt(string(node.Text), 10, 64)
		return seconds * 1e6, err == nil && math.Abs(float64(seconds)) <= lastSecond
	case node.Kind != record.Cell && node.Kind != record.String:
	case pattern != nil:
		at, ok = pattern(string(cell.Trim(node.Text)), zone)
	case !o.Plain || !cell.Classify(node.Text).Has(cell.Regional):
		at, ok = convention.Moment(node.Text, zone)
	}
	if !ok && kind != types.KindDate && o.DateFormat != nil && node.Kind == record.Cell {
		at, ok = o.DateFormat(string(cell.Trim(node.Text)), zone)
	}
	if kind == types.KindTimestamp {
		return at.UnixMicro(), ok
	}
	_, offset := at.Zone()
	wall := at.Add(time.Duration(offset) * time.Second).UTC()
	if kind == types.KindTimestampNTZ {
		return wall.UnixMicro(), ok
	}
	// Spark's own reader cuts the time off; elsewhere that would lose data, so the value is rescued.
	day := wall.Truncate(24 * time.Hour)
	return day.Unix() / 86400, ok && (day.Equal(wall) || o.Plain || pattern != nil)
}

// lastSecond is the end of the year 9999. A larger count is most likely of milliseconds.
const lastSecond = 253402300799
