// Package settle gives ad servers the warehouse's counts toward goals, in place
// of their own, which have duplicates and lack imported history.
package settle

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
)

const (
	// recentHours cover today and yesterday on any clock.
	recentHours = 50
	// keepOrphans is how long the last post of a server that is gone for good, with its disk, still counts.
	keepOrphans = 90 * 24 * time.Hour
)

// Job settles one store's counts.
type Job struct {
	Files store.Store
	// Zones are the sellers', by network.
	Zones map[int64]*time.Location
	// Frozen is the first hour whose logs are kept. No load will count more of those before it.
	Frozen adlog.Hour
}

// Run publishes the counts of the live generation, unless that has been done.
// Any number may run at once: each reads the last counts, then the generation,
// and creates the next counts, which only one can.
func (j Job) Run(ctx context.Context, now time.Time) error {
	for {
		if err := j.try(ctx, now); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

func (j Job) try(ctx context.Context, now time.Time) error {
	last, err := fleet.LatestSettled(ctx, j.Files)
	if err != nil {
		return err
	}
	live, err := generation.Live(ctx, j.Files)
	if err != nil || live.Manifests[generation.Hours] == last.Manifest {
		return err
	}
	next := fleet.Settled{Number: last.Number + 1, Manifest: live.Manifests[generation.Hours], Cutoff: max(last.Cutoff, adlog.HourOf(now)-recentHours)}
	if err := j.addUp(ctx, last, &next, now); err != nil {
		// What the last counts were made from may have been collected.
		if err := j.addUp(ctx, fleet.Settled{}, &next, now); err != nil {
			return err
		}
	}
	hours, err := generation.ReadPages(ctx, j.Files, next.Manifest, func(p generation.Page) bool { return p.Through > last.After })
	if err != nil {
		return err
	}
	passed, err := j.advance(ctx, &last, &next, hours.Partitions, now)
	if err != nil {
		return err
	}
	// Posts go first: once the journal is passed, nothing else says that their files are counted.
	board := fleet.NewBoard(j.Files, fleet.CountsTopic)
	if err := errors.Join(board.Withdraw(ctx, passed...), board.Collect(ctx, time.Now().Add(-keepOrphans))); err != nil {
		return err
	}
	if err := next.Publish(ctx, j.Files); err != nil {
		return err
	}
	var deletions errgroup.Group
	deletions.SetLimit(16)
	for _, name := range passed {
		deletions.Go(func() error { return j.Files.Delete(ctx, fleet.TallyKey(string(name))) })
	}
	return deletions.Wait()
}

// addUp builds on the old counts of an earlier settlement, which it uses up. It reads the
// tallies of the hours that were recent then, and those of older hours that have changed since.
func (j Job) addUp(ctx context.Context, last fleet.Settled, next *fleet.Settled, now time.Time) error {
	dropped, added, err := generation.Diff(ctx, j.Files, last.Manifest, next.Manifest)
	if err != nil {
		return err
	}
	cutoff := last.Cutoff.Start().Time()
	hours, err := generation.ReadPages(ctx, j.Files, next.Manifest, func(p generation.Page) bool { return p.End.After(cutoff) })
	if err != nil {
		return err
	}
	old := func(p generation.Partition) bool { return p.Start.Before(cutoff) }
	recent := func(p generation.Partition) bool { return !old(p) }
	next.Old, next.Recent = last.Old, fleet.Tally{}
	if err := j.add(ctx, next, slices.DeleteFunc(dropped, recent), -1); err != nil {
		return err
	}
	if err := j.add(ctx, next, slices.Concat(slices.DeleteFunc(added, recent), slices.DeleteFunc(hours.Partitions, old)), 1); err != nil {
		return err
	}
	maps.DeleteFunc(next.Old.Ads, func(_ fleet.Cell, counts fleet.Counts) bool { return counts == fleet.Counts{} })
	maps.DeleteFunc(next.Old.Requests, func(p fleet.Period, requests float64) bool {
		return requests <= 0 || p.Hour < adlog.HourOf(now)-fleet.TrafficHours
	})
	return nil
}

// add adds the tallies of some partitions so many times. Their counts are whole, so taking them away is exact.
func (j Job) add(ctx context.Context, to *fleet.Settled, partitions []generation.Partition, times float64) error {
	keys := make([]string, len(partitions))
	for i, partition := range partitions {
		keys[i] = partition.Tally
	}
	days := map[zonedMinute]fleet.Minute{}
	for hour, err := range fleet.ReadTallies(ctx, j.Files, keys) {
		if err != nil {
			return err
		}
		for cell, once := range hour.Ads {
			var counts fleet.Counts
			if counts.Add(once, times); cell.Minute.Hour() < to.Cutoff {
				to.Old.AddAds(fleet.Cell{Line: cell.Line, Seller: cell.Seller}, counts)
			} else {
				to.Recent.AddAds(j.ofWholeDay(cell, days), counts)
			}
		}
		for period, requests := range hour.Requests {
			if period.Hour < to.Cutoff {
				to.Old.AddRequests(period, requests*times)
			} else {
				to.Recent.AddRequests(period, requests*times)
			}
		}
	}
	return nil
}

type zonedMinute struct {
	zone   *time.Location
	minute fleet.Minute
}

// ofWholeDay moves a cell to the first quarter of an hour of its seller's day.
// It reads the clock, as some days have no midnight, and remembers its answers.
func (j Job) ofWholeDay(cell fleet.Cell, known map[zonedMinute]fleet.Minute) fleet.Cell {
	question := zonedMinute{cmp.Or(j.Zones[cell.Seller], time.UTC), cell.Minute}
	first, found := known[question]
	if !found {
		const quarter = 15
		day := func(m fleet.Minute) int { return m.Time().In(question.zone).Day() }
		for first = cell.Minute; day(first-quarter) == day(cell.Minute); {
			first -= quarter
		}
		known[question] = first
	}
	cell.Minute = first
	return cell
}

// advance says which arrivals are counted, and returns the files of those that servers need read no more.
func (j Job) advance(ctx context.Context, last, next *fleet.Settled, partitions []generation.Partition, now time.Time) (passed []fleet.ID, _ error) {
	next.After, next.Through = last.After, map[adlog.Hour]int64{}
	for _, partition := range partitions {
		next.Through[adlog.HourOf(partition.Start)] = partition.Through
	}
	for arrival, err := range journal.Entries(ctx, j.Files, last.After) {
		if err != nil {
			return nil, err
		}
		if len(arrival.Source.Files) > 0 && slices.ContainsFunc(arrival.Segments, func(s journal.Segment) bool {
			// Servers also need to know which ads may yet play.
			inPlay := now.Sub(arrival.Time) < decision.PlayWindow && now.Sub((s.Hour+1).Start().Time()) < decision.PlayWindow
			return inPlay || s.Hour >= j.Frozen && !next.Covers(arrival.Number, s.Hour)
		}) {
			break
		}
		next.After = arrival.Number
		for _, name := range arrival.Source.Files {
			passed = append(passed, fleet.ID(name))
		}
	}
	maps.DeleteFunc(next.Through, func(_ adlog.Hour, arrival int64) bool { return arrival <= next.After })
	return passed, nil
}
