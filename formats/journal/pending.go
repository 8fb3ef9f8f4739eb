package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

const (
	pendingFolder = "logs/pending"
	// Patience is how long a writer may take over filing its segments before it is taken for dead.
	Patience = 24 * time.Hour
)

// pending is what an import or a replacement writes before its segments and deletes after its
// entry, so that what a killed one left is found without listing all the logs.
type pending struct {
	Version int          `json:"version"`
	ID      string       `json:"id"`
	After   int64        `json:"after"` // the journal's last entry then
	Hours   []adlog.Hour `json:"hours"`
}

var (
	errAbandoned = errors.New("it was taken for dead, as it stood still for over a day or held a viewer who was erased meanwhile: try again")
	errRecorded  = errors.New("the import is in the journal")
)

func (p pending) key() string { return pendingFolder + "/" + p.ID + ".json" }

func announce(ctx context.Context, files store.Store, arrival Arrival) (pending, error) {
	next, err := end(ctx, files)
	if err != nil {
		return pending{}, err
	}
	p := pending{Version: version, ID: arrival.ID, After: next - 1, Hours: arrival.Hours()}
	return p, p.write(ctx, files)
}

func (p pending) write(ctx context.Context, files store.Store) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return store.Put(ctx, files, p.key(), text)
}

// outcome returns what an entry says of the import, if anything. The journal
// takes either the import's entry or one that abandons it, never both, so no
// clock decides whether its segments may be deleted.
func (p pending) outcome(entry Arrival) error {
	switch p.ID {
	case entry.ID:
		return errRecorded
	case entry.Abandons:
		return errAbandoned
	}
	return nil
}

func (p pending) record(ctx context.Context, files store.Store, arrival *Arrival) error {
	err := recordUnless(ctx, files, arrival, p.After, func(later Arrival) error {
		return cmp.Or(p.outcome(later), arrival.overtakenBy(later))
	})
	switch {
	case err == nil:
		_ = files.Delete(ctx, p.key()) // or else Collect does
	case errors.Is(err, errAbandoned), errors.Is(err, ErrOvertaken):
		return errors.Join(err, p.discard(ctx, files))
	}
	return err
}

// discard deletes the import's segments, half-written ones too, and then its note.
func (p pending) discard(ctx context.Context, files store.Store) error {
	for _, hour := range p.Hours {
		for info, err := range files.List(ctx, HourFolder(hour)) {
			if err == nil && (Unfinished{ID: p.ID}).Wrote(info.Key) {
				err = files.Delete(ctx, info.Key)
			}
			if err != nil {
				return err
			}
		}
	}
	return files.Delete(ctx, p.key())
}

// Collect deletes the files of imports and replacements that were killed over a day before now.
func Collect(ctx context.Context, files store.Store, now time.Time) error {
	for info, err := range files.List(ctx, pendingFolder) {
		if err != nil {
			return err
		}
		if now.Sub(info.Written) < Patience {
			continue
		}
		if err := collect(ctx, files, info.Key); err != nil && !errors.Is(err, fs.ErrNotExist) { // to another collector
			return fmt.Errorf("%s: %w", info.Key, err)
		}
	}
	return nil
}

// Unfinished is an import or a replacement that may have files in the store, and no entry.
type Unfinished struct {
	ID    string
	Hours []adlog.Hour
}

// ListUnfinished returns those that are under way or were killed.
func ListUnfinished(ctx context.Context, files store.Store) (all []Unfinished, _ error) {
	for info, err := range files.List(ctx, pendingFolder) {
		var text []byte
		if err == nil {
			text, err = store.Get(ctx, files, info.Key)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if p := (pending{}); json.Unmarshal(text, &p) == nil { // else it has come to no file yet
			all = append(all, Unfinished{p.ID, p.Hours})
		}
	}
	return all, nil
}

// Wrote reports whether a file is one of its own.
func (u Unfinished) Wrote(key string) bool { return strings.Contains(key, "-"+u.ID+"-") }

// Abandon deletes its files and keeps it from ever having an entry, unless it has one by now.
func (u Unfinished) Abandon(ctx context.Context, files store.Store) error {
	if err := collect(ctx, files, pending{ID: u.ID}.key()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func collect(ctx context.Context, files store.Store, key string) error {
	text, err := store.Get(ctx, files, key)
	if err != nil {
		return err
	}
	var p pending
	if err := frame.DecodeJSON(text, version, &p); errors.Is(err, frame.ErrNewer) {
		return err
	} else if err != nil || key != p.key() { // killed while writing this, so before any segment
		return files.Delete(ctx, key)
	}
	entry := newEntry(Source{Kind: Withdrawal})
	entry.Abandons = p.ID
	switch err := recordUnless(ctx, files, &entry, p.After, p.outcome); {
	case errors.Is(err, errRecorded):
		return files.Delete(ctx, key)
	case err != nil && !errors.Is(err, errAbandoned):
		return err
	}
	return p.discard(ctx, files)
}
