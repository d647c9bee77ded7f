package workspace

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"tarn/notebook/refusal"
)

// Querier runs statements on the workspace or in a transaction. It stores a time.Time as microseconds.
type Querier struct {
	on interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
}

// Exec runs a statement that gives no rows.
func (q Querier) Exec(statement string, args ...any) error {
	_, err := q.on.ExecContext(context.Background(), statement, stored(args)...)
	return err
}

// Change is Exec for a statement that must find a row; noun names what it looks for.
func (q Querier) Change(noun, statement string, args ...any) error {
	result, err := q.on.ExecContext(context.Background(), statement, stored(args)...)
	if err != nil {
		return err
	}
	if changed, err := result.RowsAffected(); err != nil || changed > 0 {
		return err
	}
	return refusal.NotFound.Because("There is no such %s.", noun)
}

// List reads every row. Fields gives the places in a T that receive the columns.
func List[T any](q Querier, fields func(*T) []any, query string, args ...any) (list []T, err error) {
	rows, err := q.on.QueryContext(context.Background(), query, stored(args)...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		var row T
		if err := rows.Scan(stored(fields(&row))...); err != nil {
			return nil, err
		}
		list = append(list, row)
	}
	return list, rows.Err()
}

// One reads the first row, and refuses if there is none; noun names what it looks for.
func One[T any](q Querier, noun string, fields func(*T) []any, query string, args ...any) (row T, err error) {
	list, err := List(q, fields, query, args...)
	if err != nil {
		return row, err
	}
	if len(list) == 0 {
		return row, refusal.NotFound.Because("There is no such %s.", noun)
	}
	return list[0], nil
}

// Values reads a query of one column.
func Values[T any](q Querier, query string, args ...any) ([]T, error) {
	return List(q, func(value *T) []any { return []any{value} }, query, args...)
}

// Value reads the first value of a query, or the zero value when it has no rows.
func Value[T any](q Querier, query string, args ...any) (value T, err error) {
	values, err := Values[T](q, query, args...)
	if len(values) > 0 {
		value = values[0]
	}
	return value, err
}

func stored(args []any) []any {
	converted := make([]any, len(args))
	for i, arg := range args {
		switch typed := arg.(type) {
		case time.Time:
			converted[i] = microseconds{&typed}
		case *time.Time:
			converted[i] = microseconds{typed}
		default:
			converted[i] = arg
		}
	}
	return converted
}

type microseconds struct{ at *time.Time }

func (m microseconds) Value() (driver.Value, error) {
	if m.at.IsZero() {
		return int64(0), nil
	}
	return m.at.UnixMicro(), nil
}

func (m microseconds) Scan(column any) error {
	*m.at = time.Time{}
	if count, _ := column.(int64); count != 0 {
		*m.at = time.UnixMicro(count).UTC()
	}
	return nil
}

// JSON is an argument or a field that is stored as JSON text.
type JSON struct{ Of any }

// Value encodes the argument.
func (j JSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.Of)
	return string(data), err
}

// Scan decodes a column. Numbers of no declared type keep all of their digits.
func (j JSON) Scan(column any) error {
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("a column of JSON holds a %T", column)
	}
	decoder := json.NewDecoder(bytes.NewBufferString(text))
	decoder.UseNumber()
	return decoder.Decode(j.Of)
}

// AsJSON wraps a value to store, or a pointer to read into.
func AsJSON(value any) JSON { return JSON{Of: value} }
