package lakehouse

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"
)

// adopt brings Tarn's record of a table up to the metadata file that another engine published in iceberg_tables:
// each new snapshot becomes a version. An empty location means that the other engine dropped the table.
func (l *Lake) adopt(ctx context.Context, name Name, row catalogRow, published string) error {
	var meta *metadata
	var err error
	if published != "" {
		if meta, err = decodedFile(ctx, l, published, decodeMetadata); err != nil {
			return err
		}
	}
	return l.db.Write(ctx, func(tx *sql.Tx) error {
		w := writer{ctx: ctx, tx: tx}
		if now, err := publishedLocation(ctx, tx, name); err != nil || now != published {
			return err
		}
		dropped := w.exec(`DELETE FROM lake_tables WHERE (catalog, schema, name, part, env, metadata_location) = (?, ?, ?, '', '', ?)`,
			name.Catalog, name.Schema, name.Table, row.MetadataLocation)
		if meta == nil || dropped == 0 && w.tableExists("", name) {
			return w.err
		}
		if row.UUID != meta.UUID {
			row.Entry = Entry{Name: name, UUID: meta.UUID}
		}
		row.Version = w.adoptVersions(meta)
		row.MetadataLocation = published
		w.putEntry(row.Entry)
		return w.err
	})
}

// adoptVersions returns the table's latest version.
func (w *writer) adoptVersions(meta *metadata) int64 {
	const latest = ` FROM lake_versions WHERE (uuid, env) = (?, '') ORDER BY version DESC LIMIT 1`
	number := w.number(`SELECT coalesce((SELECT version`+latest+`), -1)`, meta.UUID)
	known := w.number(`SELECT coalesce((SELECT snapshot_id`+latest+`), 0)`, meta.UUID)
	head := meta.state()
	var versions []Version
	for snapshot := head.Snapshot; snapshot != nil && snapshot.ID != known && len(versions) < len(meta.Snapshots); {
		version := Version{At: time.UnixMilli(snapshot.TimestampMs), Operation: strings.ToUpper(snapshot.Summary["operation"])}
		version.detail = detail{state: head, Unlisted: true}
		version.detail.Snapshot = snapshot
		if snapshot.SchemaID != nil && meta.schema(*snapshot.SchemaID) != nil {
			version.detail.SchemaID = *snapshot.SchemaID
		}
		versions = append(versions, version)
		if snapshot.ParentID == nil {
			break
		}
		snapshot = meta.snapshot(*snapshot.ParentID)
	}
	// A compaction is no change only next to its true parent, which the other engine may have expired.
	for i := range versions {
		snapshot := versions[i].detail.Snapshot
		followsParent := i+1 < len(versions) || snapshot.ParentID != nil && *snapshot.ParentID == known
		versions[i].detail.Rewrite = followsParent && snapshot.Summary["operation"] == "replace"
	}
	slices.Reverse(versions)
	if len(versions) == 0 || versions[len(versions)-1].detail.SchemaID != head.SchemaID {
		altered := Version{At: time.UnixMilli(meta.LastUpdatedMs), Operation: "ALTER TABLE", detail: detail{state: head, Unlisted: true}}
		versions = append(versions, altered)
	}
	for _, version := range versions {
		version.follows = number
		number++
		version.Number = number
		version.Commit = w.addCommit("", version.At, Author{})
		w.putVersion(meta.UUID, "", version)
	}
	return number
}
