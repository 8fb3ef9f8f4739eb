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

	mu   sync.Mutex
	lock *flock.Flock // nil until the first claim, so that reading leaves no trace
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

// enter returns this holder's name. The first call locks its file, and clears
// away those of the dead after calling evict on each.
func (p *presence) enter(evict func(holder string) error) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lock == nil {
		if err := p.sweep(evict); err != nil {
			return "", err
		}
	}
	for p.lock == nil {
		lock := flock.New(filepath.Join(p.folder, p.prefix+rand.Text()), flock.SetPermissions(0o666))
		if err := lock.Lock(); err != nil {
			return "", err
		}
		if _, err := os.Stat(lock.Path()); err == nil {
			p.lock = lock
		} else if err := lock.Close(); err != nil { // swept between being made and being locked
			return "", err
		}
	}
	return filepath.Base(p.lock.Path()), nil
}

func (p *presence) sweep(evict func(holder string) error) error {
	if err := os.MkdirAll(p.folder, 0o777); err != nil {
		return err
	}
	entries, err := os.ReadDir(p.folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		probe := p.probe(entry.Name())
		if probe == nil {
			continue
		}
		if err = evict(entry.Name()); err == nil {
			err = os.Remove(probe.Path())
		}
		_ = probe.Close()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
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
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lock == nil {
		return nil
	}
	return p.lock.Close()
}
