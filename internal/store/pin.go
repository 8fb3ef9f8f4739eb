package store

import (
	"context"
	"crypto/rand"
	"errors"
	"time"
)

// Pins is the folder of the empty files by which backups keep garbage from being collected.
const Pins = "pins"

const (
	// pinTerm is how long a pin outlives a holder that was killed.
	pinTerm  = 10 * time.Minute
	pinEvery = time.Minute
)

var errPinLapsed = errors.New("it stood still for so long that files may have been collected meanwhile")

// Pinned reports whether a backup is reading the store. A collector first decides
// which files are garbage, then asks this, and deletes them only if the answer is no.
// A backup that starts after that has no need of them.
func Pinned(ctx context.Context, s Store) (bool, error) {
	for info, err := range s.List(ctx, Pins) {
		if err == nil && time.Since(info.Written) < pinTerm {
			return true, nil
		}
		if err == nil {
			err = s.Delete(ctx, info.Key)
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// ErrPinned says that files have been replaced, but must stay for now.
var ErrPinned = errors.New("a backup is reading the store, so the old files cannot be deleted yet")

// CheckUnpinned is [Pinned] for a caller that fails with [ErrPinned] if it cannot delete.
func CheckUnpinned(ctx context.Context, s Store) error {
	if pinned, err := Pinned(ctx, s); !pinned {
		return err
	}
	return ErrPinned
}

// Pin keeps the store [Pinned] while read runs, and fails if it may have missed a moment.
func Pin(ctx context.Context, s Store, read func(context.Context) error) error {
	var keys []string
	defer func() {
		for _, key := range keys {
			_ = s.Delete(context.WithoutCancel(ctx), key) // or else it lapses
		}
	}()
	// All of a holder's pins stay, or a listing that races with a renewal could miss both.
	// Collectors delete only those that have lapsed.
	var renewed time.Time
	renew := func() error {
		key, now := Pins+"/"+rand.Text(), time.Now().Round(0) // the wall clock, which counts a machine's sleep
		if err := Put(ctx, s, key, nil); err != nil {
			return err
		}
		keys, renewed = append(keys, key), now
		return nil
	}
	if err := renew(); err != nil {
		return err
	}

	reading, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- read(reading) }()
	lapsed := func() bool { return time.Since(renewed) > pinTerm/2 } // the other half is for clocks that differ
	for {
		select {
		case err := <-done:
			if err == nil && lapsed() {
				err = errPinLapsed
			}
			return err
		case <-time.After(pinEvery):
			if lapsed() {
				stop()
				return errors.Join(errPinLapsed, <-done)
			}
			_ = renew() // there are several more tries before it lapses
		}
	}
}
