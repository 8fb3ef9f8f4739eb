package state

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/gofrs/flock"

	"example.com/sprocket/internal/sqldb"
)

// presence tells which holders of leases have died on this machine. Each locks
// a file of its own name, and the system unlocks it however the process ends.
// Only a file that is here and unlocked proves a death.
type presence struct {
	folder string
	// prefix starts the names of the holders whose files can be believed.
	prefix string

	entering sync.Mutex
	lock     atomic.Pointer[os.File] // nil until the first write, so that reading leaves no trace
}

func newPresence(folder string, source sqldb.Source) (*presence, error) {
	if source.DSN == "" {
		// A SQLite file is copied along with the folder, and whoever held the
		// original's leases will never write to the copy.
		return &presence{folder: folder, prefix: "local-"}, nil
	}
	// A server is not copied. The holder of a file that was locked on another
	// machine, or in another folder, may well be alive.
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	place := sha256.Sum256([]byte(host + "\x00" + folder))
	return &presence{folder: folder, prefix: fmt.Sprintf("%x-", place[:8])}, nil
}

// own returns this holder's name and locked file, if it has entered.
func (p *presence) own() (string, *os.File) {
	if file := p.lock.Load(); file != nil {
		return filepath.Base(file.Name()), file
	}
	return "", nil
}

// enter returns this holder's name. The first call locks its file, and clears
// away those of the dead after telling register of them all.
func (p *presence) enter(register func(name string, dead []string) error) (string, error) {
	p.entering.Lock()
	defer p.entering.Unlock()
	if name, _ := p.own(); name != "" {
		return name, nil
	}
	file, err := p.lockNewFile()
	if err != nil {
		return "", err
	}
	name := filepath.Base(file.Name())
	if err := p.sweep(func(dead []string) error { return register(name, dead) }); err != nil {
		return "", errors.Join(err, file.Close())
	}
	p.lock.Store(file)
	return name, nil
}

// lockNewFile does without package flock, which keeps its files to itself.
func (p *presence) lockNewFile() (*os.File, error) {
	if err := os.MkdirAll(p.folder, 0o777); err != nil {
		return nil, err
	}
	for {
		file, err := os.Create(filepath.Join(p.folder, p.prefix+rand.Text()))
		if err != nil {
			return nil, err
		}
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err == nil {
			if _, err = os.Stat(file.Name()); err == nil {
				return file, nil
			}
		}
		_ = file.Close()
		if !errors.Is(err, fs.ErrNotExist) { // else swept between being made and being locked
			return nil, err
		}
	}
}

func (p *presence) sweep(evict func(dead []string) error) error {
	entries, err := os.ReadDir(p.folder)
	if err != nil {
		return err
	}
	var dead []string
	for _, entry := range entries {
		if probe := p.probe(entry.Name()); probe != nil {
			defer probe.Close()
			dead = append(dead, entry.Name())
		}
	}
	if err := evict(dead); err != nil {
		return err
	}
	for _, name := range dead {
		if err := os.Remove(filepath.Join(p.folder, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (p *presence) dead(holder string) bool {
	probe := p.probe(holder)
	if probe != nil {
		_ = probe.Close()
	}
	return probe != nil
}

// probe locks a holder's file if the holder is known to be dead. The lock is
// shared, so that one who probes is not taken for the holder.
func (p *presence) probe(holder string) *flock.Flock {
	if !strings.HasPrefix(holder, p.prefix) {
		return nil
	}
	probe := flock.New(filepath.Join(p.folder, holder), flock.SetFlag(os.O_RDONLY))
	if locked, _ := probe.TryRLock(); !locked { // an error proves nothing
		return nil
	}
	return probe
}

// leave unlocks this holder's file, which stays as proof for any lease that
// could not be removed, until the next holder sweeps it.
func (p *presence) leave() error {
	if file := p.lock.Load(); file != nil {
		if err := file.Close(); !errors.Is(err, fs.ErrClosed) {
			return err
		}
	}
	return nil
}
