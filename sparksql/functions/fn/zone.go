package fn

import (
	"cmp"
	"fmt"
	"time"

	"tarn/sparksql/calendar"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// Wall prints what a zone's clocks show at an instant.
func (o *Output) Wall(instant string, zone *time.Location) string {
	return o.shift("wall", instant, zone, calendar.Wall)
}

// Instant prints when a zone's clocks show a wall time. DuckDB's own conversion picks the other of two such times.
func (o *Output) Instant(wall string, zone *time.Location) string {
	return o.shift("instant", wall, zone, calendar.Instant)
}

func (o *Output) shift(name, sql string, zone *time.Location, shift func(int64, *time.Location) int64) string {
	switch offset, fixed := calendar.FixedOffset(zone); {
	case fixed && offset == 0:
		return sql
	case fixed:
		return fmt.Sprintf("(%s + to_microseconds(%d))", sql, shift(0, zone))
	}
	eval := func(args []value.Value) (value.Value, error) {
		if at, ok := args[0].(value.Timestamp); ok {
			return value.Timestamp(shift(int64(at), zone)), nil
		}
		return nil, nil
	}
	return o.CallGo(GoFunc{Name: name, Args: []types.Type{types.Timestamp}, Result: types.Timestamp, Eval: eval}, zone.String(), sql)
}

// Wrapped prints the low bits of a wider integer as the type t, as Java's arithmetic keeps them.
func Wrapped(wide string, t types.Type) string {
	half := uint64(1) << (value.Bits(t) - 1)
	return As(fmt.Sprintf("((%s + %d) & %d) - %d", wide, half, 2*half-1, half), t)
}

// InZone prints in another time zone, unless that is nil, until the function that it returns is called.
func (o *Output) InZone(zone *time.Location) (restore func()) {
	before := o.Settings.Zone
	o.Settings.Zone = cmp.Or(zone, before)
	return func() { o.Settings.Zone = before }
}
