package erase

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/viewer"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/register"
)

const (
	version = 1

	states store.Series = store.Private + "/erasing"
	audits store.Series = "privacy/erasures"
)

// Entry is what is kept of an erasure for good. It says nothing of who was erased.
type Entry struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Author  string    `json:"author"`
	Reason  string    `json:"reason,omitempty"`
	Viewers int       `json:"viewers"`
	Closes  time.Time `json:"closes"`
}

// state is the open erasures, and how far sweeps have come. It knows a viewer by a tag, which is a
// hash of the hash. When the last erasure of a viewer closes, nothing ties the stand-in to anyone.
type state struct {
	number  int64
	Version int        `json:"version"`
	Key     viewer.Key `json:"key,omitzero"` // of the tags
	Open    []erasure  `json:"open,omitempty"`

	// Logs hold no hash but in Hours, and in those of the journal's entries after Seen.
	Seen  int64        `json:"seen,omitzero"`
	Hours []adlog.Hour `json:"hours,omitempty"`
	// No other file does that was written before Swept.
	Swept time.Time `json:"swept,omitzero"`
}

type erasure struct {
	Entry
	StandIns map[uint64]uint64 `json:"stand_ins"` // by tag
}

func readState(ctx context.Context, files store.Store) (*state, error) {
	number, text, err := states.Last(ctx, files)
	s := &state{number: number}
	if err != nil || number == 0 {
		return s, err
	}
	if err = json.Unmarshal(text, s); s.Version > version {
		err = frame.ErrNewer
	}
	if err != nil {
		return s, register.Lost(states.Key(number), err)
	}
	return s, nil
}

func (s *state) save(ctx context.Context, files store.Store) error {
	s.number, s.Version = s.number+1, version
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := store.Put(ctx, files, states.Key(s.number), text); err != nil {
		return err
	}
	return s.forgetOlder(ctx, files)
}

// forgetOlder deletes the states before this one, and any that was half written.
func (s *state) forgetOlder(ctx context.Context, files store.Store) error {
	for info, err := range files.List(ctx, string(states)) {
		if err == nil && (info.Key < states.Key(s.number) || store.IsPartial(info.Key)) {
			err = files.Delete(ctx, info.Key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *state) tag(hash uint64) uint64 {
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], hash)
	return s.Key.HashBytes(bytes[:])
}

func (s *state) standIns() map[uint64]uint64 {
	all := map[uint64]uint64{}
	for _, e := range s.Open {
		maps.Copy(all, e.StandIns)
	}
	return all
}

// open adds an erasure. A viewer who is in another already keeps the stand-in.
func (s *state) open(entry Entry, found *findings) {
	if len(s.Open) == 0 {
		s.Seen = found.seen
		_, _ = rand.Read(s.Key[:]) // which never fails
	}
	known, e := s.standIns(), erasure{entry, map[uint64]uint64{}}
	for hash, rival := range found.rivals {
		standIn, ok := known[s.tag(hash)]
		if !ok {
			standIn = standInFor(hash, rival)
		}
		e.StandIns[s.tag(hash)] = standIn
	}
	s.Open, s.Hours, s.Swept = append(s.Open, e), sortedHours(s.Hours, found.hours), time.Time{}
}

func (s *state) close(now time.Time) {
	if s.Open = slices.DeleteFunc(s.Open, func(e erasure) bool { return !now.Before(e.Closes) }); len(s.Open) == 0 {
		*s = state{number: s.number}
	}
}

// audit records the open erasures that have no entry yet.
func (s *state) audit(ctx context.Context, files store.Store) error {
	book := register.New[Entry](files, audits)
	for _, e := range s.Open {
		entries, err := book.Read(ctx)
		if err == nil && !slices.ContainsFunc(entries, e.is) {
			err = book.Append(ctx, len(entries), e.Entry)
		}
		if err != nil {
			return fmt.Errorf("record the erasure: %w", err)
		}
	}
	return nil
}

func (e Entry) is(other Entry) bool { return e.ID == other.ID }

// Status is how far an erasure has come.
type Status string

// The statuses.
const (
	Unfinished Status = "unfinished"
	Open       Status = "open" // done, but for what may still arrive
	Closed     Status = "closed"
)

// Standing is an erasure and its status.
type Standing struct {
	Entry
	Status Status
}

// List returns all erasures, oldest first.
func List(ctx context.Context, files store.Store) (all []Standing, _ error) {
	s, err := readState(ctx, files)
	if err != nil {
		return nil, err
	}
	entries, err := register.New[Entry](files, audits).Read(ctx)
	for _, entry := range entries {
		status := Closed
		if slices.ContainsFunc(s.Open, func(e erasure) bool { return e.is(entry) }) {
			status = Open
		}
		all = append(all, Standing{entry, status})
	}
	for _, e := range s.Open {
		if !slices.ContainsFunc(entries, e.is) {
			all = append(all, Standing{e.Entry, Unfinished})
		}
	}
	return all, err
}
