// Package refusal gives the errors that the server shows to its callers. Any other error is a fault, which is logged
// and not shown.
package refusal

import (
	"errors"
	"fmt"
)

// Code is the kind of a refusal, as the API spells it.
type Code string

// Each code has one HTTP status.
const (
	Invalid         Code = "invalid"
	Unauthenticated Code = "unauthenticated"
	Forbidden       Code = "forbidden"
	NotFound        Code = "not_found"
	Conflict        Code = "conflict"
	TooLarge        Code = "too_large"
	TooMany         Code = "too_many"
	Unavailable     Code = "unavailable"
)

// Error is a refusal with a sentence for the caller.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string { return e.Message }

// Because makes a refusal of this kind.
func (c Code) Because(format string, args ...any) error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}

// Is reports whether err is a refusal of this kind.
func (c Code) Is(err error) bool {
	refused, ok := errors.AsType[*Error](err)
	return ok && refused.Code == c
}
