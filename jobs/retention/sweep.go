package retention

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
)

const sweeps store.Series = "housekeeping"

const (
	version = 1

	sweepEvery = 24 * time.Hour
	fullEvery  = 28 * sweepEvery
)

// sweepNote says when the store was last listed.
type sweepNote struct {
	Version int `json:"version"`
	// Recent is for the warehouse and the latest logs, and Full for everything.
	Recent time.Time `json:"recent"`
	Full   time.Time `json:"full"`
}

// sweep is the listing that a collection is to do, if any is due.
type sweep struct {
	number    int64 // of the last note
	last      sweepNote
	now       time.Time
	due, full bool
}

func nextSweep(ctx context.Context, files store.Store, now time.Time) (s sweep, _ error) {
	number, text, err := sweeps.Last(ctx, files)
	if err != nil {
		return s, err
	}
	if err := frame.DecodeJSON(text, version, &s.last); errors.Is(err, frame.ErrNewer) { // without a note, everything is due
		return s, fmt.Errorf("%s: %w", sweeps.Key(number), err)
	}
	s.number, s.now = number, now.UTC()
	s.full = now.Sub(s.last.Full).Abs() >= fullEvery
	s.due = s.full || now.Sub(s.last.Recent).Abs() >= sweepEvery
	return s, nil
}

// folders returns where to look for strays. A server files each record within about
// expireAfter of its request, and what it left may have been too young for the last sweep.
func (s sweep) folders(expireAfter time.Duration) (folders []string) {
	if s.full {
		return []string{"."}
	}
	for date := table.DateOf(s.last.Recent.Add(-journal.Patience - expireAfter)); date <= table.DateOf(s.now); date++ {
		folders = append(folders, journal.DateFolder(date.Midnight()))
	}
	return folders
}

func (s sweep) record(ctx context.Context, files store.Store) error {
	if !s.due {
		return nil
	}
	note := sweepNote{version, s.now, s.last.Full}
	if s.full {
		note.Full = s.now
	}
	text, err := json.Marshal(note)
	if err != nil {
		return err
	}
	if err := sweeps.Add(ctx, files, s.number+1, text); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return sweeps.Trim(ctx, files, s.number+1)
}
