package mapreduce

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/klauspost/compress/s2"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

// Shuffled is one bucket of a map's file: an Arrow IPC stream of entries inside
// an s2 stream, which checksums it.
type Shuffled struct {
	Key    string `json:"key"`
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
	adlog.Counts
}

// bucketOf uses the high bits of the hash, as the combiner's table uses the low.
func bucketOf(t *transaction, buckets int) int {
	bucket, _ := bits.Mul64(t.hash, uint64(buckets))
	return int(bucket)
}

// shuffleVersion is the first byte of each bucket.
const shuffleVersion = 1

func (c *combiner) writeShuffle(ctx context.Context, files store.Store, key string, buckets int) ([]Shuffled, error) {
	members := make([][]link, buckets)
	for i := range c.transactions {
		bucket := bucketOf(&c.transactions[i], buckets)
		members[bucket] = append(members[bucket], link(i+1))
	}

	shuffled := make([]Shuffled, buckets)
	err := store.Write(ctx, files, key, func(file io.Writer) error {
		counter := &countingWriter{Writer: file}
		packer := s2.NewWriter(nil, s2.WriterConcurrency(1), s2.WriterBlockSize(256<<10))
		var rows batch
		for bucket := range shuffled {
			start := counter.written
			if _, err := counter.Write([]byte{shuffleVersion}); err != nil {
				return err
			}
			packer.Reset(counter)
			counts, err := c.writeBucket(packer, members[bucket], &rows)
			if err := errors.Join(err, packer.Close(), ctx.Err()); err != nil {
				return err
			}
			shuffled[bucket] = Shuffled{Key: key, Offset: start, Length: counter.written - start, Counts: counts}
		}
		return nil
	})
	return shuffled, err
}

func (c *combiner) writeBucket(w io.Writer, members []link, rows *batch) (counts adlog.Counts, err error) {
	const batchTransactions = 4096 // keeps a batch in cache
	rows.startStream()
	stream := ipc.NewWriter(w, ipc.WithSchema(shuffleSchema))
	for chunk := range slices.Chunk(members, batchTransactions) {
		rows.reset()
		for i, n := range chunk {
			if i%lookahead == 0 {
				c.warmTransactions(chunk[i:min(i+lookahead, len(chunk))])
			}
			t := c.transaction(n)
			id := c.id(t)
			for e := range c.entriesOf(t) {
				rows.add(id, e)
				id = nil
				counts.Records += int64(e.counted.Len())
			}
		}
		counts.Placements += int64(len(rows.rows))
		counts.IDBytes += int64(len(rows.ids))
		if err := rows.write(stream); err != nil {
			return counts, err
		}
	}
	return counts, stream.Close()
}

func (c *combiner) readShuffle(ctx context.Context, files store.Store, buckets []Shuffled) error {
	unpacker := s2.NewReader(nil, s2.ReaderAllocBlock(256<<10))
	var rows batch
	for _, bucket := range buckets {
		file, err := files.OpenRange(ctx, bucket.Key, bucket.Offset, bucket.Length)
		if err != nil {
			return err
		}
		content, version := store.Reader(file), make([]byte, 1)
		if _, err = io.ReadFull(content, version); version[0] > shuffleVersion {
			err = frame.ErrNewer
		} else if err == nil {
			unpacker.Reset(content)
			err = c.readBucket(unpacker, bucket.Placements, &rows)
		}
		if err := errors.Join(err, file.Close(), ctx.Err()); err != nil {
			return fmt.Errorf("%s: %w", bucket.Key, err)
		}
	}
	return nil
}

func (c *combiner) readBucket(r io.Reader, entries int64, rows *batch) error {
	err := eachBatch(r, rows, func() {
		c.expect(rows.transactions())
		ids, interned, current := rows.ids, 0, link(0)
		for i, e := range rows.entries() {
			if length := rows.rows[i].idLength; length > 0 {
				current, ids, interned = c.intern(interned, ids[:length]), ids[length:], interned+1
			}
			e.transaction = current
			c.merge(e)
		}
		entries -= int64(len(rows.rows))
	})
	if err == nil && entries != 0 {
		return io.ErrUnexpectedEOF
	}
	return err
}

// EachShuffledViewer calls visit with the viewer of each request in a map's whole file.
func EachShuffledViewer(file io.Reader, visit func(hash uint64)) error {
	unpacker, version := s2.NewReader(nil), make([]byte, 1) // it reads no further than its bucket goes
	var rows batch
	for {
		switch _, err := io.ReadFull(file, version); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case version[0] > shuffleVersion:
			return frame.ErrNewer
		}
		unpacker.Reset(file)
		if err := eachBatch(unpacker, &rows, func() {
			for _, request := range rows.requests {
				visit(request.viewer)
			}
		}); err != nil {
			return err
		}
	}
}

// eachBatch calls visit whenever rows holds the next batch of a bucket.
func eachBatch(bucket io.Reader, rows *batch, visit func()) error {
	stream, err := ipc.NewReader(bucket, ipc.WithSchema(shuffleSchema))
	if err != nil {
		return err
	}
	defer stream.Release()
	rows.startStream()
	for stream.Next() {
		if err := rows.read(stream.RecordBatch()); err != nil {
			return err
		}
		visit()
	}
	return stream.Err()
}

type countingWriter struct {
	io.Writer
	written int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.written += int64(n)
	return n, err
}
