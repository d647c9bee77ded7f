package value

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"tarn/sparksql/calendar"
	"tarn/sparksql/types"
)

// JSON writes a value as `tarn sql --format json` does. What JSON has no exact form for is a string; a map is an
// array of pairs.
func JSON(v Value, t types.Type, zone *time.Location) []byte { return appendJSON(nil, v, t, zone) }

func appendJSON(out []byte, v Value, t types.Type, zone *time.Location) []byte {
	switch v := v.(type) {
	case nil:
		return append(out, "null"...)
	case []byte:
		return appendString(out, hex.EncodeToString(v))
	case Timestamp:
		wall := v.Wall(t, zone)
		fraction := calendar.FloorMod(wall, calendar.Second)
		return appendString(out, fmt.Sprintf("%s.%06d", calendar.FormatWall(wall-fraction), fraction))
	case []Value:
		return appendParts(out, v, t, zone)
	case []Entry:
		out = append(out, '[')
		for i, entry := range v {
			out = appendJSON(append(comma(out, i), '['), entry.Key, *t.Key, zone)
			out = append(appendJSON(append(out, ','), entry.Value, *t.Elem, zone), ']')
		}
		return append(out, ']')
	}
	bare := t.Kind == types.KindBoolean || t.IsIntegral()
	if t.IsFloating() {
		bare = !math.IsNaN(Float(v) * 0)
	}
	if bare {
		return append(out, Format(v, t, zone)...)
	}
	return appendString(out, Format(v, t, zone))
}

func appendParts(out []byte, parts []Value, t types.Type, zone *time.Location) []byte {
	brackets := "[]"
	if t.Kind == types.KindStruct {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, part := range parts {
		out = comma(out, i)
		if t.Kind == types.KindStruct {
			out = append(appendString(out, t.Fields[i].Name), ':')
		}
		out = appendJSON(out, part, partType(t, i), zone)
	}
	return append(out, brackets[1])
}

func comma(out []byte, position int) []byte {
	if position > 0 {
		return append(out, ',')
	}
	return out
}

func appendString(out []byte, text string) []byte {
	// A string always marshals.
	quoted, _ := json.Marshal(text)
	return append(out, quoted...)
}
