// Package backup writes a home to one gzipped tar file while it is in use, and makes a home from such a file.
// The file holds the databases, the volumes, and every table's files wherever its warehouse is.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tarn/lakehouse"
	"tarn/lakehouse/disk"
	"tarn/lakehouse/objstore"
	"tarn/lakehouse/sqlitedb"
)

// marker is the name of an archive's first entry, which is empty. Its number is the format's.
const (
	markerPrefix = "tarn-backup-"
	marker       = markerPrefix + "1"
)

// Size counts what an archive holds.
type Size struct{ Files, Bytes int64 }

type archive struct {
	Size
	ctx   context.Context
	store objstore.Store
	out   *tar.Writer
}

// Write backs a home up to a new file, which only its owner may read. The file appears whole or not at all.
func Write(ctx context.Context, lake *lakehouse.Lake, path string) (Size, error) {
	if _, err := os.Lstat(path); err == nil {
		return Size{}, fmt.Errorf("%s already exists", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".tarn-backup-")
	if err != nil {
		return Size{}, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	compressed, err := gzip.NewWriterLevel(file, gzip.BestSpeed)
	if err != nil {
		return Size{}, err
	}
	a := &archive{ctx: ctx, store: lake.Store(), out: tar.NewWriter(compressed)}
	if err := a.addHome(lake); err != nil {
		return Size{}, err
	}
	if err := errors.Join(a.out.Close(), compressed.Close(), file.Sync()); err != nil {
		return Size{}, err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return Size{}, err
	}
	return a.Size, disk.Sync(filepath.Dir(path))
}

func (a *archive) addHome(lake *lakehouse.Lake) error {
	if err := a.out.WriteHeader(&tar.Header{Name: marker, Mode: 0o600}); err != nil {
		return err
	}
	scratch, err := lake.Scratch(a.ctx)
	if err != nil {
		return err
	}
	defer scratch.Remove()
	err = lake.Export(a.ctx, filepath.Join(scratch.Path, "lake.db"), func(place string, file objstore.Object) error {
		return a.add("warehouse/"+place, file)
	})
	if err != nil {
		return err
	}
	if err := copyDatabase(a.ctx, filepath.Join(lake.Home(), "workspace.db"), filepath.Join(scratch.Path, "workspace.db")); err != nil {
		return err
	}
	if err := a.addFolder("", scratch.Path); err != nil {
		return err
	}
	// Without its key, the workspace's secrets would be lost.
	if key, err := a.store.Stat(a.ctx, filepath.Join(lake.Home(), "secret.key")); err == nil {
		if err := a.add("secret.key", key); err != nil {
			return err
		}
	}
	return a.addVolumes(filepath.Join(lake.Home(), "volumes"))
}

func copyDatabase(ctx context.Context, from, to string) error {
	if _, err := os.Stat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	db, err := sqlitedb.OpenToCopy(from)
	if err != nil {
		return err
	}
	return errors.Join(db.CopyTo(ctx, to), db.Close())
}

// addVolumes also records the volumes' folders, since an empty volume is only a folder.
func (a *archive) addVolumes(root string) error {
	folders, err := fs.Glob(os.DirFS(root), "*/*/*")
	for i := 0; err == nil && i < len(folders); i++ {
		if info, statErr := os.Stat(filepath.Join(root, folders[i])); statErr == nil && info.IsDir() {
			err = a.out.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "volumes/" + folders[i] + "/", Mode: 0o750})
		}
	}
	if err != nil {
		return err
	}
	return a.addFolder("volumes/", root)
}

// addFolder takes regular files only, leaving out links and the scratch folder's locks.
func (a *archive) addFolder(prefix, folder string) error {
	for file, err := range a.store.List(a.ctx, folder) {
		if err != nil {
			return err
		}
		name := prefix + strings.TrimPrefix(file.Location, folder+"/")
		if info, err := os.Lstat(file.Location); err != nil || !info.Mode().IsRegular() || strings.HasPrefix(name, ".") {
			continue
		}
		// Nothing holds the volumes still, so a file may have gone since it was listed.
		if err := a.add(name, file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (a *archive) add(name string, file objstore.Object) error {
	content, err := a.store.Get(a.ctx, file.Location)
	if err != nil {
		return err
	}
	defer content.Close()
	// A local file may have been replaced since it was listed, and must not be cut to the old one's size.
	if opened, isLocal := content.(fs.File); isLocal {
		info, err := opened.Stat()
		if err != nil {
			return err
		}
		file.Size, file.Modified = info.Size(), info.ModTime()
	}
	// PAX keeps a time to the nanosecond, by which a stream knows that it has read a file.
	header := &tar.Header{Name: name, Size: file.Size, Mode: 0o600, ModTime: file.Modified, Format: tar.FormatPAX}
	if err := a.out.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(a.out, content, file.Size); err != nil {
		return fmt.Errorf("back up %s: %w", file.Location, err)
	}
	a.Files, a.Bytes = a.Files+1, a.Bytes+file.Size
	return nil
}
