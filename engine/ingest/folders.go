package ingest

import (
	"net/url"
	"slices"
	"strings"

	"tarn/engine/authz"
	"tarn/engine/ingest/cell"
	"tarn/engine/ingest/record"
	"tarn/engine/places"
	"tarn/sparksql/types"
)

// nullFolder is how Hive and Spark write a NULL in a folder's name.
const nullFolder = "__HIVE_DEFAULT_PARTITION__"

// partition is a folder named key=value. An empty value is NULL.
type partition struct{ key, value string }

func foldersOf(relative string) []string {
	names := strings.Split(relative, "/")
	return names[:len(names)-1]
}

func inPartitionFolders(relative string) bool {
	return !slices.ContainsFunc(foldersOf(relative), func(name string) bool { return strings.IndexByte(name, '=') < 1 })
}

func (rd *read) partitions(file places.File) []partition {
	relative := file.Relative
	switch {
	case rd.base != "":
		relative = strings.TrimPrefix(file.Path, rd.base)
	case len(rd.options.PartitionColumns) > 0:
		relative = file.Path
	case rd.options.Plain:
		relative = file.Below
	}
	if !strings.Contains(relative, "=") {
		return nil
	}
	var found []partition
	for _, name := range foldersOf(relative) {
		if key, value, ok := strings.Cut(name, "="); ok && key != "" {
			found = append(found, partition{unescape(key), strings.TrimPrefix(unescape(value), nullFolder)})
		}
	}
	return found
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		text = plain
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// folderColumns finds the partition columns. A stream keeps those that it started with, unless the options name others.
func (rd *read) folderColumns(files []places.File, stored *state) (types.Schema, error) {
	o := rd.options
	if o.BasePath != "" {
		base, err := rd.reader.places.Resolve(o.BasePath, authz.Read)
		if err != nil {
			return nil, err
		}
		rd.base = base.Path
	}
	var names []string
	profiles := map[string]*cell.Profile{}
	for _, file := range files {
		for _, each := range rd.partitions(file) {
			lower := strings.ToLower(each.key)
			if profiles[lower] == nil {
				names, profiles[lower] = append(names, each.key), &cell.Profile{}
			}
			if each.value != "" {
				profiles[lower].Add([]byte(each.value), 1)
			}
		}
	}
	switch {
	case o.PartitionColumns != nil:
		names = o.PartitionColumns
	case o.Plain && o.Recursive:
		names = nil
	case stored != nil:
		names = stored.folders.Names()
	}
	var folders types.Schema
	for _, name := range names {
		folders = append(folders, rd.folderColumn(name, profiles[strings.ToLower(name)], stored))
	}
	return folders, nil
}

func (rd *read) folderColumn(name string, profile *cell.Profile, stored *state) types.Field {
	o := rd.options
	declared := slices.Clone(o.Schema)
	for _, hint := range o.Hints {
		if len(hint.Path) == 1 {
			declared = append(declared, types.Field{Name: hint.Path[0], Type: hint.Type})
		}
	}
	if stored != nil {
		declared = append(declared, stored.folders...)
	}
	if at := declared.Index(name); at >= 0 {
		return declared[at]
	}
	field := types.Field{Name: name, Type: types.String}
	if profile != nil && profile.Shape != 0 && !profile.Shape.Has(cell.Loose|cell.Boolean) && (o.InferTypes || o.Plain) {
		field.Type = profile.Type(cell.Convention{})
	}
	return field
}

// folderValues gives the text of each partition column for a file, empty for NULL.
func (rd *read) folderValues(file places.File) []string {
	if len(rd.folders) == 0 {
		return nil
	}
	values := make([]string, len(rd.folders))
	for _, each := range rd.partitions(file) {
		if at := rd.folders.Index(each.key); at >= 0 {
			values[at] = each.value
		}
	}
	return values
}

// folderMembers gives the same values as members of a record.
func (rd *read) folderMembers(file places.File) []record.Node {
	var members []record.Node
	for i, value := range rd.folderValues(file) {
		if value == "" {
			continue
		}
		member := record.Node{Kind: record.Cell, Key: []byte(rd.folders[i].Name), Text: []byte(value)}
		if shape := cell.Classify(member.Text); rd.folders[i].Type.Kind != types.KindString && shape.Has(cell.Temporal) && !shape.Has(cell.Loose) {
			// The option dateFormat is about the files, not about their folders.
			member.Kind, member.Text = record.Moment, []byte(strings.Replace(value, " ", "T", 1))
		}
		members = append(members, member)
	}
	return members
}

// foldersAreStandard reports whether an executor's own cast reads a file's folder values rightly.
func (rd *read) foldersAreStandard(file places.File) bool {
	for i, value := range rd.folderValues(file) {
		var profile cell.Profile
		if value != "" {
			profile.Add([]byte(value), 1)
		}
		t := rd.folders[i].Type
		if !profile.Standard(t, cell.Convention{}) || t.Kind == types.KindTimestamp && rd.options.Zone.String() != "UTC" {
			return false
		}
	}
	return true
}
