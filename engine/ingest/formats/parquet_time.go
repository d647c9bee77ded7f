package formats

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// hasNanoseconds finds the timestamps that executors cut down to Spark's microseconds in different ways.
func hasNanoseconds(reader *file.Reader) bool {
	columns := reader.MetaData().Schema
	for i := range columns.NumColumns() {
		if t, ok := columns.Column(i).LogicalType().(schema.TimestampLogicalType); ok && t.TimeUnit() == schema.TimeUnitNanos {
			return true
		}
	}
	return false
}

// The days that 64 bits of nanoseconds reach, as Julian day numbers.
const (
	firstJulianDay = 2440588 - 106751
	lastJulianDay  = 2440588 + 106750
)

// checkLegacyTimestamps refuses the INT96 timestamps, as Spark writes them, that arrow-go would wrap around in silence.
func checkLegacyTimestamps(reader *file.Reader) error {
	columns := reader.MetaData().Schema
	for i := range columns.NumColumns() {
		for group := 0; group < reader.NumRowGroups() && columns.Column(i).PhysicalType() == parquet.Types.Int96; group++ {
			chunk, err := reader.RowGroup(group).Column(i)
			if err != nil {
				return err
			}
			if legacy, ok := chunk.(*file.Int96ColumnChunkReader); ok {
				if err := checkDays(legacy); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func checkDays(chunk *file.Int96ColumnChunkReader) error {
	const batch = 4096
	values, definitions, repetitions := make([]parquet.Int96, batch), make([]int16, batch), make([]int16, batch)
	for chunk.HasNext() {
		_, count, err := chunk.ReadBatch(batch, values, definitions, repetitions)
		if err != nil {
			return err
		}
		for _, stamp := range values[:count] {
			if day := binary.LittleEndian.Uint32(stamp[8:]); day < firstJulianDay || day > lastJulianDay {
				return fmt.Errorf("`%s` has INT96 timestamps outside the years 1678 to 2261, which are read only when all the file's columns "+
					"have the schema's types and ignoreCorruptFiles is off", chunk.Descriptor().Path())
			}
		}
	}
	return chunk.Err()
}
