// Package store keeps immutable files under slash-separated keys.
//
// A file appears whole or not at all, and a key is written once. Those two
// guarantees are all that the pipeline's commits need: creating the next key of
// a numbered series is a compare-and-swap.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"time"

	"example.com/sprocket/internal/config"
)

// Private is the folder for files that hold secrets. A [Folder] lets no other user read them.
const Private = "private"

// Store is safe for concurrent use by many processes. A missing key is
// reported as [fs.ErrNotExist].
type Store interface {
	// Create starts a file that nobody sees until it is committed.
	Create(ctx context.Context, key string) (Writer, error)
	// Open may fetch the whole file at once, so that no read waits for a network.
	Open(ctx context.Context, key string) (File, error)
	// OpenRange is Open for part of a file, which is shorter than length if the file ends first.
	OpenRange(ctx context.Context, key string, offset, length int64) (File, error)
	Stat(ctx context.Context, key string) (Info, error)
	// List yields every file below a folder key, in no set order; "." is the top.
	// A [Folder] includes the remains of writers that died, so that they can be collected.
	List(ctx context.Context, folder string) iter.Seq2[Info, error]
	// Delete succeeds if the key is already gone.
	Delete(ctx context.Context, key string) error
}

// Open returns the store that a home's settings name. It makes no request, so
// that a process can start while the store is down.
func Open(settings config.Config) (Store, error) {
	return open("store.s3", settings.Store.S3, settings.Home, settings.Home.Store())
}

// OpenDatacenter is [Open] for the store of a datacenter's own snapshots.
func OpenDatacenter(settings config.Config) (Store, error) {
	return open("datacenter.store.s3", settings.Datacenter.Store.S3, settings.Home, settings.Home.Datacenter())
}

func open(setting string, s3 config.S3, home config.Home, folder string) (Store, error) {
	if !s3.IsSet() {
		return Folder(folder), nil
	}
	bucket, err := openS3(s3, home)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	return bucket, nil
}

func checkKey(key string) error {
	if !fs.ValidPath(key) {
		return fmt.Errorf("store key %q: %w", key, fs.ErrInvalid)
	}
	return nil
}

// Writer is a file being written.
type Writer interface {
	io.Writer
	// Commit makes the file durable and visible. It fails with [fs.ErrExist]
	// if the key is taken.
	Commit() error
	// Discard abandons the file. It does nothing after Commit, so defer it.
	Discard()
}

// File is a committed file.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Reader reads a file from its start.
func Reader(f File) *io.SectionReader { return io.NewSectionReader(f, 0, f.Size()) }

// Narrow returns part of a file, as [Store.OpenRange] does. Closing it closes the file.
func Narrow(f File, offset, length int64) File {
	return struct {
		*io.SectionReader
		io.Closer
	}{io.NewSectionReader(f, offset, max(0, min(length, f.Size()-offset))), f}
}

// Info describes a committed file.
type Info struct {
	Key     string
	Size    int64
	Written time.Time
}

// Write stores what a function writes under a new key, or nothing if it fails.
func Write(ctx context.Context, s Store, key string, write func(io.Writer) error) error {
	w, err := s.Create(ctx, key)
	if err != nil {
		return err
	}
	defer w.Discard()
	if err := write(w); err != nil {
		return err
	}
	return w.Commit()
}

// Put stores data under a new key.
func Put(ctx context.Context, s Store, key string, data []byte) error {
	return Write(ctx, s, key, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Get returns a whole file.
func Get(ctx context.Context, s Store, key string) ([]byte, error) { return get(ctx, s, key, nil) }

func get(ctx context.Context, s Store, key string, buffer []byte) ([]byte, error) {
	f, err := s.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := slices.Grow(buffer[:0], int(f.Size()))[:f.Size()]
	_, err = io.ReadFull(Reader(f), data)
	return data, err
}

// Exists reports whether a key has been committed.
func Exists(ctx context.Context, s Store, key string) (bool, error) {
	_, err := s.Stat(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
