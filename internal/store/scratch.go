package store

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const scratchPrefix, scratchLock = "sprocket-scratch-", ".lock"

// Scratch is a local folder for temporary files that need names. Its maker locks
// a file beside it, so if that process is killed, the next to make one there removes it.
type Scratch struct {
	Path string
	lock *os.File
}

// NewScratch makes an empty folder in another, which it makes too if need be.
func NewScratch(parent string) (*Scratch, error) {
	if err := os.MkdirAll(parent, 0o750); err != nil {
		return nil, err
	}
	sweepScratch(parent)
	for {
		s, err := lockScratch(filepath.Join(parent, scratchPrefix+rand.Text()), os.O_CREATE|os.O_EXCL)
		if errors.Is(err, errScratchTaken) { // by a sweeper, before we had locked it
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := os.Mkdir(s.Path, 0o700); err != nil {
			return nil, errors.Join(err, s.Close())
		}
		return s, nil
	}
}

var errScratchTaken = errors.New("the folder is another's")

func lockScratch(path string, flags int) (*Scratch, error) {
	lock, err := os.OpenFile(path+scratchLock, flags|os.O_RDWR|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		_, err = os.Stat(lock.Name())
	}
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, fs.ErrNotExist) {
		err = errScratchTaken
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Scratch{path, lock}, nil
}

// sweepScratch passes over what it cannot remove, which may be another user's.
func sweepScratch(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if name, isLock := strings.CutSuffix(entry.Name(), scratchLock); isLock && strings.HasPrefix(name, scratchPrefix) {
			if abandoned, err := lockScratch(filepath.Join(parent, name), 0); err == nil {
				_ = abandoned.Close()
			}
		}
	}
}

// Close removes the folder with all that is in it.
func (s *Scratch) Close() error {
	defer s.lock.Close()
	if err := os.RemoveAll(s.Path); err != nil {
		return err
	}
	return os.RemoveAll(s.lock.Name())
}
