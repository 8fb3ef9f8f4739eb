// Package frame wraps payloads so that a reader can tell a damaged one from a
// whole one, and find the next whole one after it.
//
//	+-------+---------+--------+-------------+------------+- - - - - - - - - -+
//	| magic | version | length | payload CRC | header CRC | payload, s2 block |
//	+-------+---------+--------+-------------+------------+- - - - - - - - - -+
//
// Each header field is four bytes, little-endian. The checksums are CRC-32C: of
// the compressed payload, and of the 16 bytes before. A file is frames and
// nothing else, so files can be joined and cut at frame boundaries.
package frame

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"
)

// Format names a kind of payload and the newest version of it that is known.
type Format struct {
	Magic   [4]byte
	Version uint32
}

// MaxPayload is the size of the largest payload, before compression.
const MaxPayload = 64 << 20

// Offsets in the header.
const (
	versionAt    = 4
	lengthAt     = 8
	payloadCRCAt = 12
	headerCRCAt  = 16
	headerSize   = 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// Append appends the frame of a payload of at most [MaxPayload] bytes.
func (f Format) Append(dst, payload []byte) []byte {
	dst = slices.Grow(dst, headerSize+s2.MaxEncodedLen(len(payload)))
	free := dst[len(dst):cap(dst)]
	header, packed := free[:headerSize], s2.Encode(free[headerSize:], payload)
	copy(header, f.Magic[:])
	binary.LittleEndian.PutUint32(header[versionAt:], f.Version)
	binary.LittleEndian.PutUint32(header[lengthAt:], uint32(len(packed)))
	binary.LittleEndian.PutUint32(header[payloadCRCAt:], checksum(packed))
	binary.LittleEndian.PutUint32(header[headerCRCAt:], checksum(header[:headerCRCAt]))
	return dst[:len(dst)+headerSize+len(packed)]
}
