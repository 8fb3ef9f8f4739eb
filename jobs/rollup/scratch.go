package rollup

import (
	"os"

	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/internal/arena"
)

const chunkSize = 32 << 10

// chunk holds rows. Words align them.
type chunk [chunkSize / 8]uint64

// scratch is the room that a rollup's summers share: chunks in memory while it
// lasts, and a spill file for the rest. Both reuse what is given back. Its first
// error is kept.
type scratch struct {
	memory     *arena.Arena
	freeChunks []*chunk

	dir         string
	spill       *os.File
	spillSize   int64
	freeOffsets []int64

	err error
}

func (s *scratch) full() bool { return len(s.freeChunks) == 0 && s.memory.Free() < chunkSize }

// take returns a chunk, even if the scratch is full.
func (s *scratch) take() *chunk {
	if len(s.freeChunks) > 0 {
		return pop(&s.freeChunks)
	}
	return &arena.Make[chunk](s.memory, 1)[:1][0]
}

func (s *scratch) give(c *chunk) { s.freeChunks = append(s.freeChunks, c) }

// write copies a chunk to disk.
func (s *scratch) write(c *chunk) (offset int64) {
	if s.spill == nil && s.err == nil {
		s.spill, s.err = store.Spill(s.dir)
	}
	if len(s.freeOffsets) > 0 {
		offset = pop(&s.freeOffsets)
	} else {
		offset, s.spillSize = s.spillSize, s.spillSize+chunkSize
	}
	if s.err == nil {
		_, s.err = s.spill.WriteAt(bytesOf(c), offset)
	}
	return offset
}

// read takes a chunk back from disk, once.
func (s *scratch) read(c *chunk, offset int64) error {
	if s.err == nil {
		_, s.err = s.spill.ReadAt(bytesOf(c), offset)
	}
	s.freeOffsets = append(s.freeOffsets, offset)
	return s.err
}

func (s *scratch) close() {
	s.memory.Return()
	if s.spill != nil {
		_ = s.spill.Close()
	}
}

func pop[T any](stack *[]T) T {
	top := (*stack)[len(*stack)-1]
	*stack = (*stack)[:len(*stack)-1]
	return top
}
