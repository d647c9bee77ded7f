package lakehouse

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"tarn/lakehouse/sqlitedb"
)

func open(t *testing.T, home string) *Lake {
	t.Helper()
	lake, err := Open(t.Context(), Options{Home: home})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = lake.Close() })
	return lake
}

func TestANewerHomeIsRefusedUntouched(t *testing.T) {
	lake := open(t, t.TempDir())
	err := lake.DB().Write(t.Context(), func(tx *sql.Tx) error {
		_, err := tx.Exec("UPDATE migrations SET applied = applied + 1")
		return err
	})
	if err := errors.Join(err, lake.Close()); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(lake.Home(), "lake.db")
	before, _ := os.ReadFile(path)
	if _, err := Open(t.Context(), Options{Home: lake.Home()}); !errors.Is(err, sqlitedb.ErrNewer) {
		t.Errorf("opening gave %v", err)
	}
	if after, _ := os.ReadFile(path); len(before) == 0 || !bytes.Equal(before, after) {
		t.Error("lake.db changed")
	}
}

func TestAPipelineHasOneUpdateInEachEnvironment(t *testing.T) {
	home := t.TempDir()
	first, second := open(t, home), open(t, home)
	lock, err := first.LockPipeline(t.Context(), "p")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := second.LockPipeline(t.Context(), "p"); !errors.Is(err, ErrLocked) {
		t.Errorf("a second update gave %v", err)
	}
	idle := func(lake *Lake) (ran bool) {
		if err := lake.IfIdle(t.Context(), "p", func() error { ran = true; return nil }); err != nil {
			t.Fatal(err)
		}
		return ran
	}
	if idle(second) || !idle(second.In("trial")) {
		t.Error("the lock should hold in production and nowhere else")
	}
	if lock.Release(); !idle(second) {
		t.Error("the lock outlived its release")
	}
}
