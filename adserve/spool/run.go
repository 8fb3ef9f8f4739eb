package spool

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/internal/store"
)

// A run is the time from opening a log to closing it. Each leaves an empty file
// in the folder, named for it, so that whoever ships the last of its files knows
// whose [fleet.Account] to close.
const runExtension = ".run"

// Written returns the name of the log's run, and how many entries it has taken.
func (l *Log) Written() (run string, entries int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.run, l.written
}

// Sign leaves the run's file in the folder. It must come before the run's account.
func (l *Log) Sign() error {
	path := filepath.Join(l.dir, l.run+runExtension)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	return store.SyncDir(l.dir) // or a power cut could leave an account that nobody closes
}

// runOf returns the run that made a file.
func runOf(path string) string {
	name := nameOf(path)
	run, _, _ := strings.Cut(name[min(len(name), len(nameLayout)):], "-")
	return run
}

// runsIn returns the runs that have signed a folder, but for one.
func runsIn(dir, except string) (runs []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if run, signed := strings.CutSuffix(entry.Name(), runExtension); signed && run != except {
			runs = append(runs, run)
		}
	}
	return runs, err
}

// CloseAccounts closes those of the runs that have used a log's folder and are
// over, its own too once it has stopped. Call it when [Shipper.Ship] has succeeded.
func (s *Shipper) CloseAccounts(ctx context.Context, l *Log) error {
	running := l.run
	if errors.Is(l.Err(), errClosed) && l.empty() {
		running = ""
	}
	return s.closeAccounts(ctx, l.dir, running)
}

func (s *Shipper) closeAccounts(ctx context.Context, dir, running string) error {
	runs, err := runsIn(dir, running)
	if len(runs) == 0 {
		return err
	}
	if err := s.Check(ctx); err != nil {
		return err
	}
	if err := fleet.NewAccounts(s.Store).Close(ctx, runs); err != nil {
		return err
	}
	for _, run := range runs {
		err = errors.Join(err, os.Remove(filepath.Join(dir, run+runExtension)))
	}
	return err
}
