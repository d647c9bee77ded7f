package sparkprint

import (
	"encoding/json"
	"fmt"
	"strings"

	"tarn/sparksql/functions/fn"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

// colonPath prints `document:a.b[0]`, which Spark has only for variants.
func (p *printer) colonPath(c *plan.Call, document string) string {
	var steps []syntax.PathStep
	encoded, _ := fn.Of(c).Text(1)
	p.fail(json.Unmarshal([]byte(encoded), &steps))
	for _, step := range steps {
		switch {
		case step.Kind == syntax.StepAll:
			return p.refuse(c, "[*] in a `:` path", "Use from_json, or get_json_object.")
		case step.Kind != syntax.StepIndex && (strings.ContainsAny(step.Field, "'?") || step.Field == "*" || step.Field == ""):
			return p.refuse(c, fmt.Sprintf("the field %q in a `:` path", step.Field), "Use from_json.")
		}
	}
	if c.T.Kind != types.KindVariant {
		text := p.fresh("text")
		return let(text, document, p.pathIntoText(text, steps))
	}
	path := "$"
	for _, step := range steps {
		path += spell(step)
	}
	return fn.Apply("variant_get", document, syntax.QuoteString(path))
}

func spell(step syntax.PathStep) string {
	if step.Kind == syntax.StepIndex {
		return fmt.Sprintf("[%d]", step.Index)
	}
	return "['" + step.Field + "']"
}

// pathIntoText spells the path for each row, since a field may be in any case and get_json_object takes only one.
func (p *printer) pathIntoText(text string, steps []syntax.PathStep) string {
	at := func(path string) string { return fn.Apply("get_json_object", text, path) }
	path := "'$'"
	for i, step := range steps {
		parent := p.fresh("path")
		next := parent + " || " + syntax.QuoteString(spell(step))
		if step.Kind == syntax.StepField {
			key := fmt.Sprintf("aggregate(json_object_keys(%s), string(NULL), (found, key) -> "+
				"if(key = %[2]s OR found IS NULL AND lower(key) = lower(%[2]s), key, found))", at(parent), syntax.QuoteString(step.Field))
			next = fmt.Sprintf(`concat(%s, '[\'', %s, '\']')`, parent, key)
		}
		if step.Kind == syntax.StepIndex && i == len(steps)-1 {
			// To get_json_object, an element that is null is the text "null".
			next = fmt.Sprintf("if(get(from_json(%s, 'array<string>'), %d) IS NULL, NULL, %s)", at(parent), step.Index, next)
		}
		path = let(parent, path, next)
	}
	return at(path)
}
