package adlog

import (
	"errors"
	"io"

	"example.com/sprocket/formats/frame"
)

// Reader reads the blocks of a segment. Reset it to reuse its buffers.
type Reader struct {
	frames frame.Reader
	hour   Hour
	block  Block
}

// Reset points the reader at a segment of an hour that was sealed with size bytes.
func (r *Reader) Reset(segment io.ReaderAt, size int64, hour Hour) {
	r.frames.Reset(format, segment, 0, size)
	r.hour = hour
}

// Next returns the next block, which is good until the next call. It returns a
// [*frame.DamageError] for bytes that it skipped, and [io.EOF] at the end.
func (r *Reader) Next() (*Block, error) {
	payload, err := r.frames.Next()
	if err != nil {
		return nil, err
	}
	if err := r.block.decode(payload, r.hour); err != nil {
		return nil, r.frames.Reject(err.Error())
	}
	return &r.block, nil
}

func (b *Block) decode(payload []byte, hour Hour) error {
	b.message.Reset()
	if err := b.message.UnmarshalVTUnsafe(payload); err != nil { // which points into the payload
		return err
	}
	if b.Hour() != hour {
		return errors.New("the block is of another hour")
	}
	return b.unpack()
}
