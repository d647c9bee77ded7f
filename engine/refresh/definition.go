package refresh

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"tarn/sparksql/duckprint"
	"tarn/sparksql/functions"
	"tarn/sparksql/plan"
)

// digest stands for all that decides a view's rows apart from its inputs. It is taken from the printed query, which
// has the views, functions, parameters and settings that the user's text only names, and today's date if it is read.
func digest(view View) (string, error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %s", view.Declaration, view.Settings.Location())
	describe := func(request duckprint.ScanRequest) (string, error) {
		text := request.Scan.Name
		for _, i := range request.Used {
			text += fmt.Sprintf(" %q %s", request.Scan.Columns[i].Name, request.Scan.Columns[i].T.DDL())
		}
		return text, nil
	}
	for _, query := range view.plans() {
		printed, err := duckprint.Print(query, duckprint.Options{Settings: view.Settings, Scan: describe})
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, " %q", printed.SQL)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

var clockFunctions = []string{"current_timestamp", "now", "localtimestamp", "getdate"}

// Unrepeatable names something in the plans that gives other rows each time, or nothing.
func Unrepeatable(plans ...plan.Relation) (name string) {
	for _, root := range plans {
		plan.Walk(plan.Prune(root), func(node plan.Relation) bool {
			if _, ok := node.(*plan.Sample); ok {
				name = "TABLESAMPLE"
			}
			for _, e := range plan.Exprs(node) {
				plan.WalkExpr(e, func(e plan.Expr) bool {
					if call, ok := e.(*plan.Call); ok && name == "" {
						name = unrepeatableCall(call)
					}
					return name == ""
				})
			}
			return name == ""
		})
	}
	return name
}

func unrepeatableCall(call *plan.Call) string {
	switch {
	case functions.Lookup(call.Name) == nil:
		return "a Python function"
	case call.Volatile, slices.Contains(clockFunctions, call.Name), call.Name == "unix_timestamp" && len(call.Args) == 0:
		return call.Name + "()"
	default:
		return ""
	}
}
