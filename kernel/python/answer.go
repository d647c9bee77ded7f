package python

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tarn/sparksql/diag"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

// answer replies to a call from Python.
func (p *process) answer(t *task, m message) {
	if t == nil {
		t = &task{ctx: context.Background()}
	}
	reply := message{Reply: m.ID}
	result, err := p.serve(t, m)
	if err == nil {
		reply.Result, err = json.Marshal(result)
	}
	if err != nil {
		reply.Error = t.toPython(err)
	}
	_ = p.send(reply) // Its parts are JSON already.
}

func (p *process) serve(t *task, m message) (any, error) {
	var args struct{ Text, Scope, Key string }
	switch m.Call {
	case "type", "name", "secret", "secrets", "list":
		if err := json.Unmarshal(m.Args, &args); err != nil {
			return nil, diag.Errorf(diag.Range{}, "NOT_STR", "A string is needed here.")
		}
	}
	switch m.Call {
	case "type":
		parsed, err := parseTypeOrSchema(args.Text)
		return typeJSON(parsed), err
	case "name":
		return syntax.ParseName(args.Text)
	case "secret":
		return p.secret(args.Scope, args.Key)
	case "secrets":
		return p.secretKeys(args.Scope), nil
	}
	if t.realm == nil {
		return nil, diag.Errorf(diag.Range{}, "CONTEXT_ONLY_VALID_ON_DRIVER", "Spark cannot be used inside a UDF, or by a thread whose cell has ended.")
	}
	switch m.Call {
	case "context":
		now := t.realm.Context()
		return map[string]any{"catalog": now.Catalog, "schema": now.Schema, "conf": now.Conf}, nil
	case "list":
		return t.realm.List(t.ctx, args.Text)
	default:
		return p.serveQuery(t, m)
	}
}

// parseTypeOrSchema takes `a INT, b STRING` as well as a type.
func parseTypeOrSchema(text string) (types.Type, error) {
	parsed, err := syntax.ParseType(text)
	if err == nil {
		return parsed, nil
	}
	schema, schemaErr := syntax.ParseSchema(text)
	if schemaErr != nil && !strings.ContainsAny(strings.TrimSpace(text), " :") {
		return parsed, err
	}
	return types.Struct(schema...), schemaErr
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

func secretPrefix(scope string) string {
	return fmt.Sprintf("TARN_SECRET_%s__", variableName(scope))
}

func variableName(text string) string {
	return notInVariable.ReplaceAllString(strings.ToUpper(text), "_")
}

func (p *process) secret(scope, key string) (string, error) {
	name := secretPrefix(scope) + variableName(key)
	if secret := variable(p.environ, name); secret != "" {
		return secret, nil
	}
	return "", diag.Errorf(diag.Range{}, "SECRET_NOT_FOUND", "The scope `%s` has no secret `%s`.", scope, key).
		WithHint("Start Tarn with the variable %s set.", name)
}

func (p *process) secretKeys(scope string) []string {
	var keys []string
	for _, entry := range p.environ {
		name, _, _ := strings.Cut(entry, "=")
		if key, found := strings.CutPrefix(name, secretPrefix(scope)); found {
			keys = append(keys, strings.ToLower(key))
		}
	}
	slices.Sort(keys)
	return keys
}
