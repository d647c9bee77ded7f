// Package syntax turns Spark SQL text into an unresolved tree. It does no I/O and knows no tables or functions.
//
// The tree is relational, like Spark's logical plan, because DataFrames are decoded into the same nodes. Every node is
// a pointer that embeds a Span. A tree is never changed once it is built, so it can be shared between goroutines.
// Names keep the case in which they were written. Every error is a *diag.Error.
package syntax

import (
	"strings"

	"tarn/sparksql/diag"
)

// Node is any part of the tree that has a place.
type Node interface {
	Range() diag.Range
}

// Span is the place of a node. It is zero in nodes that no user wrote.
type Span struct {
	At diag.Range
}

// Range returns the node's place.
func (s Span) Range() diag.Range { return s.At }

func (s *Span) setSpan(span Span) { *s = span }

// Name is a name of one or more parts, without its quotes.
type Name []string

// String spells the name as SQL, quoting only the parts that need it.
func (n Name) String() string {
	parts := make([]string, len(n))
	for i, part := range n {
		parts[i] = QuoteIfNeeded(part)
	}
	return strings.Join(parts, ".")
}

// Quoted spells the name as SQL with every part quoted, as Spark's error messages do.
func (n Name) Quoted() string {
	parts := make([]string, len(n))
	for i, part := range n {
		parts[i] = QuoteIdentifier(part)
	}
	return strings.Join(parts, ".")
}

// Last returns the name's last part.
func (n Name) Last() string {
	if len(n) == 0 {
		return ""
	}
	return n[len(n)-1]
}

// Option is a key with its value as text, from TBLPROPERTIES, OPTIONS or WITH. A key without a value has "true".
type Option struct {
	Span
	Key, Value string
}
