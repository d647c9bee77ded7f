package results

import (
	"encoding/json"
	"regexp"
	"strconv"
)

// jsonToken matches a whole string or a whole number, so that digits within either are never taken for an integer.
var (
	jsonToken  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*`)
	manyDigits = regexp.MustCompile(`[0-9]{16}`)
)

// ForBrowser encodes a value in the JSON form of `tarn sql`, quoting the integers that a browser would round.
func ForBrowser(cell any) json.RawMessage {
	data, err := json.Marshal(cell)
	if err != nil {
		// Encoding a string cannot fail.
		data, _ = json.Marshal(err.Error())
	}
	if !manyDigits.Match(data) {
		return data
	}
	return jsonToken.ReplaceAllFunc(data, func(token []byte) []byte {
		const maxSafe = 1<<53 - 1
		if number, err := strconv.ParseInt(string(token), 10, 64); err == nil && (number > maxSafe || number < -maxSafe) {
			return strconv.AppendQuote(nil, string(token))
		}
		return token
	})
}
