// Package packed stores a column of integers in Parquet's DELTA_BINARY_PACKED
// encoding. It decodes about six times as fast as protobuf's varints, and a
// column that hardly varies takes hardly any room.
package packed

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"
)

var encoding delta.BinaryPackedEncoding

// Pack encodes values, reusing a buffer. A column of zeros comes out empty.
func Pack(buffer []byte, values []int64) []byte {
	if !slices.ContainsFunc(values, func(value int64) bool { return value != 0 }) {
		return buffer[:0]
	}
	buffer, _ = encoding.EncodeInt64(buffer, values) // never fails
	return buffer
}

// Unpack decodes a column of so many rows, reusing a buffer. An empty column
// is zeros, and so is one that was written before it existed.
func Unpack(buffer []int64, column []byte, rows int) ([]int64, error) {
	if len(column) == 0 {
		buffer = slices.Grow(buffer[:0], rows)[:rows]
		clear(buffer)
		return buffer, nil
	}
	// The decoder allocates whatever the header's third number says.
	var count uint64
	for header, i := column, 0; i < 3; i++ {
		var size int
		if count, size = binary.Uvarint(header); size <= 0 {
			return buffer, errors.New("a column has no header")
		}
		header = header[size:]
	}
	if count != uint64(rows) {
		return buffer, errors.New("the columns differ in length")
	}
	return encoding.DecodeInt64(buffer, column)
}
