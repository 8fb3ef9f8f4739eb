package store

import (
	"io/fs"
	"syscall"
)

// Space is the room on a disk, in bytes.
type Space struct {
	// Free is what an ordinary user may still write.
	Free uint64 `json:"free"`
	Size uint64 `json:"size"`
}

// SpaceAt measures the disk that holds a path.
func SpaceAt(path string) (Space, error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(path, &disk); err != nil {
		return Space{}, &fs.PathError{Op: "measure the disk of", Path: path, Err: err}
	}
	block := uint64(disk.Bsize)
	// Blocks that are kept for root count neither as free nor in the size, as for df.
	return Space{Free: disk.Bavail * block, Size: (disk.Blocks - disk.Bfree + disk.Bavail) * block}, nil
}
