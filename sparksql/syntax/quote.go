package syntax

import "strings"

// QuoteIdentifier spells one part of a name so that it parses back unchanged.
func QuoteIdentifier(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// QuoteIfNeeded leaves a name of ASCII letters, digits and underscores bare, unless it starts with a digit.
// It is for messages and listings; use QuoteIdentifier to build SQL, since a bare name may be a keyword.
func QuoteIfNeeded(name string) string {
	for i := range len(name) {
		if !isLetter(name[i]) && (i == 0 || !isDigit(name[i])) {
			return QuoteIdentifier(name)
		}
	}
	if name == "" {
		return "``"
	}
	return name
}

// QuoteString spells text as a string literal. It also escapes `${`, so the result is safe from substitution.
func QuoteString(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "${", `$\{`).Replace(text) + "'"
}

func isLetter(c byte) bool { return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c == '_' }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
