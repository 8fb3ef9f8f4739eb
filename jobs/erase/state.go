package erase

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/formats/erasure"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/register"
)

const audits store.Series = "privacy/erasures"

// open adds an erasure. A viewer who is in another already keeps the stand-in.
func open(s *erasure.State, entry erasure.Entry, found *findings) {
	if len(s.Open) == 0 {
		s.Seen = found.seen
		_, _ = rand.Read(s.Key[:]) // which never fails
	}
	known, e := s.StandIns(), erasure.Erasure{Entry: entry, StandIns: map[uint64]uint64{}}
	for hash, rival := range found.rivals {
		standIn, ok := known[s.Tag(hash)]
		if !ok {
			standIn = standInFor(hash, rival)
		}
		e.StandIns[s.Tag(hash)] = standIn
	}
	s.Open, s.Hours, s.Swept = append(s.Open, e), sortedHours(s.Hours, found.hours), time.Time{}
}

// closeDue drops the erasures whose time is up and, with the last, the key of the tags.
func closeDue(s *erasure.State, now time.Time) {
	if s.Open = slices.DeleteFunc(s.Open, func(e erasure.Erasure) bool { return !now.Before(e.Closes) }); len(s.Open) == 0 {
		*s = erasure.State{Number: s.Number}
	}
}

// audit records the open erasures that have no entry yet.
func audit(ctx context.Context, files store.Store, s *erasure.State) error {
	book := register.New[erasure.Entry](files, audits)
	entries, err := book.Read(ctx)
	for _, e := range s.Open {
		if err == nil && !audited(entries, e) {
			err, entries = book.Append(ctx, len(entries), e.Entry), append(slices.Clip(entries), e.Entry)
		}
	}
	if err != nil {
		return fmt.Errorf("record the erasure: %w", err)
	}
	return nil
}

func audited(entries []erasure.Entry, e erasure.Erasure) bool {
	return slices.ContainsFunc(entries, func(entry erasure.Entry) bool { return entry.ID == e.ID })
}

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
	erasure.Entry
	Status Status
}

// List returns all erasures, oldest first.
func List(ctx context.Context, files store.Store) (all []Standing, _ error) {
	s, err := erasure.Read(ctx, files)
	if err != nil {
		return nil, err
	}
	entries, err := register.New[erasure.Entry](files, audits).Read(ctx)
	for _, entry := range entries {
		status := Closed
		if slices.ContainsFunc(s.Open, func(e erasure.Erasure) bool { return e.ID == entry.ID }) {
			status = Open
		}
		all = append(all, Standing{entry, status})
	}
	for _, e := range s.Open {
		if !audited(entries, e) {
			all = append(all, Standing{e.Entry, Unfinished})
		}
	}
	return all, err
}
