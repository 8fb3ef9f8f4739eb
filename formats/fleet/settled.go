package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

// CountsTopic is where the tally of each file of a server's log is posted,
// under the file's name, for as long as the file has not been shipped.
const CountsTopic = "counts"

// TallyKey is where the tally of a file of a server's log lies from when it is
// shipped until it is settled.
func TallyKey(file string) string { return "fleet/tallies/" + file + ".tally" }

// PutTally stores the tally of a file that is about to be shipped, perhaps not for the first time.
func PutTally(ctx context.Context, files store.Store, file string, t Tally) error {
	if err := store.Put(ctx, files, TallyKey(file), t.Encode()); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

const settledVersion = 1

const settlements store.Series = "fleet/settled"

// Settled is the warehouse's deduplicated counts of all time, and says exactly
// which logs they are of. Number 0 has none.
type Settled struct {
	Number  int64 `json:"-"`
	Version int   `json:"version"`
	// Manifest is that of the warehouse's hours which were added up. The next counts build on these by what differs from it.
	Manifest string `json:"manifest"`

	// Old has the hours before Cutoff, with each line's ads in minute 0. Recent
	// has the others, with each line's ads in the first minute of the seller's day.
	Old    Tally      `json:"old"`
	Recent Tally      `json:"recent"`
	Cutoff adlog.Hour `json:"cutoff"`

	// After is an arrival up to which the journal has nothing to add.
	After int64 `json:"after"`
	// Through has, for request hours, the last later arrival that is counted here.
	Through map[adlog.Hour]int64 `json:"through,omitempty"`
}

// Covers reports whether an arrival's records of a request hour are counted here.
func (s *Settled) Covers(arrival int64, hour adlog.Hour) bool {
	return arrival <= max(s.After, s.Through[hour])
}

// Tally returns all the counts.
func (s *Settled) Tally() (t Tally) {
	t.Add(s.Old)
	t.Add(s.Recent)
	return t
}

// Totals returns the counts of all time, by line item.
func (s *Settled) Totals() map[int64]Counts {
	totals := map[int64]Counts{}
	for cell, counts := range s.Tally().Ads {
		counts.Add(totals[cell.Line], 1)
		totals[cell.Line] = counts
	}
	return totals
}

// ReadTallies yields the stored tallies under some keys, in order.
func ReadTallies(ctx context.Context, files store.Store, keys []string) iter.Seq2[Tally, error] {
	return func(yield func(Tally, error) bool) {
		unread := keys
		for data, err := range store.GetEach(ctx, files, slices.Values(keys)) {
			var tally Tally
			if err == nil {
				tally, err = DecodeTally(data)
			}
			if err != nil {
				err = fmt.Errorf("%s: %w", unread[0], err)
			}
			if unread = unread[1:]; !yield(tally, err) {
				return
			}
		}
	}
}

// LatestSettled returns the warehouse's latest word.
func LatestSettled(ctx context.Context, files store.Store) (s Settled, err error) {
	var text []byte
	if s.Number, text, err = settlements.Last(ctx, files); err != nil || s.Number == 0 {
		return s, err
	}
	if err := frame.DecodeJSON(text, settledVersion, &s); err != nil {
		return s, fmt.Errorf("%s: %w", settlements.Key(s.Number), err)
	}
	return s, nil
}

// LatestSettledNumber is the Number of [LatestSettled], for the cost of a listing.
func LatestSettledNumber(ctx context.Context, files store.Store) (int64, error) {
	return settlements.LastNumber(ctx, files)
}

// CopySettled gives a store another's latest counts.
func CopySettled(ctx context.Context, from, to store.Store) error {
	_, err := settlements.CopyLast(ctx, from, to, nil)
	return err
}

// Publish stores s under its number, or fails with [fs.ErrExist] if that is
// taken. It deletes the earlier ones but the last.
func (s *Settled) Publish(ctx context.Context, files store.Store) error {
	s.Version = settledVersion
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := settlements.Add(ctx, files, s.Number, text); err != nil {
		return err
	}
	return settlements.Trim(ctx, files, s.Number-1)
}
