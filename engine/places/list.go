package places

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tarn/engine/authz"
	"tarn/lakehouse/objstore"
	"tarn/sparksql/diag"
)

// File is a listed file.
type File struct {
	objstore.Object
	// Path identifies the file, however the read spelled its folder.
	Path string
	// Relative is the part of Path below the last folder that the read names without a pattern,
	// and Below the part below the folder that the whole path matched.
	Relative, Below string
	Virtual         bool
}

// URI is the file's name in results: as it is for a volume, a mount or S3, and with the file scheme otherwise.
func (f File) URI() string {
	if f.Virtual || objstore.IsRemote(f.Path) {
		return f.Path
	}
	return "file:" + f.Path
}

// Listing says how a path is searched.
type Listing struct {
	// StrictGlob keeps * from matching slashes.
	StrictGlob bool
	// Hidden reports whether to pass over a file or folder of that name. It is not asked about the path's own names.
	Hidden func(name string) bool
}

type lister struct {
	Listing
	root  Place
	glob  *Glob
	files []File
}

// List gives the files at, below or matching a path, in order of Path. The path's folder must exist.
func (p *Places) List(ctx context.Context, written string, listing Listing) ([]File, error) {
	root, err := p.Resolve(written, authz.Read)
	if err != nil {
		return nil, err
	}
	l := &lister{Listing: listing, root: root}
	if folder, pattern := splitPattern(canonical(written)); pattern != "" && !existsLocally(root) {
		if l.glob, err = CompileGlob(pattern, listing.StrictGlob); err != nil {
			return nil, err
		}
		if l.root, err = p.Resolve(folder, authz.Read); err != nil {
			return nil, err
		}
	}
	if objstore.IsRemote(l.root.Location) {
		err = l.remote(ctx, p.config.Store)
	} else {
		err = l.local(ctx)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, p.notFound(l.root)
	}
	slices.SortFunc(l.files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return l.files, err
}

func (p *Places) notFound(place Place) error {
	err := diag.Errorf(diag.Range{}, "PATH_NOT_FOUND", "The path %s does not exist.", place.Path)
	if place.Virtual && p.config.AnyPath {
		return err.WithHint("It stands for %s.", place.Location)
	}
	return err
}

// existsLocally lets a folder named "files [2]" be read without escapes.
func existsLocally(place Place) bool {
	_, err := os.Stat(place.Location)
	return err == nil
}

func splitPattern(name string) (folder, pattern string) {
	special := strings.IndexAny(name, globCharacters)
	if special < 0 {
		return name, ""
	}
	slash := strings.LastIndexByte(name[:special], '/')
	if slash < 0 {
		return ".", name
	}
	return name[:slash+1], name[slash+1:]
}

func (l *lister) add(relative string, object objstore.Object) {
	file := File{Object: object, Path: join(l.root.Path, relative), Below: relative, Virtual: l.root.Virtual}
	file.Relative = file.Path[len(file.Path)-len(relative):]
	if l.glob != nil {
		var matched bool
		if file.Below, matched = l.glob.Match(relative); !matched {
			return
		}
	}
	l.files = append(l.files, file)
}

func (l *lister) remote(ctx context.Context, store objstore.Store) error {
	if store == nil {
		return invalid("%s is on S3, which this session cannot reach.", l.root.Path)
	}
	found := false
	for object, err := range store.List(ctx, l.root.Location) {
		if err != nil {
			return err
		}
		found = true
		relative, inside := below(object.Location, l.root.Location)
		isFolder := relative == "" || strings.HasSuffix(relative, "/")
		if inside && !isFolder && !slices.ContainsFunc(strings.Split(relative, "/"), l.Hidden) {
			l.add(relative, object)
		}
	}
	if _, key, _ := strings.Cut(strings.TrimPrefix(l.root.Location, "s3://"), "/"); found || key == "" || l.glob != nil {
		return nil
	}
	// S3 has no folders, so a prefix that is not an object is an empty folder.
	object, err := store.Stat(ctx, l.root.Location)
	if err == nil {
		l.add("", object)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (l *lister) local(ctx context.Context) error {
	info, err := os.Stat(l.root.Location)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return l.walk(ctx, l.root.Location, "", []fs.FileInfo{info})
	case !info.Mode().IsRegular():
		return invalid("%s is neither a file nor a folder.", l.root.Path)
	}
	l.add("", objstore.Object{Location: l.root.Location, Size: info.Size(), Modified: info.ModTime()})
	return nil
}

// walk lists a folder. Above holds it and the folders that led to it, so that a loop of links ends.
func (l *lister) walk(ctx context.Context, folder, relative string, above []fs.FileInfo) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	opened, err := os.Open(folder)
	if err != nil {
		return fmt.Errorf("list %s: %w", join(l.root.Path, relative), err)
	}
	entries, err := opened.Readdir(-1)
	_ = opened.Close()
	if err != nil {
		return fmt.Errorf("list %s: %w", join(l.root.Path, relative), err)
	}
	l.files = slices.Grow(l.files, len(entries))
	for _, info := range entries {
		if l.Hidden(info.Name()) || l.glob != nil && !l.glob.mayHold(info.Name(), len(above)-1) {
			continue
		}
		// What vanishes during the listing was never there.
		if err := l.visit(ctx, join(folder, info.Name()), join(relative, info.Name()), info, above); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (l *lister) visit(ctx context.Context, location, relative string, info fs.FileInfo, above []fs.FileInfo) (err error) {
	if info.Mode()&fs.ModeSymlink != 0 {
		if location, err = filepath.EvalSymlinks(location); err != nil {
			return err
		}
		if err := l.root.checkFence(path.Join(l.root.Path, relative), location); err != nil {
			return err
		}
		if info, err = os.Stat(location); err != nil {
			return err
		}
	}
	switch {
	case info.Mode().IsRegular():
		l.add(relative, objstore.Object{Location: location, Size: info.Size(), Modified: info.ModTime()})
	case info.IsDir() && !slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return l.walk(ctx, location, relative, append(above, info))
	}
	return nil
}
