// Package native drives DuckDB through its C API, in Spark's values.
//
// It exists because the database/sql driver holds a whole result in memory, reports no progress and boxes
// every value twice. Here results stream a chunk at a time, and a function written in Go reads and writes vectors.
// Each statement has a connection of its own, so any number may run at once.
package native

import (
	"context"
	"errors"
	"fmt"
	"runtime/cgo"
	"sync"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// ErrClosed is the answer of a database that was closed.
var ErrClosed = errors.New("the query engine is closed")

// Error is a failure that DuckDB reported, in its own words.
type Error struct {
	Message string
}

func (e *Error) Error() string { return e.Message }

// Database is an in-memory DuckDB.
type Database struct {
	handle duckdb.Database

	// registering is held while functions are added to DuckDB's catalog, and guards registered.
	registering sync.Mutex
	registered  map[string]registration

	// mu guards running and closed.
	mu      sync.Mutex
	running map[uint64]*Rows
	closed  bool
}

type registration struct {
	signature string
	handle    cgo.Handle
}

// Open starts a database with the given settings.
func Open(settings map[string]string) (*Database, error) {
	var config duckdb.Config
	if duckdb.CreateConfig(&config) == duckdb.StateError {
		return nil, errors.New("configure DuckDB: out of memory")
	}
	defer duckdb.DestroyConfig(&config)
	for name, setting := range settings {
		if duckdb.SetConfig(config, name, setting) == duckdb.StateError {
			return nil, fmt.Errorf("configure DuckDB: %q is not a valid %s", setting, name)
		}
	}
	d := &Database{registered: map[string]registration{}, running: map[uint64]*Rows{}}
	var message string
	if duckdb.OpenExt("", &d.handle, config, &message) == duckdb.StateError {
		return nil, fmt.Errorf("open DuckDB: %s", message)
	}
	return d, nil
}

// Close stops the statements that are running and frees the database.
func (d *Database) Close() {
	d.mu.Lock()
	wasClosed := d.closed
	d.closed = true
	var running []*Rows
	for _, rows := range d.running {
		rows.stop(ErrClosed)
		running = append(running, rows)
	}
	d.mu.Unlock()
	if wasClosed {
		return
	}
	for _, rows := range running {
		rows.Close()
	}
	duckdb.Close(&d.handle)
	d.registering.Lock()
	defer d.registering.Unlock()
	for _, each := range d.registered {
		each.handle.Delete()
	}
}

// Statement is DuckDB SQL with what it needs to run.
type Statement struct {
	SQL       string
	Functions []Function
	// Progress, if set, is told the finished fraction about five times a second, from another goroutine.
	Progress func(fraction float64)
}

// Run starts one statement. The caller must close the rows.
func (d *Database) Run(ctx context.Context, statement Statement) (*Rows, error) {
	rows, err := d.connect(ctx, statement)
	if err != nil {
		return nil, err
	}
	err = rows.start(statement)
	rows.busy.Unlock()
	if err != nil {
		rows.Close()
		return nil, err
	}
	return rows, nil
}

// connect returns rows that have a connection and nothing more, with their busy lock held.
func (d *Database) connect(ctx context.Context, statement Statement) (*Rows, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil, ErrClosed
	}
	rows := &Rows{database: d, functions: map[string]Function{}, finished: make(chan struct{})}
	if duckdb.Connect(d.handle, &rows.connection) == duckdb.StateError {
		return nil, errors.New("connect to DuckDB: refused")
	}
	var client duckdb.ClientContext
	duckdb.ConnectionGetClientContext(rows.connection, &client)
	rows.id = uint64(duckdb.ClientContextGetConnectionId(client))
	duckdb.DestroyClientContext(&client)
	for _, function := range statement.Functions {
		rows.functions[function.Name] = function
	}
	rows.ctx, rows.stop = context.WithCancelCause(ctx)
	rows.busy.Lock()
	rows.watcher.Go(func() { rows.watch(statement.Progress) })
	d.running[rows.id] = rows
	return rows, nil
}

func (d *Database) statementOn(connection uint64) *Rows {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.running[connection]
}

func (d *Database) forget(connection uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.running, connection)
}
