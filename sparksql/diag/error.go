// Package diag describes a user's mistake as data: Spark's condition name, the place, the cause and a hint.
// Every layer reports such mistakes as *Error; any other error is a fault of the machine or of Tarn.
package diag

import (
	"errors"
	"fmt"
)

// ConditionUnsupported marks what Spark accepts and Tarn refuses by name.
const ConditionUnsupported = "UNSUPPORTED_FEATURE"

// Error is a mistake in a user's code or data.
type Error struct {
	// Condition is Spark's name for the error, such as DIVIDE_BY_ZERO.
	Condition string
	Message   string
	// Hint is a sentence that says what to do about it.
	Hint string
	At   Range
}

// Errorf makes an error at a place. Pass the zero Range when the caller knows the place better.
func Errorf(at Range, condition, format string, args ...any) *Error {
	return &Error{Condition: condition, Message: fmt.Sprintf(format, args...), At: at}
}

// Unsupported refuses a feature by name.
func Unsupported(at Range, format string, args ...any) *Error {
	return Errorf(at, ConditionUnsupported, "Tarn does not support %s.", fmt.Sprintf(format, args...))
}

// WithHint sets the hint and returns the error.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// Suggest hints at the candidate nearest to name, if one is near, and returns the error.
func (e *Error) Suggest(name string, candidates []string) *Error {
	if nearest := Nearest(name, candidates); nearest != "" {
		return e.WithHint("Did you mean `%s`?", nearest)
	}
	return e
}

func (e *Error) Error() string { return e.problem().String() }

// Locate gives a user's error a place if it has none. Other errors pass through.
func Locate(err error, at Range) error {
	mistake, ok := errors.AsType[*Error](err)
	if !ok || mistake.At.Known() {
		return err
	}
	located := *mistake
	located.At = at
	return &located
}

// Condition returns the condition of a user's error, or nothing for any other error.
func Condition(err error) string {
	if mistake, ok := errors.AsType[*Error](err); ok {
		return mistake.Condition
	}
	return ""
}
