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

// Expire gives up the logs of some hours, all or none, and so freezes them: what
// arrives for them later is set aside. The caller has seen the journal up to an entry, and
// gets [ErrOvertaken] if a later one adds or withdraws logs of those hours.
func Expire(ctx context.Context, files store.Store, hours []adlog.Hour, seen int64) (Arrival, error) {
	entry := newEntry(Source{Kind: Expiry})
	entry.Expires = slices.Compact(slices.Sorted(slices.Values(hours)))
	err := recordUnless(ctx, files, &entry, seen, entry.overtakenBy)
	return entry, err
}

// overtakenBy returns [ErrOvertaken] if an entry cannot follow another that its writer has not seen.
func (a Arrival) overtakenBy(other Arrival) error {
	if len(a.Expires) > 0 && overlap(a.Expires, other.Hours()) {
		return ErrOvertaken
	}
	if len(a.Moves) > 0 && overlap(a.movedHours(), slices.Concat(other.movedHours(), other.Expires)) {
		return ErrOvertaken
	}
	return nil
}

// overlap reports whether any of some hours is among others that are in order.
func overlap(sorted, hours []adlog.Hour) bool {
	return slices.ContainsFunc(hours, func(hour adlog.Hour) bool {
		_, found := slices.BinarySearch(sorted, hour)
		return found
	})
}
