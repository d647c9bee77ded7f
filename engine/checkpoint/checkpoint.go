// Package checkpoint remembers how far each flow has read. An update adds rows, each under the number of the
// commit that wrote the flow's output, in that commit's transaction; this is what makes a flow exactly-once.
package checkpoint

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"tarn/engine/ingest"
	"tarn/engine/places"
	"tarn/lakehouse"
)

// Migrations make the checkpoints' tables. Released ones never change.
var Migrations = []string{`
CREATE TABLE checkpoints (
	environment TEXT NOT NULL, pipeline TEXT NOT NULL, flow TEXT NOT NULL, commit_number INTEGER NOT NULL,
	state TEXT NOT NULL, PRIMARY KEY (environment, pipeline, flow, commit_number));
CREATE TABLE seen_files (
	environment TEXT NOT NULL, flow_id TEXT NOT NULL, source TEXT NOT NULL, commit_number INTEGER NOT NULL,
	files TEXT NOT NULL, PRIMARY KEY (environment, flow_id, source, commit_number));
`}

// Checkpoint is a flow's progress.
type Checkpoint struct {
	// FlowID changes when the target is made again or fully refreshed, which voids the checkpoint.
	FlowID string `json:"flowId"`
	// QueryHash and CodeHash stand for the code that wrote the commit.
	QueryHash string `json:"queryHash"`
	CodeHash  string `json:"codeHash"`
	// Tables holds the position in each streamed table, by its full name.
	Tables map[string]lakehouse.Position `json:"tables,omitempty"`
	// Files holds each stream of files, under the key that its seen files have.
	Files map[string]Files `json:"files,omitempty"`
	// Inputs holds the version of each table that a materialized view was computed from.
	Inputs map[string]lakehouse.Position `json:"inputs,omitempty"`
	// Listings stand for the files of each batch read.
	Listings []string `json:"listings,omitempty"`
	// State belongs to whatever runs the flow: a snapshot's version, a watermark.
	State json.RawMessage `json:"state,omitempty"`
}

// Files is a stream of files.
type Files struct {
	// Selection says which files the stream takes. It starts as the stream's key, and follows a change of path.
	Selection string `json:"selection"`
	State     []byte `json:"state"`
}

// seenFile is one entry of a row of seen_files. A commit's files share a row, which reads several times faster.
type seenFile struct {
	Path     string `json:"p"`
	Size     int64  `json:"s"`
	Modified int64  `json:"m"`
}

// Store holds one pipeline's checkpoints. It caches seen files, so it must not outlive the pipeline's lock, and
// Seen must not be called from two goroutines at once.
type Store struct {
	Lake     *lakehouse.Lake
	Pipeline string

	seen map[[2]string]*seenSet
}

type seenSet struct {
	files  map[string]ingest.Stamp
	commit int64
}

// Load returns a flow's checkpoint, or nil when it has none under the given id.
func (s *Store) Load(ctx context.Context, flow, flowID string) (*Checkpoint, error) {
	var state []byte
	err := s.Lake.DB().QueryRowContext(ctx, `SELECT state FROM checkpoints WHERE environment = ? AND pipeline = ? AND flow = ?
		ORDER BY commit_number DESC LIMIT 1`, s.Lake.Env(), s.Pipeline, flow).Scan(&state)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	var saved Checkpoint
	if err == nil {
		err = json.Unmarshal(state, &saved)
	}
	if err != nil {
		return nil, fmt.Errorf("read the checkpoint of %s: %w", flow, err)
	}
	if saved.FlowID != flowID {
		return nil, nil
	}
	return &saved, nil
}

// Seen returns the files that a stream has committed. The caller must not change the map.
func (s *Store) Seen(ctx context.Context, flowID, source string) (map[string]ingest.Stamp, error) {
	if s.seen == nil {
		s.seen = map[[2]string]*seenSet{}
	}
	set := s.seen[[2]string{flowID, source}]
	if set == nil {
		set = &seenSet{files: map[string]ingest.Stamp{}}
		s.seen[[2]string{flowID, source}] = set
	}
	rows, err := s.Lake.DB().QueryContext(ctx, `SELECT commit_number, files FROM seen_files
		WHERE environment = ? AND flow_id = ? AND source = ? AND commit_number > ? ORDER BY commit_number`,
		s.Lake.Env(), flowID, source, set.commit)
	if err != nil {
		return nil, fmt.Errorf("read the seen files: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := set.add(rows); err != nil {
			return nil, fmt.Errorf("read the seen files: %w", err)
		}
	}
	return set.files, rows.Err()
}

func (s *seenSet) add(rows *sql.Rows) error {
	var commit int64
	var encoded sql.RawBytes
	if err := rows.Scan(&commit, &encoded); err != nil {
		return err
	}
	var files []seenFile
	if err := json.Unmarshal(encoded, &files); err != nil {
		return err
	}
	for _, file := range files {
		s.files[file.Path] = ingest.Stamp{Size: file.Size, Modified: file.Modified}
	}
	s.commit = commit
	return nil
}

// Save adds a checkpoint if it has moved, and the files that each stream has read since the last, to a commit's transaction.
func (s *Store) Save(tx *sql.Tx, commit int64, flow string, next Checkpoint, read map[string][]places.File) error {
	state, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(`INSERT INTO checkpoints SELECT ?1, ?2, ?3, ?4, ?5 WHERE ?5 IS NOT (
		SELECT state FROM checkpoints WHERE (environment, pipeline, flow) = (?1, ?2, ?3) ORDER BY commit_number DESC LIMIT 1)`,
		s.Lake.Env(), s.Pipeline, flow, commit, string(state)); err != nil {
		return fmt.Errorf("save the checkpoint of %s: %w", flow, err)
	}
	for source, files := range read {
		seen := make([]seenFile, len(files))
		for i, file := range files {
			stamp := ingest.StampOf(file)
			seen[i] = seenFile{Path: file.Path, Size: stamp.Size, Modified: stamp.Modified}
		}
		encoded, err := json.Marshal(seen)
		if err != nil {
			return err
		}
		if _, err := tx.Exec("INSERT INTO seen_files VALUES (?, ?, ?, ?, ?)", s.Lake.Env(), next.FlowID, source, commit, string(encoded)); err != nil {
			return fmt.Errorf("save the seen files of %s: %w", flow, err)
		}
	}
	return nil
}

// Positions lists the versions that the collector must keep for the flow to go on.
func (c Checkpoint) Positions() []lakehouse.Position {
	oldest := map[string]lakehouse.Position{}
	for _, positions := range []map[string]lakehouse.Position{c.Tables, c.Inputs} {
		for _, position := range positions {
			if other, ok := oldest[position.Table]; !ok || position.Version < other.Version {
				oldest[position.Table] = position
			}
		}
	}
	return slices.Collect(maps.Values(oldest))
}
