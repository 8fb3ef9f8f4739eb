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
	"errors"
	"hash/crc32"
	"io"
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

// Wrap returns a text of any size as frames, which [Format.Unwrap] reads.
func (f Format) Wrap(text []byte) (frames []byte) {
	for payload := range slices.Chunk(text, MaxPayload) {
		frames = f.Append(frames, payload)
	}
	return frames
}

// Unwrap returns the payloads of a whole file, joined. Any damage is an error.
func (f Format) Unwrap(file io.ReaderAt, size int64) (text []byte, _ error) {
	var frames Reader
	frames.Reset(f, file, 0, size)
	for {
		payload, err := frames.Next()
		if errors.Is(err, io.EOF) {
			return text, nil
		} else if err != nil {
			return nil, err
		}
		text = append(text, payload...)
	}
}
