package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// Sync makes all that is in the folder survive a power cut.
func (d *Draft) Sync() error { return os.NewSyscallError("syncfs", unix.Syncfs(int(d.root.Fd()))) }
