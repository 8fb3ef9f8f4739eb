// Package erasure is the stored state of the erasures that are still open.
//
// It knows a viewer by a tag, which is a hash of the hash. When the last erasure
// of a viewer closes, nothing ties the stand-in to anyone.
package erasure

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/viewer"
	"example.com/sprocket/internal/store"
)

const (
	version = 1

	states store.Series = store.Private + "/erasing"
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

// Erasure is an open erasure.
type Erasure struct {
	Entry
	StandIns map[uint64]uint64 `json:"stand_ins"` // by tag
}

// State is the open erasures, and how far sweeps have come.
type State struct {
	Number  int64      `json:"-"` // of its file, or 0 if there has been none
	Version int        `json:"version"`
	Key     viewer.Key `json:"key,omitzero"` // of the tags
	Open    []Erasure  `json:"open,omitempty"`

	// Logs hold no hash but in Hours, and in those of the journal's entries after Seen.
	Seen  int64        `json:"seen,omitzero"`
	Hours []adlog.Hour `json:"hours,omitempty"`
	// No other file does that was written before Swept.
	Swept time.Time `json:"swept,omitzero"`
}

// Read returns the present state.
func Read(ctx context.Context, files store.Store) (*State, error) {
	number, text, err := states.Last(ctx, files)
	s := &State{Number: number}
	if err != nil || number == 0 {
		return s, err
	}
	if err := frame.DecodeJSON(text, version, s); err != nil {
		return nil, fmt.Errorf("%s: %w", states.Key(number), err)
	}
	return s, nil
}

// Save stores the state in the place of the one that was read. Only one process may do so at a time.
func (s *State) Save(ctx context.Context, files store.Store) error {
	s.Number, s.Version = s.Number+1, version
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := store.Put(ctx, files, states.Key(s.Number), text); err != nil {
		return err
	}
	return s.ForgetOlder(ctx, files)
}

// ForgetOlder deletes the states before this one, and any that was half written.
func (s *State) ForgetOlder(ctx context.Context, files store.Store) error {
	for info, err := range files.List(ctx, string(states)) {
		if err == nil && (info.Key < states.Key(s.Number) || store.IsPartial(info.Key)) {
			err = files.Delete(ctx, info.Key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Tag returns what the state knows a viewer's hash by.
func (s *State) Tag(hash uint64) uint64 {
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], hash)
	return s.Key.HashBytes(bytes[:])
}

// StandIns returns those of all the open erasures, by tag.
func (s *State) StandIns() map[uint64]uint64 {
	all := map[uint64]uint64{}
	for _, e := range s.Open {
		maps.Copy(all, e.StandIns)
	}
	return all
}
