// Package filelock gives advisory locks that work across processes and die with their holder, so a killed process
// leaves nothing to clean up. Two locks on one file also exclude each other within a process.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// ErrBusy says that someone else holds the lock.
var ErrBusy = errors.New("the lock is held")

// Mode says whether a lock admits other holders.
type Mode int

// Shared locks admit each other; an exclusive lock admits none.
const (
	Shared    Mode = syscall.LOCK_SH
	Exclusive Mode = syscall.LOCK_EX
)

// Lock is a held lock.
type Lock struct{ file *os.File }

// Try takes the lock on path, creating the file if needed, or returns ErrBusy at once.
func Try(path string, mode Mode) (*Lock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, fmt.Errorf("lock: %w", err)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock: %w", err)
	}
	if err := syscall.Flock(int(file.Fd()), int(mode)|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrBusy
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return &Lock{file}, nil
}

// Wait takes the lock as soon as it is free. It polls, because a blocked flock cannot be cancelled.
func Wait(ctx context.Context, path string, mode Mode) (*Lock, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		lock, err := Try(path, mode)
		if !errors.Is(err, ErrBusy) {
			return lock, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// Release gives the lock up. It may be called more than once.
func (l *Lock) Release() {
	// A child between fork and exec shares the descriptor, so closing alone might not unlock.
	_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN)
	_ = l.file.Close()
}
