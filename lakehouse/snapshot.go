package lakehouse

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
)

// Once a kind of manifest has mergeAt small ones, the next commit folds them into its own.
const (
	mergeAt              = 8
	smallManifestEntries = 512
)

// manifestKind is what the files of one manifest have in common.
type manifestKind struct {
	spec    int32
	content iceberg.ManifestContent
}

func kindOf(manifest iceberg.ManifestFile) manifestKind {
	return manifestKind{manifest.PartitionSpecID(), manifest.ManifestContent()}
}

func (f File) kind() manifestKind {
	if f.isDeletes() {
		return manifestKind{int32(f.spec.ID()), iceberg.ManifestContentDeletes}
	}
	return manifestKind{int32(f.spec.ID()), iceberg.ManifestContentData}
}

// manifestDraft is a manifest that the snapshot writes.
type manifestDraft struct{ added, existing, deleted []File }

// snapshotDraft builds one snapshot.
type snapshotDraft struct {
	*draft
	snapshot       *Snapshot
	carried        []iceberg.ManifestFile
	written        map[manifestKind]*manifestDraft
	added, removed []File
}

// addSnapshot adds a snapshot to the draft's metadata, unless the change touches no file.
func (d *draft) addSnapshot(ctx context.Context) error {
	meta := d.next.meta
	// Ids stay above any version number, so that either can name a version.
	id := 1<<40 + rand.Int64N(math.MaxInt64-1<<40)
	s := &snapshotDraft{draft: d, written: map[manifestKind]*manifestDraft{}, snapshot: &Snapshot{
		ID: id, SequenceNumber: meta.LastSequenceNumber + 1, TimestampMs: meta.LastUpdatedMs, SchemaID: new(meta.CurrentSchemaID),
	}}
	if parent := meta.state().Snapshot; parent != nil {
		s.snapshot.ParentID = &parent.ID
	}
	plan := s.planChange
	if d.Restore != nil {
		plan = s.planRestore
	}
	if err := plan(ctx); err != nil {
		return err
	}
	if relocates := d.Rewrite && d.Base.Moved(); len(s.added)+len(s.removed) == 0 && !relocates {
		return nil
	}
	s.summarize()
	if err := s.encode(); err != nil {
		return err
	}
	meta.addSnapshot(s.snapshot)
	return nil
}

func (s *snapshotDraft) manifest(kind manifestKind) *manifestDraft {
	if s.written[kind] == nil {
		s.written[kind] = &manifestDraft{}
	}
	return s.written[kind]
}

func (s *snapshotDraft) planRestore(ctx context.Context) error {
	added, removed, err := s.Restore.filesChanged(ctx, s.Base)
	if err != nil {
		return err
	}
	s.added, s.removed = slices.Concat(added.Data, added.Except), slices.Concat(removed.Data, removed.Except)
	s.carried, err = s.Restore.manifests(ctx)
	return err
}

func (s *snapshotDraft) planChange(ctx context.Context) error {
	meta := s.next.meta
	for i, staged := range s.Add {
		spec := meta.spec(meta.DefaultSpecID)
		if staged.DeletesFrom != nil {
			spec = staged.DeletesFrom.spec
		}
		data, err := staged.describe(s.dataLocation(i), meta.schema(meta.CurrentSchemaID), spec)
		if err != nil {
			return err
		}
		file, err := s.next.file(iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &s.snapshot.ID, nil, nil, data), spec)
		if err != nil {
			return err
		}
		s.added = append(s.added, file)
		manifest := s.manifest(file.kind())
		manifest.added = append(manifest.added, file)
	}
	if s.Base == nil {
		return nil
	}
	return s.carryOver(ctx)
}

// carryOver sorts the parent's manifests into those that are kept as they are and those that are written again.
func (s *snapshotDraft) carryOver(ctx context.Context) error {
	manifests, err := s.Base.manifests(ctx)
	if err != nil {
		return err
	}
	liveFiles := func(m iceberg.ManifestFile) int32 { return m.AddedDataFiles() + m.ExistingDataFiles() }
	manifests = keep(manifests, func(m iceberg.ManifestFile) bool { return liveFiles(m) > 0 })
	small := map[manifestKind]int{}
	for _, manifest := range manifests {
		if liveFiles(manifest) < smallManifestEntries {
			small[kindOf(manifest)]++
		}
	}
	for _, manifest := range manifests {
		merge := liveFiles(manifest) < smallManifestEntries && small[kindOf(manifest)] >= mergeAt
		if !merge && !s.Replace && len(s.Remove) == 0 {
			s.carried = append(s.carried, manifest)
			continue
		}
		files, err := s.Base.manifestFiles(ctx, manifest)
		if err != nil {
			return err
		}
		var staying []File
		if !s.Replace {
			staying = without(files, s.Remove)
		}
		if !merge && len(staying) == len(files) {
			s.carried = append(s.carried, manifest)
			continue
		}
		leaving := without(files, staying)
		s.removed = append(s.removed, leaving...)
		// Readers cannot evaluate a spec whose columns a replacement dropped, even for files that are only listed as gone.
		if len(staying) == 0 && int(manifest.PartitionSpecID()) != s.next.meta.DefaultSpecID {
			continue
		}
		rewritten := s.manifest(kindOf(manifest))
		rewritten.existing = append(rewritten.existing, staying...)
		rewritten.deleted = append(rewritten.deleted, leaving...)
	}
	return nil
}

// summarize fills in the summary with the keys of the specification's appendix F.
func (s *snapshotDraft) summarize() {
	count := func(files []File) map[string]int64 {
		counts := map[string]int64{}
		for _, file := range files {
			counts["files-size"] += file.Object.Size
			if file.isDeletes() {
				counts["delete-files"]++
				counts["position-deletes"] += file.Rows
			} else {
				counts["data-files"]++
				counts["records"] += file.Rows
			}
		}
		return counts
	}
	added, removed := count(s.added), count(s.removed)
	summary := map[string]string{"total-equality-deletes": "0"}
	metrics := map[string]int64{}
	for key, removal := range map[string]string{
		"data-files": "deleted-", "records": "deleted-", "files-size": "removed-", "delete-files": "removed-", "position-deletes": "removed-",
	} {
		total := added[key] - removed[key]
		if s.Base != nil {
			total += s.Base.Total(key)
		}
		summary["total-"+key] = strconv.FormatInt(total, 10)
		metrics["added-"+key], metrics[removal+key] = added[key], removed[key]
	}
	maps.DeleteFunc(metrics, func(_ string, n int64) bool { return n == 0 })
	for key, n := range metrics {
		summary[key] = strconv.FormatInt(n, 10)
	}
	switch {
	case s.Rewrite:
		summary["operation"] = "replace"
	case s.Restore == nil && len(s.removed) == 0 && added["delete-files"] == 0:
		summary["operation"] = "append"
	case s.Restore == nil && added["data-files"] == 0:
		summary["operation"] = "delete"
	default:
		summary["operation"] = "overwrite"
	}
	s.snapshot.Summary, s.version.detail.Metrics = summary, metrics
}

func (s *snapshotDraft) encode() error {
	var manifests []iceberg.ManifestFile
	kinds := slices.SortedFunc(maps.Keys(s.written), func(a, b manifestKind) int {
		return cmp.Or(cmp.Compare(a.content, b.content), cmp.Compare(a.spec, b.spec))
	})
	for i, kind := range kinds {
		manifest, err := s.encodeManifest(fmt.Sprintf("%s/metadata/%s-m%d.avro", s.next.folder, s.id, i), kind)
		if err != nil {
			return err
		}
		manifests = append(manifests, manifest)
	}
	var list bytes.Buffer
	snapshot := s.snapshot
	err := iceberg.WriteManifestList(formatVersion, &list, snapshot.ID, snapshot.ParentID, &snapshot.SequenceNumber, 0,
		append(manifests, s.carried...))
	snapshot.ManifestList = fmt.Sprintf("%s/metadata/snap-%s.avro", s.next.folder, s.id)
	s.store(snapshot.ManifestList, list.Bytes())
	return err
}

func (s *snapshotDraft) store(location string, data []byte) {
	s.pending = append(s.pending, pendingFile{location, data})
	s.wrote(location)
}

func (s *snapshotDraft) encodeManifest(location string, kind manifestKind) (iceberg.ManifestFile, error) {
	spec := s.next.meta.spec(int(kind.spec))
	var encoded bytes.Buffer
	w, err := iceberg.NewManifestWriter(formatVersion, &encoded, *spec, s.next.meta.schemaFor(spec), s.snapshot.ID,
		iceberg.WithManifestWriterContent(kind.content))
	if err != nil {
		return nil, err
	}
	manifest := s.written[kind]
	for _, group := range []struct {
		files []File
		write func(iceberg.ManifestEntry) error
	}{{manifest.added, w.Add}, {manifest.existing, w.Existing}, {manifest.deleted, w.Delete}} {
		for _, file := range group.files {
			// The writer changes the entry that it is given, and the decoded one is shared.
			e := file.entry
			if err := group.write(iceberg.NewManifestEntry(e.Status(), new(e.SnapshotID()), sequenceOf(e), e.FileSequenceNum(), e.DataFile())); err != nil {
				return nil, err
			}
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	s.store(location, encoded.Bytes())
	return w.ToManifestFile(location, int64(encoded.Len()))
}

// sequenceOf is nil for a new file, which inherits its snapshot's.
func sequenceOf(entry iceberg.ManifestEntry) *int64 {
	if entry.SequenceNum() < 0 {
		return nil
	}
	return new(entry.SequenceNum())
}

// schemaFor finds a schema with every column of a spec: the current one, unless a replacement dropped some.
func (m *metadata) schemaFor(spec *iceberg.PartitionSpec) *iceberg.Schema {
	current := m.schema(m.CurrentSchemaID)
	lacks := func(schema *iceberg.Schema) bool {
		return slices.ContainsFunc(partitionsOf(spec), func(p Partition) bool {
			_, found := schema.FindFieldByID(p.SourceID)
			return !found
		})
	}
	for _, schema := range slices.Backward(append(slices.Clone(m.Schemas), current)) {
		if !lacks(schema) {
			return schema
		}
	}
	return current
}
