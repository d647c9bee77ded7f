package formats

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"tarn/engine/ingest/options"
	"tarn/engine/ingest/record"
)

// twoRows is a Parquet file with nested columns and a stored Arrow schema.
func twoRows(t testing.TB) []byte {
	counts := arrow.StructOf(arrow.Field{Name: "n", Type: arrow.ListOf(arrow.PrimitiveTypes.Int32)})
	layout := arrow.NewSchema([]arrow.Field{
		{Name: "price", Type: &arrow.Decimal128Type{Precision: 9, Scale: 2}, Nullable: true},
		{Name: "tags", Type: arrow.MapOf(arrow.BinaryTypes.String, counts)},
	}, nil)
	const rows = `[{"price":"1.5","tags":[{"key":"k","value":{"n":[1,2]}}]},{"tags":[]}]`
	var out bytes.Buffer
	table, err := array.TableFromJSON(memory.DefaultAllocator, layout, []string{rows})
	if err == nil {
		err = pqarrow.WriteTable(table, &out, 10, nil, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// readDamaged holds that the process lives, whatever arrow-go does in goroutines of its own, and that damage to the
// pages never passes for a file of more or fewer rows.
func readDamaged(t *testing.T, sample []byte, at int, damage []byte) {
	content := bytes.Clone(sample)
	copy(content[at:], damage)
	o, rows := optionsOf(t, options.Parquet), 0
	survey, err := Examine(t.Context(), inputOf(content), o, nil)
	if err == nil {
		err = Read(t.Context(), inputOf(content), o, survey, func(*record.Record) error {
			rows++
			return nil
		})
	}
	footerAt := len(sample) - 8 - int(binary.LittleEndian.Uint32(sample[len(sample)-8:]))
	if err != nil && bytes.Equal(content, sample) || err == nil && rows != 2 && at+len(damage) <= footerAt {
		t.Errorf("with %x at %d, 2 rows were read as %d: %v", damage, at, rows, err)
	}
}

func TestParquetWithAnyByteDamaged(t *testing.T) {
	sample := twoRows(t)
	for at := range sample {
		readDamaged(t, sample, at, []byte{sample[at] ^ 1})
	}
}

// FuzzParquet holds what readDamaged does.
func FuzzParquet(f *testing.F) {
	sample := twoRows(f)
	f.Add(uint16(0), []byte{})
	f.Add(uint16(len(sample)/2), []byte("\xfe\xff\xff\xff\x07"))
	f.Fuzz(func(t *testing.T, at uint16, damage []byte) { readDamaged(t, sample, int(at)%len(sample), damage) })
}
