package lakehouse

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"tarn/lakehouse/filelock"
	"tarn/lakehouse/objstore"
	"tarn/lakehouse/sqlitedb"
)

// Export copies lake.db to a path and then passes visit every file that the copy may need, each with its place
// below a warehouse. Commits go on meanwhile; only the collector is held off.
func (l *Lake) Export(ctx context.Context, database string, visit func(place string, file objstore.Object) error) error {
	quiet, err := filelock.Wait(ctx, l.lockPath("backup", ""), filelock.Exclusive)
	if err != nil {
		return err
	}
	defer quiet.Release()
	if err := l.db.CopyTo(ctx, database); err != nil {
		return err
	}
	folders, err := l.folders(ctx)
	if err != nil {
		return err
	}
	for uuid, folder := range folders {
		for file, err := range l.store.List(ctx, string(folder)) {
			if err == nil {
				err = visit(uuid+strings.TrimPrefix(file.Location, string(folder)), file)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Lake) folders(ctx context.Context) (map[string]folder, error) {
	rows, err := sqlitedb.Select(ctx, l.db, func(r *catalogRow) []any { return []any{&r.UUID, &r.folder, &r.inHome} },
		`SELECT uuid, location, in_home FROM lake_folders`)
	folders := map[string]folder{}
	for _, row := range rows {
		folders[row.UUID] = l.folderAt(row.UUID, row.folder, row.inHome)
	}
	return folders, err
}

// Import takes over exported files, which lie in the home's own warehouse, and moves them to this lake's warehouse.
// It refuses a folder that is in use there, since two homes would delete each other's files.
func (l *Lake) Import(ctx context.Context) error {
	folders, err := l.folders(ctx)
	if err != nil {
		return err
	}
	inHome := l.warehouse == l.homeWarehouse()
	if !inHome {
		if err := l.upload(ctx, folders); err != nil {
			return err
		}
	}
	return l.db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE lake_folders SET location = ? || '/' || uuid, in_home = ?`, l.warehouse, inHome)
		return err
	})
}

func (l *Lake) upload(ctx context.Context, folders map[string]folder) error {
	for uuid := range folders {
		for _, err := range l.store.List(ctx, l.warehouse+"/"+uuid) {
			if err == nil {
				err = fmt.Errorf("%s already holds these tables; restore to another folder or prefix", l.warehouse)
			}
			return err
		}
	}
	var files []string
	for file, err := range l.store.List(ctx, l.homeWarehouse()) {
		if err != nil {
			return err
		}
		files = append(files, file.Location)
	}
	err := inParallel(ctx, files, func(file string, ctx context.Context) error {
		return l.store.PutFile(ctx, l.warehouse+strings.TrimPrefix(file, l.homeWarehouse()), objstore.LocalPath(file))
	})
	if err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(l.home, "warehouse"))
}

// Moved reports whether the table's metadata names files where they no longer are. Tarn reads such a table, and
// other engines can once it is compacted.
func (t *Table) Moved() bool { return !t.Foreign() && t.meta.Location != string(t.folder) }
