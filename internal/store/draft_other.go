//go:build !linux

package store

import (
	"io/fs"
	"path/filepath"
)

// Sync makes all that is in the folder survive a power cut. Only Linux can wait for a whole file system.
func (d *Draft) Sync() error {
	return filepath.WalkDir(string(d.folder), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return SyncDir(path)
	})
}
