package value

import (
	"time"

	"tarn/sparksql/types"
)

// Caster casts values as Spark does. With neither Legacy nor Try it follows ANSI mode.
type Caster struct {
	Zone        *time.Location
	Legacy, Try bool
}

// Converts reports whether Caster knows the pair of types.
func Converts(from, to types.Type) bool { return from.Equal(to) }

// Cast converts a value.
func (c Caster) Cast(v Value, _, _ types.Type) (Value, error) { return v, nil }
