package dags

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/catalog"
)

// The warehouse has three inputs that may change at any time: logs, which map
// reads, networks' settings, which rollup does, and corrections, which reduce does.

func (j mapJob) Refresh(ctx context.Context) error { return j.arrivals.Sync(ctx) }

func (j mapJob) Changes(ctx context.Context, since string) (changed []scheduler.Interval, _ string, _ error) {
	hours, position, err := j.arrivals.Since(ctx, since)
	for _, hour := range hours {
		changed = append(changed, intervalOf(hour))
	}
	return changed, position, err
}

// Refresh has nothing to do, as each plan looks at the catalog.
func (rollupJob) Refresh(context.Context) error { return nil }

// Changes names only the first day that is owed, which brings all the others.
func (j rollupJob) Changes(ctx context.Context, since string) ([]scheduler.Interval, string, error) {
	version, err := j.catalog.Version(ctx, catalog.Networks)
	if err != nil || version == since {
		return nil, since, err
	}
	owed, err := j.Owed(ctx)
	slices.SortFunc(owed, func(a, b scheduler.Interval) int { return a.Start.Compare(b.Start) })
	return owed[:min(1, len(owed))], version, err
}

// Refresh has nothing to do, as each plan looks at the book.
func (reduceJob) Refresh(context.Context) error { return nil }

// Changes returns the hours of the corrections after a position, which is how many there were.
func (j reduceJob) Changes(ctx context.Context, since string) ([]scheduler.Interval, string, error) {
	records, err := j.corrections.Records(ctx)
	seen, _ := strconv.Atoi(since) // 0 for the first position
	if err != nil || seen == len(records) {
		return nil, since, err
	}
	if seen > len(records) {
		return nil, since, fmt.Errorf("correction %d has been applied, but is now missing: restore the store's billing folder", seen)
	}
	hours, err := j.hoursTouchedBy(ctx, records[seen:]...)
	return hours, strconv.Itoa(len(records)), err
}
