package facts

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"example.com/sprocket/formats/viewer"
	"example.com/sprocket/internal/store"
)

// indexStart is how the index begins, and no block can.
const indexStart = `{"key":`

// EachViewer calls visit with the viewer of each fact in a file of which nothing else is known.
func EachViewer(file store.File, visit func(hash uint64)) error {
	r := new(Reader)
	r.frames.Reset(format, file, 0, file.Size())
	for {
		block, err := r.frames.Next()
		if errors.Is(err, io.EOF) || bytes.HasPrefix(block, []byte(indexStart)) {
			return nil
		}
		if err == nil {
			r.facts, err = r.codec.decode(r.facts, block)
		}
		if err != nil {
			return err
		}
		for i := range r.facts {
			visit(r.facts[i].Viewer)
		}
	}
}

// SwapViewers copies the file, with other viewers, to a key. The summaries stay as they are, so that
// nothing is redone. If the key is taken it still describes the copy, beside an error that says so.
func (f File) SwapViewers(ctx context.Context, files store.Store, key string, swap viewer.Swap) (copied File, _ error) {
	index, err := f.ReadIndex(ctx, files)
	if err != nil {
		return File{}, err
	}
	file, err := files.Open(ctx, f.Key)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	index.Key, index.Sections = key, slices.Clone(index.Sections)
	err = store.Write(ctx, files, key, func(w io.Writer) (err error) {
		c := copier{from: file, to: w, swap: swap}
		for i := range index.Sections {
			if err := errors.Join(c.copy(&index.Sections[i].Requests), c.copy(&index.Sections[i].Ads)); err != nil {
				return err
			}
		}
		copied, err = index.Append(w)
		return err
	})
	return copied, err
}

type copier struct {
	Reader
	from         io.ReaderAt
	to           io.Writer
	swap         viewer.Swap
	written      int64
	block, frame []byte
}

// copy moves a range to where its copy lies.
func (c *copier) copy(r *Range) error {
	start := c.written
	err := c.Read(c.from, *r, func(facts []Fact) error {
		for i := range facts {
			facts[i].Viewer = c.swap(facts[i].Viewer)
		}
		c.block = c.codec.encode(c.block[:0], facts)
		c.frame = format.Append(c.frame[:0], c.block)
		n, err := c.to.Write(c.frame)
		c.written += int64(n)
		return err
	})
	r.Offset, r.Length = start, c.written-start
	return err
}
