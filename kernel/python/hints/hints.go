// Package hints says what may be typed at a cursor in Python that need not parse, without running any of it.
//
// It follows a chain such as spark.read.table("t").groupBy("a") through the return types of Tarn's own modules, and
// takes a variable that no import names for a DataFrame. Within a string it leaves the answer to SQL's completion.
package hints

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"tarn/sparksql/complete"
)

// Vocabulary lists the members of each module, by its full name, and of each class.
type Vocabulary map[string][]Member

// Member is a function, an attribute or a class.
type Member struct {
	Name string
	// Gives is the type of the attribute, or of the function's result.
	Gives      string
	Function   bool
	Parameters []string
}

// Variable is the kind of an option that is neither a function nor a name of SQL's.
const Variable = "variable"

// SQL completes a statement at a byte offset, as complete.Completer does.
type SQL func(text string, cursor int) (from int, options []complete.Option)

// Completer completes the Python cells of one notebook.
type Completer struct {
	Vocabulary Vocabulary
	// Code is the text of all those cells, whose imports they share.
	Code string
	SQL  SQL
}

// At gives the options for the word that starts at the byte offset from and runs to the cursor.
func (c Completer) At(text string, cursor int) (from int, options []complete.Option) {
	before, current := tokensAt(text, cursor)
	switch current.kind {
	case comment:
		return cursor, nil
	case quoted:
		return c.inString(text, cursor, before, current)
	}
	names := c.names()
	line := text[strings.LastIndexByte(text[:cursor], '\n')+1 : cursor]
	if module := importing.FindStringSubmatch(line); module != nil {
		return current.start, offer(c.Vocabulary[home(module[1])])
	}
	if before.last() == "." {
		return current.start, offer(c.Vocabulary[c.valueOf(before[:len(before)-1], names).Gives])
	}
	if call := before.openCall(); before.last() == "(" || before.last() == "," {
		for _, name := range c.valueOf(call, names).Parameters {
			if !strings.HasPrefix(name, "*") {
				options = append(options, complete.Option{Label: name + "=", Kind: Variable})
			}
		}
	}
	sorted := slices.SortedFunc(maps.Values(names), func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return current.start, append(options, offer(sorted)...)
}

var (
	importing   = regexp.MustCompile(`^\s*from\s+([\w.]+)\s+import\s`)
	importsFrom = regexp.MustCompile(`(?m)^[ \t]*(?:from\s+([\w.]+)\s+)?import\s+(\([^)]*\)|[^\n#]*)`)
)

// home gives the name under which the vocabulary has a module.
func home(module string) string {
	if module == "dlt" || module == "databricks.pipelines" {
		return "pyspark.pipelines"
	}
	return module
}

// names gives what every cell has, and what the notebook imports.
func (c Completer) names() map[string]Member {
	names := map[string]Member{
		"spark":   {Name: "spark", Gives: "SparkSession"},
		"dbutils": {Name: "dbutils", Gives: "DBUtils"},
		"display": {Name: "display", Function: true, Parameters: []string{"input"}},
	}
	for _, statement := range importsFrom.FindAllStringSubmatch(c.Code, -1) {
		module := home(statement[1])
		for item := range strings.SplitSeq(strings.Trim(statement[2], "()"), ",") {
			words := strings.Fields(item)
			for _, member := range c.imported(module, words) {
				names[member.Name] = member
			}
		}
	}
	return names
}

// imported reads `*`, `name` or `name as alias`. The module is empty for a plain import.
func (c Completer) imported(module string, words []string) []Member {
	if len(words) == 0 {
		return nil
	}
	if words[0] == "*" {
		return c.Vocabulary[module]
	}
	member, found := c.member(module, words[0])
	if !found {
		member = Member{Gives: home(strings.TrimPrefix(module+"."+words[0], "."))}
	}
	member.Name = words[len(words)-1]
	return []Member{member}
}

func (c Completer) member(owner, name string) (Member, bool) {
	at := slices.IndexFunc(c.Vocabulary[owner], func(member Member) bool { return member.Name == name })
	if at < 0 {
		return Member{}, false
	}
	return c.Vocabulary[owner][at], true
}

// valueOf follows the chain of names and calls with which the tokens end.
func (c Completer) valueOf(chain tokens, names map[string]Member) Member {
	if len(chain) == 0 {
		return Member{}
	}
	last, rest := chain[len(chain)-1], chain[:len(chain)-1]
	switch {
	case last.text == ")" && chain[:chain.opener()].endsValue():
		return Member{Gives: c.valueOf(chain[:chain.opener()], names).Gives}
	case last.text == ")":
		return c.valueOf(rest, names)
	case last.text == "]" && chain[:chain.opener()].endsValue():
		return Member{Gives: "Column"}
	case last.kind != word || unicode.IsDigit(rune(last.text[0])):
		return Member{}
	case rest.last() == ".":
		member, _ := c.member(c.valueOf(rest[:len(rest)-1], names).Gives, last.text)
		return member
	}
	if known, ok := names[last.text]; ok {
		return known
	}
	return Member{Gives: "DataFrame"}
}

func offer(members []Member) []complete.Option {
	options := make([]complete.Option, len(members))
	for i, member := range members {
		options[i] = complete.Option{Label: member.Name, Kind: Variable}
		if member.Function {
			options[i].Kind, options[i].Detail = complete.Function, "("+strings.Join(member.Parameters, ", ")+")"
		}
	}
	return options
}
