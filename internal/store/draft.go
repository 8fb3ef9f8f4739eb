package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Draft is a local folder that is being filled, and that nobody reads until it is whole.
// So its files need not be atomic, and are made durable all at once. It is safe for concurrent use.
type Draft struct {
	folder Folder
	// root is open from the start, as a sync reports only the failures since then.
	root *os.File
}

// OpenDraft starts to fill a folder that exists.
func OpenDraft(dir string) (*Draft, error) {
	root, err := os.Open(dir)
	return &Draft{Folder(dir), root}, err
}

// Create makes a new file, and any folders that it needs.
func (d *Draft) Create(key string, mode fs.FileMode) (*os.File, error) {
	path, err := d.folder.resolve(key)
	if err != nil {
		return nil, err
	}
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if file, err := os.OpenFile(path, flags, mode); !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flags, mode)
}

// Close makes nothing durable: [Draft.Sync] does.
func (d *Draft) Close() error { return d.root.Close() }
