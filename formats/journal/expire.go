package journal

import (
	"context"
	"errors"
	"slices"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/internal/store"
)

// ErrOvertaken refuses an entry because the logs that it is about have changed since its writer looked.
var ErrOvertaken = errors.New("the hour's logs changed meanwhile")

// Hours is the hours from one up to another, which is not among them.
type Hours struct {
	From   adlog.Hour `json:"from"`
	Before adlog.Hour `json:"before"`
}

func (h Hours) holdAny(hours ...adlog.Hour) bool {
	return slices.ContainsFunc(hours, func(hour adlog.Hour) bool { return h.From <= hour && hour < h.Before })
}

// Expire gives up the logs of some hours, which start where the frozen ones end, and so
// freezes them too: what arrives for them later is set aside. The caller has seen the journal up
// to an entry, and gets [ErrOvertaken] if a later one adds, withdraws or expires logs of those hours.
func Expire(ctx context.Context, files store.Store, hours Hours, seen int64) error {
	entry := newEntry(Source{Kind: Expiry})
	entry.Expires = hours
	return recordUnless(ctx, files, &entry, seen, entry.overtakenBy)
}

// overtakenBy returns [ErrOvertaken] if an entry cannot follow another that its writer has not seen.
func (a Arrival) overtakenBy(other Arrival) error {
	var overtaken bool
	switch a.Source.Kind { //nolint:exhaustive // the others can follow anything
	case Expiry:
		overtaken = other.Source.Kind == Expiry || a.Expires.holdAny(other.Hours()...)
	case Replacement:
		hour := a.Moves[0].Hour
		overtaken = other.Expires.holdAny(hour) || len(other.Moves) > 0 && other.Moves[0].Hour == hour
	}
	if overtaken {
		return ErrOvertaken
	}
	return nil
}
