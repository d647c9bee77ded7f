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
	"syscall"

	"tarn/lakehouse"
)

// Restore makes options.Home, which must be missing or empty, from a backup. The tables go to options.Warehouse.
// The home appears whole or not at all.
func Restore(ctx context.Context, path string, options lakehouse.Options) (Size, error) {
	home, err := filepath.Abs(options.Home)
	if err != nil {
		return Size{}, err
	}
	if inside, err := os.ReadDir(home); len(inside) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Size{}, fmt.Errorf("the home %s is not an empty folder; restore to a new one with --home", home)
	}
	file, err := os.Open(path)
	if err != nil {
		return Size{}, err
	}
	defer file.Close()
	if err := os.MkdirAll(filepath.Dir(home), 0o750); err != nil {
		return Size{}, err
	}
	if options.Home, err = os.MkdirTemp(filepath.Dir(home), ".tarn-restore-"); err != nil {
		return Size{}, err
	}
	defer os.RemoveAll(options.Home)
	size, err := extract(ctx, file, options.Home)
	if err != nil {
		return size, fmt.Errorf("read the backup %s: %w", path, err)
	}
	lake, err := lakehouse.Open(ctx, options)
	if err != nil {
		return size, err
	}
	if err := errors.Join(lake.Import(ctx), lake.Close()); err != nil {
		return size, err
	}
	// Unlike os.Rename, the system call replaces an empty folder.
	return size, syscall.Rename(options.Home, home)
}

func extract(ctx context.Context, from io.Reader, folder string) (size Size, err error) {
	compressed, err := gzip.NewReader(from)
	if err != nil {
		return size, errors.New("it is not a backup of Tarn")
	}
	entries := tar.NewReader(compressed)
	switch first, err := entries.Next(); {
	case err != nil || !strings.HasPrefix(first.Name, markerPrefix):
		return size, errors.New("it is not a backup of Tarn")
	case first.Name != marker:
		return size, errors.New("it was written by a newer version of Tarn")
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return size, err
	}
	defer root.Close()
	for ctx.Err() == nil {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// gzip checks its sum at the very end.
			_, err = io.Copy(io.Discard, compressed)
			return size, err
		}
		if err == nil {
			err = extractEntry(root, header, entries)
		}
		if err != nil {
			return size, err
		}
		if header.Typeflag == tar.TypeReg {
			size.Files, size.Bytes = size.Files+1, size.Bytes+header.Size
		}
	}
	return size, ctx.Err()
}

func extractEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	if err := root.MkdirAll(filepath.Dir(header.Name), 0o750); err != nil || header.Typeflag == tar.TypeDir {
		return err
	}
	file, err := root.OpenFile(header.Name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close(), root.Chtimes(header.Name, header.ModTime, header.ModTime))
}
