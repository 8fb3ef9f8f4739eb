package table

import (
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"example.com/sprocket/internal/store"
)

// File describes a Parquet file in the store.
type File struct {
	Table    Name   `json:"table"`
	Key      string `json:"key"`
	Rows     int64  `json:"rows"`
	Bytes    int64  `json:"bytes"`
	Checksum uint64 `json:"xxh3,string"`
}

// Keys returns the files' keys.
func Keys(files []File) []string {
	keys := make([]string, len(files))
	for i, file := range files {
		keys[i] = file.Key
	}
	return keys
}

const (
	// batchRows is few enough that a batch is still in cache when it is encoded.
	batchRows    = 128
	rowGroupRows = 1 << 18
)

// The version of the tables is in each file's footer. Queries open only the files
// that a manifest names, and do not look there: raise the manifests' version with it.
const versionKey, version = "sprocket.version", 1

var writerOptions = []parquet.WriterOption{
	parquet.KeyValueMetadata(versionKey, strconv.Itoa(version)),
	parquet.MaxRowsPerRowGroup(rowGroupRows),
	// Ids and counts pack into a few bits each, several times faster than through a dictionary.
	parquet.DefaultEncodingFor(parquet.Int64, &parquet.DeltaBinaryPacked),
	parquet.DefaultEncodingFor(parquet.Int32, &parquet.DeltaBinaryPacked),
	parquet.DataPageStatistics(false),
	// Bounds of unsorted text are dear to find and never let a reader skip.
	parquet.SkipPageBounds("transaction_uuid"), parquet.SkipPageBounds("transaction_text"),
	parquet.SkipPageBounds("slot"), parquet.SkipPageBounds("country"), parquet.SkipPageBounds("device"),
	parquet.SkipPageBounds("price_model"),
}

// Writer writes one file. Its first error is kept for Commit.
type Writer[R Row] struct {
	file     File
	stored   store.Writer
	checksum *xxh3.Hasher
	parquet  *parquet.GenericWriter[R]
	batch    []R
	err      error
}

// Create starts the file of a table whose key is prefix, a dot, the table's
// name and ".parquet". Defer Discard.
func Create[R Row](ctx context.Context, files store.Store, prefix string, name Name) *Writer[R] {
	w := &Writer[R]{
		file:     File{Table: name, Key: KeyOf(prefix, name)},
		checksum: xxh3.New(),
		batch:    make([]R, 0, batchRows),
	}
	if w.stored, w.err = files.Create(ctx, w.file.Key); w.err == nil {
		w.parquet = parquet.NewGenericWriter[R](io.MultiWriter(w.stored, w.checksum), writerOptions...)
	}
	return w
}

// Add returns the next row, of which the caller must set every field.
func (w *Writer[R]) Add() *R {
	if len(w.batch) == cap(w.batch) {
		w.flush()
	}
	w.batch = w.batch[:len(w.batch)+1]
	return &w.batch[len(w.batch)-1]
}

func (w *Writer[R]) flush() {
	if w.err == nil {
		_, w.err = w.parquet.Write(w.batch)
	}
	w.file.Rows += int64(len(w.batch))
	w.batch = w.batch[:0]
}

// Commit stores the file and describes it. A file without rows is not stored.
func (w *Writer[R]) Commit() (File, error) {
	if w.flush(); w.err != nil || w.file.Rows == 0 {
		return File{}, w.err
	}
	if err := w.parquet.Close(); err != nil {
		return File{}, err
	}
	w.file.Bytes, w.file.Checksum = w.parquet.File().Size(), w.checksum.Sum64()
	return w.file, w.stored.Commit()
}

// Discard abandons the file, unless it has been committed.
func (w *Writer[R]) Discard() {
	if w.stored != nil {
		w.stored.Discard()
	}
}

// Committer is a [Writer] of any table.
type Committer interface {
	Commit() (File, error)
	Discard()
}

// Commit commits writers together, so that they wait for the disk only once,
// and describes the files that have rows.
func Commit(writers ...Committer) ([]File, error) {
	files := make([]File, len(writers))
	var commits errgroup.Group
	for i, w := range writers {
		commits.Go(func() (err error) {
			files[i], err = w.Commit()
			return err
		})
	}
	err := commits.Wait()
	return slices.DeleteFunc(files, func(f File) bool { return f.Rows == 0 }), err
}
