// Package value is the Go form of Spark's values, shared by literals, Go functions and results.
// A value does not carry its type; whoever holds one also holds its types.Type.
//
//	NULL                          nil
//	boolean                       bool
//	tinyint smallint int bigint   int64
//	float, double                 float32, float64
//	decimal                       Decimal
//	string; variant (JSON text)   string
//	binary                        []byte
//	date                          Date
//	timestamp, timestamp_ntz      Timestamp
//	year-month interval           int64 months
//	day-time interval             int64 microseconds
//	calendar interval             Interval
//	array; struct (by position)   []Value
//	map                           []Entry
package value

import "math/big"

// Value is one of the forms that the package comment lists.
type Value = any

// Decimal is Unscaled / 10^Scale.
type Decimal struct {
	Unscaled *big.Int
	Scale    int
}

// Date counts days from 1970-01-01.
type Date int32

// Timestamp counts microseconds from 1970-01-01 00:00:00: in UTC for a timestamp, on the wall for a timestamp_ntz.
type Timestamp int64

// Interval is Spark's calendar interval.
type Interval struct {
	Months, Days int32
	Micros       int64
}

// Entry is one pair of a map.
type Entry struct {
	Key, Value Value
}
