package native

import (
	"math/big"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"tarn/sparksql/value"
)

// The structs below mirror those of duckdb.h, so that a vector is a Go slice and costs no call into C for each value.

// inlineLength is the longest text that is stored within its text struct.
const inlineLength = 12

type text struct {
	length uint32
	// bytes is the text if it is short, else its first four bytes and then a pointer to it.
	bytes [inlineLength]byte
}

func (t *text) borrow() []byte {
	if t.length <= inlineLength {
		return t.bytes[:t.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&t.bytes[4])), t.length)
}

type span struct{ offset, length uint64 }

type huge struct {
	lower uint64
	upper int64
}

func (h huge) big() *big.Int {
	if h.upper == int64(h.lower)>>63 {
		return big.NewInt(int64(h.lower))
	}
	n := big.NewInt(h.upper)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(h.lower))
}

func cells[T any](vector duckdb.Vector, count int) []T {
	return unsafe.Slice((*T)(duckdb.VectorGetData(vector)), count)
}

// validity has a bit for each row. It is nil when no row is NULL.
type validity []uint64

func validityOf(vector duckdb.Vector, count int) validity {
	mask := duckdb.VectorGetValidity(vector)
	if mask == nil {
		return nil
	}
	return unsafe.Slice((*uint64)(mask), (count+63)/64)
}

func (v validity) has(row int) bool { return v == nil || v[row/64]&(1<<(row%64)) != 0 }

func readChunk(chunk duckdb.DataChunk, layouts []Layout) [][]value.Value {
	count, width := int(duckdb.DataChunkGetSize(chunk)), len(layouts)
	rows := make([][]value.Value, count)
	all := make([]value.Value, count*width)
	for row := range rows {
		rows[row] = all[row*width : (row+1)*width : (row+1)*width]
	}
	for column, layout := range layouts {
		read := layout.reader(duckdb.DataChunkGetVector(chunk, duckdb.IdxT(column)), count)
		for row := range rows {
			rows[row][column] = read(row)
		}
	}
	return rows
}

// reader copies one row of a vector into Go's memory.
type reader func(row int) value.Value

func readCells[T any](vector duckdb.Vector, count int, convert func(T) value.Value) reader {
	valid, data := validityOf(vector, count), cells[T](vector, count)
	return func(row int) value.Value {
		if !valid.has(row) {
			return nil
		}
		return convert(data[row])
	}
}

func asIs[T any](cell T) value.Value { return cell }

func widen[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](cell T) value.Value {
	return int64(cell)
}

// reader reads a type that Spark lacks as NULL, except that every integer that fits is an int64.
func (l Layout) reader(vector duckdb.Vector, count int) reader {
	if count == 0 {
		return nil
	}
	switch l.id {
	case duckdb.TypeBoolean:
		return readCells(vector, count, asIs[bool])
	case duckdb.TypeFloat:
		return readCells(vector, count, asIs[float32])
	case duckdb.TypeDouble:
		return readCells(vector, count, asIs[float64])
	case duckdb.TypeDate:
		return readCells(vector, count, asIs[value.Date])
	case duckdb.TypeTimestamp, duckdb.TypeTimestampTZ:
		return readCells(vector, count, asIs[value.Timestamp])
	case duckdb.TypeInterval:
		return readCells(vector, count, asIs[value.Interval])
	case duckdb.TypeVarchar:
		return readStrings(vector, count)
	case duckdb.TypeBlob:
		return readCells(vector, count, func(cell text) value.Value { return append([]byte{}, cell.borrow()...) })
	case duckdb.TypeDecimal:
		return l.decimalReader(vector, count)
	case duckdb.TypeList, duckdb.TypeMap:
		return l.listReader(vector, count)
	case duckdb.TypeStruct:
		return l.structReader(vector, count)
	default:
		return integerReader(l.id, vector, count)
	}
}

func integerReader(id duckdb.Type, vector duckdb.Vector, count int) reader {
	switch id {
	case duckdb.TypeTinyInt:
		return readCells(vector, count, widen[int8])
	case duckdb.TypeSmallInt:
		return readCells(vector, count, widen[int16])
	case duckdb.TypeInteger:
		return readCells(vector, count, widen[int32])
	case duckdb.TypeBigInt:
		return readCells(vector, count, widen[int64])
	case duckdb.TypeUTinyInt:
		return readCells(vector, count, widen[uint8])
	case duckdb.TypeUSmallInt:
		return readCells(vector, count, widen[uint16])
	case duckdb.TypeUInteger:
		return readCells(vector, count, widen[uint32])
	case duckdb.TypeUBigInt:
		return readCells(vector, count, widen[uint64])
	case duckdb.TypeHugeInt:
		return readCells(vector, count, func(cell huge) value.Value {
			n := cell.big()
			if n.IsInt64() {
				return n.Int64()
			}
			return value.Decimal{Unscaled: n}
		})
	default:
		return func(int) value.Value { return nil }
	}
}

// readStrings copies a run of one string, such as a constant argument, only once.
func readStrings(vector duckdb.Vector, count int) reader {
	var lastCell text
	var last value.Value = ""
	return readCells(vector, count, func(cell text) value.Value {
		if cell != lastCell {
			lastCell, last = cell, string(cell.borrow())
		}
		return last
	})
}

func (l Layout) decimalReader(vector duckdb.Vector, count int) reader {
	read := integerReader(l.storage, vector, count)
	return func(row int) value.Value {
		switch n := read(row).(type) {
		case int64:
			return value.Decimal{Unscaled: big.NewInt(n), Scale: l.scale}
		case value.Decimal:
			return value.Decimal{Unscaled: n.Unscaled, Scale: l.scale}
		default:
			return nil
		}
	}
}

func (l Layout) listReader(vector duckdb.Vector, count int) reader {
	read := l.children[0].reader(duckdb.ListVectorGetChild(vector), int(duckdb.ListVectorGetSize(vector)))
	if l.id == duckdb.TypeMap {
		return readCells(vector, count, func(cell span) value.Value {
			entries := make([]value.Entry, cell.length)
			for i := range entries {
				pair := read(int(cell.offset) + i).([]value.Value)
				entries[i] = value.Entry{Key: pair[0], Value: pair[1]}
			}
			return entries
		})
	}
	return readCells(vector, count, func(cell span) value.Value {
		elements := make([]value.Value, cell.length)
		for i := range elements {
			elements[i] = read(int(cell.offset) + i)
		}
		return elements
	})
}

func (l Layout) structReader(vector duckdb.Vector, count int) reader {
	valid := validityOf(vector, count)
	readers := make([]reader, len(l.children))
	for i, child := range l.children {
		readers[i] = child.reader(duckdb.StructVectorGetChild(vector, duckdb.IdxT(i)), count)
	}
	return func(row int) value.Value {
		if !valid.has(row) {
			return nil
		}
		fields := make([]value.Value, len(readers))
		for i, read := range readers {
			fields[i] = read(row)
		}
		return fields
	}
}
