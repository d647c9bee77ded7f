package places

import (
	"regexp"
	"strings"
)

const globCharacters = "*?[{"

// longestGlob is in bytes.
const longestGlob = 4096

// Glob is a pattern in Hadoop's syntax: ?, *, [abc], [a-z], [^a], {ab,c{de,fh}}, and \ before any of those.
type Glob struct {
	// whole also matches what lies below a match, and captures that part.
	whole *regexp.Regexp
	// levels match one folder name each, from the top, as far as that is possible. They save listing folders in vain.
	levels []*regexp.Regexp
}

// CompileGlob compiles a pattern. Unless it is strict, * also matches slashes; ** always does.
func CompileGlob(pattern string, strict bool) (*Glob, error) {
	if len(pattern) > longestGlob {
		return nil, invalid("A pattern may be at most %d bytes long.", longestGlob)
	}
	expression, problem := translateGlob(pattern, strict)
	whole, err := regexp.Compile(`(?s)^` + expression + `(?:/(.*))?$`)
	if problem == "" && err != nil {
		problem = "a range or a character is not valid"
	}
	if problem != "" {
		return nil, invalid("In the pattern %s, %s.", pattern, problem)
	}
	glob := &Glob{whole: whole}
	for level := range strings.SplitSeq(pattern, "/") {
		expression, problem := translateGlob(level, strict)
		compiled, err := regexp.Compile(`(?s)^` + expression + `$`)
		if problem != "" || err != nil || strings.Contains(expression, ".*") {
			break
		}
		glob.levels = append(glob.levels, compiled)
	}
	return glob, nil
}

// Match reports whether the pattern matches a path or one of its folders, and gives the part below the match.
func (g *Glob) Match(name string) (below string, ok bool) {
	found := g.whole.FindStringSubmatch(name)
	if found == nil {
		return "", false
	}
	return found[1], true
}

// mayHold is false for a folder, at a depth counted from zero, in which nothing can match.
func (g *Glob) mayHold(folder string, depth int) bool {
	return depth >= len(g.levels) || g.levels[depth].MatchString(folder)
}

func translateGlob(pattern string, strict bool) (expression, problem string) {
	var out strings.Builder
	runes, braces := []rune(pattern), 0
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; {
		case r == '\\' && i+1 == len(runes):
			return "", `a \ ends it`
		case r == '\\':
			i++
			out.WriteString(regexp.QuoteMeta(string(runes[i])))
		case r == '*' && (!strict || i+1 < len(runes) && runes[i+1] == '*'):
			out.WriteString(`.*`)
		case r == '*':
			out.WriteString(`[^/]*`)
		case r == '?':
			out.WriteString(`[^/]`)
		case r == '[':
			class, length := translateClass(runes[i+1:])
			if length == 0 {
				return "", "a [ is not closed"
			}
			out.WriteString(class)
			i += length
		case r == '{':
			braces++
			out.WriteString(`(?:`)
		case r == ',' && braces > 0:
			out.WriteString(`|`)
		case r == '}' && braces > 0:
			braces--
			out.WriteString(`)`)
		default:
			out.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	if braces > 0 {
		return "", "a { is not closed"
	}
	return out.String(), ""
}

// translateClass reads from after a [ through its ]. The length is zero when there is no such ].
func translateClass(runes []rune) (class string, length int) {
	var members strings.Builder
	negated := len(runes) > 0 && (runes[0] == '^' || runes[0] == '!')
	for i, r := range runes {
		switch {
		case i == 0 && negated:
		case r == '/':
			return "", 0
		case r == ']' && members.Len() > 0 && negated:
			return `[^` + members.String() + `/]`, i + 1
		case r == ']' && members.Len() > 0:
			return `[` + members.String() + `]`, i + 1
		case r == '-' && (members.Len() == 0 || i+1 < len(runes) && runes[i+1] == ']'):
			members.WriteString(`\-`)
		default:
			members.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return "", 0
}
