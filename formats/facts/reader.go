package facts

import (
	"errors"
	"io"

	"example.com/sprocket/formats/frame"
)

// Reader reads facts, reusing its buffers. The zero value is ready to use.
type Reader struct {
	frames frame.Reader
	codec  codec
	facts  []Fact
}

// Read calls visit with the facts in a range, a block at a time. Unlike a log,
// facts can be made again, so any damage is an error.
func (r *Reader) Read(file io.ReaderAt, within Range, visit func([]Fact) error) error {
	r.frames.Reset(format, file, within.Offset, within.Length)
	for {
		block, err := r.frames.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if r.facts, err = r.codec.decode(r.facts, block); err != nil {
			return err
		}
		if err := visit(r.facts); err != nil {
			return err
		}
	}
}
