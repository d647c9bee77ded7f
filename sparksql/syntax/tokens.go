package syntax

// Token is a word, a quoted name, a literal or a symbol, for tools that work on text which need not parse.
type Token struct {
	Start, End int
	// Key is an unquoted word in upper case, or a symbol.
	Key string
	// Name is a word as written, or the content of a quoted name.
	Name string
	// Opaque marks a string or a comment, within which there is no SQL.
	Opaque bool
}

// Tokens cuts text into tokens, comments included. It never fails.
func Tokens(text string) []Token {
	var tokens []Token
	for i := 0; i < len(text); {
		next, _ := skipTrivia(text, i)
		if next == i {
			t := scanToken(text, i)
			next = t.end
			public := Token{Start: i, End: next, Key: t.key, Opaque: t.kind == tokenString || t.kind == tokenUnclosed}
			if t.kind == tokenWord || t.kind == tokenQuotedName {
				public.Name = t.text
			}
			tokens = append(tokens, public)
		} else if text[i] == '-' || text[i] == '/' {
			tokens = append(tokens, Token{Start: i, End: next, Opaque: true})
		}
		i = next
	}
	return tokens
}
