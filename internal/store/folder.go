package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// Folder is a [Store] in the local folder that it names.
type Folder string

const partial = ".partial"

// IsPartial reports whether a key in a folder's listing is of a file that was never committed.
func IsPartial(key string) bool { return strings.HasSuffix(key, partial) }

// Path returns where a key's file lies, for readers that open files themselves.
func (f Folder) Path(key string) string {
	return filepath.Join(string(f), filepath.FromSlash(key))
}

// resolve is Path for keys that may come from stored data.
func (f Folder) resolve(key string) (string, error) { return f.Path(key), checkKey(key) }

// Create implements [Store].
func (f Folder) Create(_ context.Context, key string) (Writer, error) {
	path, err := f.resolve(key)
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o666)
	if strings.HasPrefix(key, Private+"/") {
		mode = 0o600
	}
	const tries = 100 // a Delete may take the folder for as long as it is empty
	for range tries {
		var file *os.File
		if err = makeDurableDir(filepath.Dir(path)); err == nil {
			file, err = os.OpenFile(path+"."+rand.Text()[:8]+partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		}
		if err == nil {
			return &folderWriter{file: file, path: path}, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return nil, err
}

// Open implements [Store].
func (f Folder) Open(_ context.Context, key string) (File, error) {
	path, err := f.resolve(key)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return folderFile{file, info.Size()}, nil
}

// OpenRange implements [Store].
func (f Folder) OpenRange(ctx context.Context, key string, offset, length int64) (File, error) {
	file, err := f.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	return Narrow(file, offset, length), nil
}

// Stat implements [Store].
func (f Folder) Stat(_ context.Context, key string) (Info, error) {
	path, err := f.resolve(key)
	if err != nil {
		return Info{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return Info{}, err
	}
	return Info{Key: key, Size: info.Size(), Written: info.ModTime()}, nil
}

// List implements [Store].
func (f Folder) List(ctx context.Context, folder string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		err := fs.WalkDir(os.DirFS(string(f)), folder, func(key string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				var info Info
				if info, err = f.Stat(ctx, key); err == nil && !yield(info, nil) {
					return fs.SkipAll
				}
			}
			if errors.Is(err, fs.ErrNotExist) { // never made, or deleted meanwhile
				return nil
			}
			return err
		})
		if err != nil {
			yield(Info{}, err)
		}
	}
}

// Delete implements [Store].
func (f Folder) Delete(_ context.Context, key string) error {
	path, err := f.resolve(key)
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.prune(filepath.Dir(key))
	return nil
}

// prune removes the empty folders of a date, which would otherwise pile up. Rmdir refuses any other, and a link.
func (f Folder) prune(dir string) {
	for dated(dir) && syscall.Rmdir(f.Path(dir)) == nil {
		dir = filepath.Dir(dir)
	}
}

// dated reports whether a folder is named for a date, or lies in one that is. Others are few, and soon filled again.
var dated = regexp.MustCompile(`\d{4}-\d\d-\d\d`).MatchString

type folderFile struct {
	*os.File
	size int64
}

func (f folderFile) Size() int64 { return f.size }

type folderWriter struct {
	file *os.File
	path string
}

func (w *folderWriter) Write(p []byte) (int, error) { return w.file.Write(p) }

func (w *folderWriter) Commit() error {
	defer w.Discard() // a failed sync cannot be retried: the kernel may have dropped the pages
	if err := errors.Join(w.file.Sync(), w.file.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link refuses to replace.
	if err := os.Link(w.file.Name(), w.path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(w.path))
}

func (w *folderWriter) Discard() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name()) // what stays behind is listed, and collected
}

// folderMode closes folders to other users, as the home may not be.
const folderMode = 0o770

// makeDurableDir is MkdirAll whose folders survive a power cut.
func makeDurableDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := makeDurableDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, folderMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return SyncDir(parent)
}

// SyncDir makes the names in a local folder, or the content of a file, survive a power cut.
func SyncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
