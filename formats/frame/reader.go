package frame

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// DamageError describes bytes that hold no whole frame. Reading goes on after them.
type DamageError struct {
	Offset, Length int64
	Cause          string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%d damaged bytes at offset %d (%s)", e.Length, e.Offset, e.Cause)
}

// ErrNewer marks a whole frame of a version that this program does not know.
var ErrNewer = errors.New("written by a newer Sprocket: upgrade to read it")

// Reader reads the frames in a range of a file. Reset it to reuse its buffers.
type Reader struct {
	format          Format
	file            io.ReaderAt
	start, next     int64 // of the frame last read, and of the one to come
	end             int64
	packed, payload []byte
}

// Reset points the reader at length bytes from offset. Whatever of them the
// file lacks is damage.
func (r *Reader) Reset(format Format, file io.ReaderAt, offset, length int64) {
	r.format, r.file, r.next, r.end = format, file, offset, offset+length
}

// Next returns the next payload, which is good until the next call. It returns
// a [*DamageError] for bytes that it skipped, and [io.EOF] at the end.
func (r *Reader) Next() ([]byte, error) {
	if r.start = r.next; r.start >= r.end {
		return nil, io.EOF
	}
	header, err := r.read(r.start, headerSize)
	if err != nil {
		return nil, err
	}
	if !r.isHeader(header) {
		return nil, r.skipToHeader("no block starts here")
	}
	if binary.LittleEndian.Uint32(header[versionAt:]) > r.format.Version {
		return nil, ErrNewer
	}
	length := int64(binary.LittleEndian.Uint32(header[lengthAt:]))
	want := binary.LittleEndian.Uint32(header[payloadCRCAt:])

	packed, err := r.read(r.start+headerSize, length)
	switch {
	case err != nil:
		return nil, err
	case int64(len(packed)) < length:
		return nil, r.skipToHeader("the block is cut short")
	case checksum(packed) != want:
		// Bytes may have been lost as well as changed, so length is no guide.
		return nil, r.skipToHeader("checksum mismatch")
	}
	r.next = r.start + headerSize + length
	if size, err := s2.DecodedLen(packed); err != nil || size > MaxPayload {
		return nil, r.Reject("impossible block size")
	}
	payload, err := s2.Decode(r.payload[:cap(r.payload)], packed)
	if err != nil {
		return nil, r.Reject(err.Error())
	}
	r.payload = payload
	return payload, nil
}

// Last returns the extent of the frame last read, or of the bytes last skipped.
func (r *Reader) Last() (offset, length int64) { return r.start, r.next - r.start }

// Reject describes the frame last read as damaged, for a caller that cannot
// make sense of its payload.
func (r *Reader) Reject(cause string) *DamageError {
	return &DamageError{Offset: r.start, Length: r.next - r.start, Cause: cause}
}

// read returns up to length bytes: fewer where the range or the file ends.
func (r *Reader) read(offset, length int64) ([]byte, error) {
	length = max(0, min(length, r.end-offset))
	r.packed = slices.Grow(r.packed[:0], int(length))[:length]
	n, err := r.file.ReadAt(r.packed, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return r.packed[:n], err
}

func (r *Reader) isHeader(data []byte) bool {
	return len(data) >= headerSize && bytes.HasPrefix(data, r.format.Magic[:]) &&
		checksum(data[:headerCRCAt]) == binary.LittleEndian.Uint32(data[headerCRCAt:])
}

// skipToHeader moves on to the next whole header and reports what it passed.
func (r *Reader) skipToHeader(cause string) error {
	const stride = 64 << 10
	for offset := r.start + 1; offset < r.end; offset += stride {
		window, err := r.read(offset, stride+headerSize)
		if err != nil {
			return err
		}
		for at := range window {
			if r.isHeader(window[at:]) {
				r.next = offset + int64(at)
				return r.Reject(cause)
			}
		}
	}
	r.next = r.end
	return r.Reject(cause)
}
