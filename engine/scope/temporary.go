package scope

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"tarn/sparksql/analyze"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
)

// Temporary holds a session's temporary views, functions and variables. It is a Local, and safe for several goroutines.
type Temporary struct {
	Views     Registry[View]
	Functions Registry[*analyze.Function]
	Variables Registry[Variable]
}

// Variable is a session variable. Default is what SET VAR x = DEFAULT evaluates.
type Variable struct {
	Value   *plan.Literal
	Default syntax.Expr
}

// Variable implements analyze.Variables.
func (s *Scope) Variable(name string) *plan.Literal {
	session, ok := s.Local.(*Temporary)
	if !ok {
		return nil
	}
	variable, _ := session.Variables.Get(name)
	return variable.Value
}

// Table implements Local.
func (t *Temporary) Table(ctx context.Context, s *Scope, ref analyze.TableRef) (analyze.Table, error) {
	name := WithoutLive(ref.Name)
	view, ok := t.Views.Get(name.String())
	if !ok {
		return analyze.Table{}, nil
	}
	resolved, err := s.Expand(ctx, strings.ToLower(name.String()), view)
	return analyze.Table{Plan: resolved, Name: name}, cmp.Or(err, CheckViewRead(ref))
}

// Function implements Local.
func (t *Temporary) Function(name syntax.Name) *analyze.Function {
	function, _ := t.Functions.Get(name.String())
	return function
}

// Declares implements Local.
func (*Temporary) Declares(context.Context, syntax.Name, *Subject) error { return nil }

// Names implements Local.
func (t *Temporary) Names() []string { return t.Views.Names() }

// Registry maps names, as syntax.Name's String spells them and whatever their case, to things.
type Registry[T any] struct {
	mu     sync.Mutex
	things map[string]T
}

// Get finds a thing.
func (r *Registry[T]) Get(name string) (T, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	thing, ok := r.things[strings.ToLower(name)]
	return thing, ok
}

// Put adds or replaces a thing.
func (r *Registry[T]) Put(name string, thing T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.things == nil {
		r.things = map[string]T{}
	}
	r.things[strings.ToLower(name)] = thing
}

// Remove reports whether there was a thing to remove.
func (r *Registry[T]) Remove(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, ok := r.things[strings.ToLower(name)]
	delete(r.things, strings.ToLower(name))
	return ok
}

// Names lists the names in order.
func (r *Registry[T]) Names() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.things))
}
