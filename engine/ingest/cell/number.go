package cell

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

// standardNumber recognises -12, 1.5 and 1e3. It also gives the digits before and after the point.
func standardNumber(text []byte) (shape Shape, digits, scale int) {
	start := 0
	if len(text) > 0 && text[0] == '-' {
		start = 1
	}
	end := digitRun(text, start)
	digits = end - start
	if digits == 0 {
		return 0, 0, 0
	}
	if end == len(text) {
		shape = wholeShape(text, digits)
		if digits > 1 && text[start] == '0' {
			shape |= LeadingZero
		}
		return shape, digits, 0
	}
	if text[end] == '.' {
		scale = digitRun(text, end+1) - end - 1
		if scale == 0 {
			return 0, 0, 0
		}
		end += scale + 1
	}
	switch {
	case end < len(text) && !isExponent(text[end:]):
		return 0, 0, 0
	case end < len(text):
		return floatShape(text), digits, scale
	case scale == 3 && digits <= 3 && text[start] != '0':
		return Fraction | PointOrThousands, digits, scale
	case text[start] == '0' && digits == 1:
		digits = 0
	}
	return Fraction | PointProof, digits, scale
}

func isExponent(text []byte) bool {
	if len(text) < 2 || text[0]|0x20 != 'e' {
		return false
	}
	from := 1
	if text[1] == '-' || text[1] == '+' {
		from = 2
	}
	return from < len(text) && digitRun(text, from) == len(text)
}

// floatShape keeps a code such as 12e4567, which no double holds, as text.
func floatShape(text []byte) Shape {
	if _, err := strconv.ParseFloat(string(text), 64); err != nil {
		return Text
	}
	return Float
}

func wholeShape(text []byte, digits int) Shape {
	if digits <= 9 {
		return Int
	}
	n, err := strconv.ParseInt(string(text), 10, 64)
	switch {
	case err != nil && digits > 38:
		return Text
	case err != nil:
		return Huge
	case int64(int32(n)) == n:
		return Int
	}
	return Long
}

const spaceGroups = `[1-9]\d{0,2}(?:[\x{a0}\x{202f}\x{2009}'’]\d{3})+`

var (
	pointSpelling = regexp.MustCompile(`^(?:(?:\d+|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|` + spaceGroups + `)(?:\.\d*)?` +
		`|[1-9]\d{0,2}(?: \d{3})+\.\d+|\.\d+)(?:[eE][-+]?\d+)?$`)
	commaSpelling = regexp.MustCompile(`^(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+|` + spaceGroups + `)(?:,\d+)?` +
		`|[1-9]\d{0,2}(?: \d{3})+,\d+)(?:[eE][-+]?\d+)?$`)
	floatWords = map[string]string{"nan": "NaN", "inf": "Inf", "infinity": "Inf"}
)

func cutSign(text []byte) (rest []byte, negative bool) {
	for _, minus := range []string{"-", "−"} {
		if rest, found := bytes.CutPrefix(text, []byte(minus)); found {
			return rest, true
		}
	}
	return bytes.TrimPrefix(text, []byte("+")), false
}

// floatWord takes NaN in one spelling only besides nan, because Nan is a name.
func floatWord(unsigned []byte) (string, bool) {
	if len(unsigned) != len("nan") && len(unsigned) != len("infinity") || string(unsigned) == "Nan" {
		return "", false
	}
	word, ok := floatWords[strings.ToLower(string(unsigned))]
	return word, ok
}

func looseNumber(text []byte) Shape {
	unsigned, _ := cutSign(text)
	if _, ok := floatWord(unsigned); ok {
		return Float
	}
	if len(unsigned) == 0 || !isDigit(unsigned[0]) && unsigned[0] != '.' {
		return 0
	}
	withPoint, withComma := pointSpelling.Match(unsigned), commaSpelling.Match(unsigned)
	var shape Shape
	switch {
	case !withPoint && !withComma:
		return 0
	case !withComma:
		shape = PointProof
	case !withPoint && !bytes.ContainsRune(unsigned, ','):
		shape = PointGroups
	case !withPoint:
		shape = CommaProof
	case bytes.ContainsRune(unsigned, ','):
		return CommaOrThousands
	case bytes.ContainsRune(unsigned, '.'):
		return Fraction | PointOrThousands
	}
	mark := byte('.')
	if !withPoint {
		mark = ','
	}
	standard := respell(nil, unsigned, mark)
	if len(standard) < len(unsigned)-1 || len(standard) < len(unsigned) && unsigned[len(unsigned)-1] != '.' {
		shape |= Grouped
	}
	kind, _, _ := standardNumber(standard)
	if kind.Has(Whole) && unsigned[len(unsigned)-1] == '.' {
		kind = Fraction
	}
	return shape | kind&(kinds|LeadingZero)
}

// respell appends an unsigned number without its thousands marks and with a decimal point.
func respell(to, unsigned []byte, mark byte) []byte {
	for i, b := range unsigned {
		switch {
		case b == mark && digitRun(unsigned, i+1) > i+1:
			if i == 0 {
				to = append(to, '0')
			}
			to = append(to, '.')
		case isDigit(b) || b|0x20 == 'e' || b == '-' || b == '+':
			to = append(to, b)
		}
	}
	return to
}

// Number returns a value's standard spelling under the convention, or false when it is not a number under it.
func (c Convention) Number(text []byte) ([]byte, bool) {
	shape, _, _ := standardNumber(text)
	if shape != 0 && (c.Mark != Comma || !shape.Has(PointOrThousands)) {
		return text, shape != Text || !bytes.ContainsAny(text, "eE")
	}
	unsigned, negative := cutSign(Trim(text))
	var standard []byte
	if negative {
		standard = append(standard, '-')
	}
	if word, ok := floatWord(unsigned); ok {
		return append(standard, word...), true
	}
	switch {
	case c.Mark == Comma && commaSpelling.Match(unsigned):
		return respell(standard, unsigned, ','), true
	case c.Mark != Point && bytes.ContainsRune(unsigned, ','), !pointSpelling.Match(unsigned):
		return nil, false
	}
	return respell(standard, unsigned, '.'), true
}
