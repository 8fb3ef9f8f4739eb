package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/internal/store"
)

// Withdrawn is an arrival that counts no more, with the hours that lose logs by it.
type Withdrawn struct {
	Number int64        `json:"number"`
	Hours  []adlog.Hour `json:"hours"`
}

// Hours returns, in order, the request hours whose logs the entry changes.
func (a Arrival) Hours() (hours []adlog.Hour) {
	for _, segment := range a.Segments {
		hours = append(hours, segment.Hour)
	}
	for _, withdrawn := range a.Withdraws {
		hours = append(hours, withdrawn.Hours...)
	}
	slices.Sort(hours)
	return slices.Compact(hours)
}

// Withdraw takes back some imports in one entry, or none of them. What servers
// logged is the only record of what they served, so it cannot be withdrawn. Nor can
// what a frozen hour has counted. The caller knows that no entry up to seen stands in the way.
func Withdraw(ctx context.Context, files store.Store, numbers []int64, reason string, seen int64) (Arrival, error) {
	numbers = slices.Compact(slices.Sorted(slices.Values(numbers)))
	if len(numbers) == 0 {
		return Arrival{}, errors.New("name an import to withdraw")
	}
	entry := newEntry(Source{Kind: Withdrawal})
	entry.Reason = reason
	for _, number := range numbers {
		arrival, err := Entry(ctx, files, number)
		switch {
		case errors.Is(err, fs.ErrNotExist) || err == nil && len(arrival.Segments) == 0:
			return Arrival{}, fmt.Errorf("there is no import %d", number)
		case err != nil:
			return Arrival{}, err
		case arrival.Source.Kind != Import:
			return Arrival{}, fmt.Errorf("%d is not an import but the log of the server %s, which cannot be withdrawn", number, arrival.Source.Name)
		}
		entry.Withdraws = append(entry.Withdraws, Withdrawn{Number: number, Hours: arrival.Hours()})
	}
	err := recordUnless(ctx, files, &entry, max(seen, numbers[0]), func(later Arrival) error {
		for _, withdrawn := range later.Withdraws {
			if slices.Contains(numbers, withdrawn.Number) {
				return fmt.Errorf("import %d has been withdrawn already", withdrawn.Number)
			}
		}
		for _, withdrawn := range entry.Withdraws {
			if withdrawn.Number < later.Number && later.Expires.holdAny(withdrawn.Hours...) {
				return fmt.Errorf("logs of import %d have expired, so its hours are frozen", withdrawn.Number)
			}
		}
		return nil
	})
	return entry, err
}

// Discard gives up the segments of imports that have been withdrawn.
func Discard(ctx context.Context, files store.Store, imports []Withdrawn) error {
	entry := newEntry(Source{Kind: Disposal})
	entry.Discards = imports
	return record(ctx, files, &entry)
}
