// Package authz is the one gate between a user's SQL and data: every name and path is checked here as it resolves.
package authz

import (
	"strings"

	"tarn/sparksql/diag"
)

// Action is what a user wants to do with an object.
type Action string

// Write covers creating, changing and dropping.
const (
	Read  Action = "read"
	Write Action = "write"
)

// Kind is a kind of object.
type Kind string

// Table stands for views and functions too, and for the event logs, violations and CDC history of a table.
const (
	Catalog Kind = "catalog"
	Schema  Kind = "schema"
	Table   Kind = "table"
	Volume  Kind = "volume"
	// Mount is a prefix given with --mount; Name is the prefix.
	Mount Kind = "mount"
	// Path is a location outside every volume and mount; Name is the location.
	Path Kind = "path"
	// Pipeline is the right to update a pipeline, or to read its whole event log; Name is the pipeline's.
	Pipeline Kind = "pipeline"
)

// Object is something that access is granted to. Parts that its kind lacks are empty.
type Object struct {
	Kind                  Kind
	Catalog, Schema, Name string
}

func (o Object) String() string {
	var parts []string
	for _, part := range []string{o.Catalog, o.Schema, o.Name} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return string(o.Kind) + " " + strings.Join(parts, ".")
}

// Authorizer decides for one user. It is called from several goroutines.
type Authorizer interface {
	Allows(action Action, object Object) bool
}

// Everything allows all. The command line uses it, since its user holds the files anyway.
type Everything struct{}

// Allows is always true.
func (Everything) Allows(Action, Object) bool { return true }

// Check turns a refusal into the error that the user sees.
func Check(a Authorizer, action Action, object Object) error {
	if a.Allows(action, object) {
		return nil
	}
	return diag.Errorf(diag.Range{}, "INSUFFICIENT_PERMISSIONS", "You may not %s the %s.", action, object).
		WithHint("An administrator can grant it.")
}
