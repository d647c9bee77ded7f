// Package workspace opens workspace.db, which holds accounts, notebooks, schedules and alerts, and keeps its schema
// current. Writes go through one connection, and are durable when they return.
package workspace

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the database/sql driver
)

//go:embed *.sql
var migrations embed.FS

// DB is an open workspace. Its Querier reads committed data.
type DB struct {
	Querier
	// Now is the clock of everything stored here.
	Now        func() time.Time
	read, edit *sql.DB
}

// Open opens or makes the workspace in a home folder.
func Open(home string, now func() time.Time) (*DB, error) {
	path, err := createFile(home)
	if err != nil {
		return nil, fmt.Errorf("open the workspace: %w", err)
	}
	address := (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(10000)"
	edit, editErr := sql.Open("sqlite", address+
		"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_txlock=immediate")
	read, readErr := sql.Open("sqlite", address+"&_pragma=query_only(1)")
	if err := errors.Join(editErr, readErr); err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	edit.SetMaxOpenConns(1)
	read.SetMaxOpenConns(8)
	read.SetMaxIdleConns(8)
	db := &DB{Querier: Querier{read}, Now: now, read: read, edit: edit}
	if err := db.Write(migrate); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return db, nil
}

// createFile makes the file before SQLite does, so that it and its journal are private.
func createFile(home string) (string, error) {
	path, err := filepath.Abs(filepath.Join(home, "workspace.db"))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(home, 0o750); err != nil {
		return "", err
	}
	// Closing a file drops the process's locks on it, so one that exists is never opened here.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return path, nil
	}
	if err != nil {
		return "", err
	}
	return path, file.Close()
}

func migrate(tx Querier) error {
	files, err := migrations.ReadDir(".")
	if err != nil {
		return err
	}
	version, err := Value[int](tx, "PRAGMA user_version")
	if err != nil {
		return err
	}
	if version > len(files) {
		return fmt.Errorf("a newer Tarn wrote this workspace (format %d; this one reads up to %d)", version, len(files))
	}
	for _, file := range files[version:] {
		script, err := migrations.ReadFile(file.Name())
		if err != nil {
			return err
		}
		if err := tx.Exec(string(script)); err != nil {
			return fmt.Errorf("migration %s: %w", file.Name(), err)
		}
	}
	return tx.Exec(fmt.Sprintf("PRAGMA user_version = %d", len(files)))
}

// Write runs change in one transaction. It takes no context: a write that has begun finishes even if its caller left.
func (db *DB) Write(change func(tx Querier) error) error {
	tx, err := db.edit.BeginTx(context.Background(), nil)
	if err != nil {
		return err
	}
	// After a commit this does nothing; after a failure or a panic it frees the one connection.
	defer func() { _ = tx.Rollback() }()
	if err := change(Querier{tx}); err != nil {
		return err
	}
	return tx.Commit()
}

// Exec runs one statement that writes.
func (db *DB) Exec(statement string, args ...any) error {
	return Querier{db.edit}.Exec(statement, args...)
}

// Change runs one statement that writes, and refuses if it found no row.
func (db *DB) Change(noun, statement string, args ...any) error {
	return Querier{db.edit}.Change(noun, statement, args...)
}

// Close closes the workspace.
func (db *DB) Close() error { return errors.Join(db.read.Close(), db.edit.Close()) }

// NewID returns 80 random bits as letters and digits.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }
