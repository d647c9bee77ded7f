// Package results stores a query's rows as a Parquet file, which a kernel writes once and the server pages, sorts and
// exports without one. So a viewer needs no kernel, and a result outlives the kernel that made it.
package results

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"tarn/engine/exec"
	"tarn/kernel/wire"
	"tarn/sparksql/types"
)

// The limits of a result.
const (
	MaxRows  = 100_000
	maxBytes = 128 << 20
	// MaxPageRows is also the number of rows given of a result that is not stored.
	MaxPageRows = 1000
	firstRows   = 100
	// firstBytes bounds the rows that go to every open page with a cell's output.
	firstBytes    = 256 << 10
	unstoredBytes = 16 << 20
	headerKey     = "tarn.result"
)

// header is what Parquet's own schema cannot say.
type header struct {
	Schema    types.Schema
	Zone      string
	Truncated bool
}

// Writer stores results.
type Writer struct {
	// Dir is where results go. If it is empty they are not stored, and a page holds all that is kept.
	Dir  string
	Zone *time.Location
	// Mask hides secrets in a text.
	Mask func(string) string
}

// Write reads rows up to the limits, stores them and gives their first page.
func (w Writer) Write(rows exec.Rows) (wire.Page, error) {
	rowLimit, byteLimit, pageRows, pageBytes := MaxRows, maxBytes, firstRows, firstBytes
	if w.Dir == "" {
		rowLimit, byteLimit, pageRows, pageBytes = MaxPageRows, unstoredBytes, MaxPageRows, maxBytes
	}
	result := Result{header: header{Schema: rows.Schema(), Zone: w.Zone.String()}, zone: w.Zone}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(arrowFields(result.Schema), nil))
	defer builder.Release()
	count, size, shown := 0, 0, 0
	for rows.Next() {
		if result.Truncated = count == rowLimit || size > byteLimit; result.Truncated {
			break
		}
		for i, cell := range rows.Row() {
			size += store(builder.Field(i), cell, w.Mask)
		}
		count++
		if count <= pageRows && size <= pageBytes {
			shown = count
		}
	}
	if err := rows.Err(); err != nil {
		return wire.Page{}, err
	}
	batch := builder.NewRecordBatch()
	defer batch.Release()
	result.batch = batch
	page := result.Page(nil, 0, shown)
	if w.Dir == "" {
		return page, nil
	}
	page.Result = rand.Text()
	return page, result.save(filepath.Join(w.Dir, page.Result+".parquet"))
}

func (r *Result) save(path string) error {
	described, err := json.Marshal(r.header)
	if err != nil {
		return err
	}
	var data bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy), parquet.WithStats(false))
	writer, err := pqarrow.NewFileWriter(r.batch.Schema(), &data, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	if err := errors.Join(writer.Write(r.batch), writer.AppendKeyValueMetadata(headerKey, string(described)), writer.Close()); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o600)
}

var idPattern = regexp.MustCompile(`^[A-Z0-9]{1,64}$`)

// Path gives a result's file. It is empty for an id that Write could not have made.
func Path(dir, id string) string {
	if !idPattern.MatchString(id) {
		return ""
	}
	return filepath.Join(dir, id+".parquet")
}

// Remove deletes a result, if it is there.
func Remove(dir, id string) { _ = os.Remove(Path(dir, id)) }
