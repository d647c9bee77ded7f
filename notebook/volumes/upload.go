package volumes

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"tarn/engine/authz"
	"tarn/lakehouse/disk"
	"tarn/notebook"
	"tarn/notebook/api"
	"tarn/notebook/refusal"
	"tarn/notebook/workspace"
)

// uploadPrefix names a file that is still arriving, at the top of its volume. Pipelines pass over it for its dot.
const uploadPrefix = ".tarn-upload-"

// RemovePartial deletes what the uploads to a killed server left. No upload may be going.
func RemovePartial(home string) {
	root := filepath.Join(home, "volumes")
	left, _ := fs.Glob(os.DirFS(root), "*/*/*/"+uploadPrefix+"*")
	for _, name := range left {
		_ = os.Remove(filepath.Join(root, name))
	}
}

// Upload stores a file, which appears whole or not at all.
func (v Volumes) Upload(upload api.Upload, content io.Reader) (stored api.Uploaded, err error) {
	at, err := v.locate(upload.Path, authz.Write)
	if err != nil {
		return stored, err
	}
	if at.within == "." {
		return stored, refusal.Invalid.Because("%s is a volume. Add the file's name to the path.", at)
	}
	if err := v.ensure(at.volume); err != nil {
		return stored, err
	}
	err = v.within(at, func(root *os.Root) error {
		if info, err := root.Stat(at.within); err == nil && (!upload.Overwrite || info.IsDir()) {
			return fs.ErrExist
		}
		if err := receive(root, at.within, content, upload.Overwrite); err != nil {
			return err
		}
		info, err := root.Stat(at.within)
		if err == nil {
			stored = api.Uploaded{File: entry(at, info), SQL: readingCell(at)}
		}
		return err
	})
	return stored, err
}

func receive(root *os.Root, name string, content io.Reader, overwrite bool) error {
	partial := uploadPrefix + workspace.NewID()
	file, err := root.OpenFile(partial, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o640)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(partial) }()
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(name), 0o750); err != nil {
		return err
	}
	// Unlike a rename, a link fails if someone else has made the file meanwhile.
	publish := root.Link
	if overwrite {
		publish = root.Rename
	}
	if err := publish(partial, name); err != nil {
		return err
	}
	// The folders above the file may be new too.
	for name != "." && err == nil {
		name = path.Dir(name)
		err = disk.Sync(filepath.Join(root.Name(), name))
	}
	return err
}

var (
	// globText makes a path stand for itself as a pattern, and keeps it from being read as a ${parameter}.
	globText = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)
	sqlText  = strings.NewReplacer(`\`, `\\`, "'", `\'`)
)

// readingCell declares a table over a file and its future neighbours: all of its kind in a folder of its own, and at
// the top of a volume, where unrelated files meet, those whose names begin alike.
func readingCell(at place) string {
	stem, extension, _ := strings.Cut(path.Base(at.within), ".")
	if dot := strings.LastIndexByte(strings.TrimSuffix(extension, ".gz"), '.'); dot >= 0 {
		stem, extension = stem+"."+extension[:dot], extension[dot+1:]
	}
	options := map[string]string{
		"csv": "'csv'", "tsv": `'csv', sep => '\t'`, "json": "'json'", "jsonl": "'json'", "ndjson": "'json'",
		"parquet": "'parquet'", "txt": "'text'", "log": "'text'",
	}[strings.ToLower(strings.TrimSuffix(extension, ".gz"))]
	if options == "" {
		options = "'binaryFile'"
	}
	name, start := path.Base(path.Dir(at.within)), ""
	if name == "." {
		start = strings.TrimRight(stem, "0123456789-_ ")
		name = start
	}
	pattern := globText.Replace(path.Dir(at.String())+"/"+start) + "*" + globText.Replace(path.Ext(at.within))
	return fmt.Sprintf("CREATE OR REFRESH STREAMING TABLE %s\nAS SELECT * FROM STREAM read_files('%s', format => %s)",
		tableName(name), sqlText.Replace(pattern), options)
}

func tableName(name string) string {
	if name == "" {
		name = "files"
	}
	name = notebook.PipelineName(name) + "_raw"
	if name[0] < 'a' || strings.ContainsFunc(name, func(r rune) bool { return r > 'z' }) {
		return "`" + name + "`"
	}
	return name
}
