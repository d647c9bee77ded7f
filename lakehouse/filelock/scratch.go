package filelock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// The two locks differ, so that a scratch folder can be the parent of others.
const (
	ownerFile = ".owner"
	gateFile  = ".gate"
)

// Scratch is a temporary folder that lives as long as its process wants it.
type Scratch struct {
	Path string
	lock *Lock
}

// NewScratch makes a folder under parent. Sweep removes it if the process dies first.
func NewScratch(ctx context.Context, parent string) (*Scratch, error) {
	// The shared lock keeps Sweep from seeing the folder before it has an owner.
	gate, err := Wait(ctx, filepath.Join(parent, gateFile), Shared)
	if err != nil {
		return nil, err
	}
	defer gate.Release()
	path, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, fmt.Errorf("make a scratch folder: %w", err)
	}
	lock, err := Try(filepath.Join(path, ownerFile), Exclusive)
	if err != nil {
		return nil, err
	}
	return &Scratch{Path: path, lock: lock}, nil
}

// Remove deletes the folder. What it fails to delete is left for Sweep.
func (s *Scratch) Remove() {
	_ = os.RemoveAll(s.Path)
	s.lock.Release()
}

// Sweep removes the scratch folders under parent whose owners are dead, as far as it can.
func Sweep(parent string) {
	gate, err := Try(filepath.Join(parent, gateFile), Exclusive)
	if err != nil {
		return
	}
	defer gate.Release()
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		if lock, err := Try(filepath.Join(path, ownerFile), Exclusive); err == nil {
			(&Scratch{Path: path, lock: lock}).Remove()
		}
	}
}
