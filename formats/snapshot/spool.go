package snapshot

import (
	"bufio"
	"os"

	"example.com/sprocket/internal/store"
)

// spool is a column that grows in a spill file, and is then mapped. It keeps
// its first error for [spool.bytes] to return.
type spool struct {
	dir   string
	size  int64
	count int

	file    *os.File
	out     *bufio.Writer
	mapping []byte
	err     error
}

func (s *spool) add(data string) {
	s.size, s.count = s.size+int64(len(data)), s.count+1
	if s.file == nil && s.err == nil {
		s.file, s.err = store.Spill(s.dir)
		s.out = bufio.NewWriterSize(s.file, 256<<10)
	}
	if s.err == nil {
		_, s.err = s.out.WriteString(data)
	}
}

// bytes ends the spool and returns its content, which is good until close.
func (s *spool) bytes() ([]byte, error) {
	if s.file == nil || s.err != nil {
		return nil, s.err
	}
	if s.err = s.out.Flush(); s.err == nil {
		s.mapping, s.err = mapped(s.file, s.size)
	}
	return s.mapping, s.err
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	unmap(s.mapping)
	return s.file.Close()
}
