// Package spool is an ad server's log on its own disk, until it is shipped.
//
// Entries are copied into a shared mapping of a file, so the kernel has them, and
// they outlive the process, without a system call. They are synced twice a second.
//
//	file:  | magic | version | salt | entry | entry | ... | zeros |
//	entry: | length | CRC-32C, starting from the salt | rows of adlog records |
//
// Each field but the rows is four bytes, little-endian. A file is never appended
// to by a second process, so recovery is only reading: see [Shipper].
package spool

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"example.com/sprocket/internal/store"
)

// syncEvery leaves a sync half a second to finish in.
const syncEvery = 500 * time.Millisecond

var errClosed = errors.New("the log is closed")

// Log is a folder of files, one of which is being appended to. It is safe for concurrent use.
type Log struct {
	dir, run string
	lock     *flock.Flock
	wake     chan struct{}

	// tending is held over the slow work on files, and taken before mu.
	tending sync.Mutex

	mu             sync.Mutex
	current, spare *file   // nil when none could be made
	retired        []*file // no longer appended to, but still mapped
	waiting        []string
	written        int64 // entries
	fault          error // why there is no file
}

// Open takes a folder for this process alone, waiting for any server that is
// shipping what it holds. A full disk is no error here: see [Log.Err].
func Open(ctx context.Context, dir string) (*Log, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	l := &Log{dir: dir, run: rand.Text()[:12], lock: lockOf(dir), wake: make(chan struct{}, 1)}
	if _, err := l.lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, err
	}
	var err error
	l.waiting, err = FilesIn(dir)
	if err := errors.Join(err, store.SyncDir(filepath.Dir(dir))); err != nil {
		return nil, errors.Join(err, l.lock.Close())
	}
	_ = l.tend() // Run tries again, and reports
	return l, nil
}

func lockOf(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "lock")) }

// FilesIn returns the paths of a log's files, oldest first.
func FilesIn(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == extension {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// Append adds rows, which then survive the process: all of them or, with an error, none.
func (l *Log) Append(rows []byte) error {
	if len(rows) == 0 { // an entry of no length marks the end of a file
		return nil
	}
	if len(rows) > maxEntry {
		return fmt.Errorf("an entry of %d bytes is too long for the log", len(rows))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != nil && !l.current.fits(rows) {
		l.retire()
	}
	if l.current == nil && l.fault == nil { // the spare is late, and waiting loses less than refusing
		l.current, l.fault = createFile(l.dir, l.run)
	}
	if l.current == nil {
		return l.fault
	}
	if err := l.current.append(rows); err != nil {
		l.fault = err
		l.retire()
		return err
	}
	l.written++
	return nil
}

// retire turns to the spare. The caller holds mu.
func (l *Log) retire() {
	l.retired = append(l.retired, l.current)
	l.current, l.spare = l.spare, nil
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Err returns why nothing can be appended, or nil.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != nil {
		return nil
	}
	return l.fault
}

// Run syncs the log and keeps a spare file ready, until ctx ends.
func (l *Log) Run(ctx context.Context, log *slog.Logger) {
	ticks := time.NewTicker(syncEvery)
	defer ticks.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		case <-l.wake:
		}
		err := l.tend()
		if err != nil && !failing {
			log.Error("cannot write the log", "error", err)
		} else if err == nil && failing {
			log.Info("the log can be written again")
		}
		failing = err != nil
	}
}

func (l *Log) tend() error {
	l.tending.Lock()
	defer l.tending.Unlock()
	return errors.Join(l.syncCurrent(), l.closeRetired(), l.replenish())
}

func (l *Log) syncCurrent() error {
	l.mu.Lock()
	f := l.current
	if f == nil {
		l.mu.Unlock()
		return nil
	}
	used := f.used
	l.mu.Unlock()

	err := f.sync(used)
	if err != nil { // a second try could succeed without writing anything
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.current == f {
			l.retire()
		}
	}
	return err
}

func (l *Log) closeRetired() (err error) {
	l.mu.Lock()
	retired := l.retired
	l.retired = nil
	l.mu.Unlock()
	for _, f := range retired {
		if err = errors.Join(err, f.close()); f.empty() {
			err = errors.Join(err, os.Remove(f.handle.Name()))
			continue
		}
		l.mu.Lock()
		l.waiting = append(l.waiting, f.handle.Name())
		l.mu.Unlock()
	}
	return err
}

// replenish makes files until there is a spare.
func (l *Log) replenish() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.spare == nil && !errors.Is(l.fault, errClosed) {
		l.mu.Unlock()
		f, err := createFile(l.dir, l.run)
		l.mu.Lock()
		if l.fault = err; err != nil {
			return err
		}
		if l.current == nil {
			l.current = f
		} else {
			l.spare = f
		}
	}
	return nil
}

func (l *Log) empty() bool {
	l.tending.Lock() // so that no file is between lists
	defer l.tending.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.waiting)+len(l.retired) == 0 && (l.current == nil || l.current.empty())
}

// seal ends the present file, and returns all that wait to be shipped.
func (l *Log) seal() ([]string, error) {
	l.tending.Lock()
	defer l.tending.Unlock()
	l.mu.Lock()
	if l.current != nil && !l.current.empty() {
		l.retire()
	}
	l.mu.Unlock()
	err := l.closeRetired()
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.waiting), err
}

// forget takes the oldest so many files off those that wait.
func (l *Log) forget(files int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = l.waiting[files:]
}

// Stop syncs all entries and takes no more. They can still be shipped.
func (l *Log) Stop() error {
	l.tending.Lock()
	defer l.tending.Unlock()
	l.mu.Lock()
	for l.fault = errClosed; l.current != nil; {
		l.retire()
	}
	l.mu.Unlock()
	return l.closeRetired()
}

// Close stops the log and gives up its folder.
func (l *Log) Close() error { return errors.Join(l.Stop(), l.lock.Close()) }
