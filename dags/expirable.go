package dags

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/datacenter"
	"example.com/sprocket/formats/facts"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/load"
	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
)

// What may expire is judged from the journal and the live generation alone, so a lost run state misleads nothing.

// limit is the date before which something may expire, and why that is no later.
type limit struct {
	before table.Date
	why    string
}

func (l *limit) lower(to table.Date, why string) {
	if to < l.before {
		l.before, l.why = to, why
	}
}

func (l *limit) awaitBackfill(from table.Date, what string) {
	l.lower(from, fmt.Sprintf("%s: run 'sprocket backfill --from %s'", what, from))
}

// obstacle says why nothing may expire now, if that is so.
func (e *env) obstacle(ctx context.Context, live generation.Generation) (string, error) {
	if held := slices.Sorted(maps.Keys(live.Holds)); len(held) > 0 {
		return fmt.Sprintf("shard %d is held, or has yet to catch up", held[0].Number()), nil
	}
	if pinned, err := store.Pinned(ctx, e.files); err != nil || pinned {
		return "a backup is running", err
	}
	if owed, err := (rollupJob{e}).Owed(ctx); err != nil || len(owed) > 0 {
		return "a network's history has yet to be restated: run a backfill", err
	}
	return "", nil
}

// worthFreezing returns how far to freeze, so that the logs before a date expire. That is for
// good, so it goes no further past the last of them than is needed for all that they made to expire.
// The dates after that stay open, to the import of history or once a wrong clock is put right.
func (e *env) worthFreezing(ctx context.Context, wanted table.Date) (table.Date, error) {
	last, err := e.arrivals.LastBefore(ctx, wanted.FirstHour())
	if err != nil || last == 0 {
		return 0, err
	}
	lastLocal := table.DateOfHour(last) + 1
	return min(wanted, lastLocal+1+table.Date(config.FactsMargin)), nil
}

// expirableLogs stops short of the first hour that may still get logs, or whose logs hold what the warehouse lacks.
func (e *env) expirableLogs(ctx context.Context, x Expiry, wanted table.Date, now time.Time) (limit, error) {
	l := limit{before: wanted}
	heard, heardErr := datacenter.NewBoard(e.files).HeardUntil(ctx, now)
	holding, holdingErr := fleet.NewAccounts(e.files).Holding(ctx, wanted.Midnight().Add(e.config.Warehouse.ExpireAfter))
	if err := errors.Join(heardErr, holdingErr); err != nil {
		return l, err
	}
	awaitLogsFrom := func(from time.Time, why string) {
		l.lower(table.DateOf(from.Add(-e.config.Warehouse.ExpireAfter).UTC()), why)
	}
	awaitLogsFrom(heard, "a datacenter is out of touch, and may have more logs")
	for _, account := range holding {
		awaitLogsFrom(account.Until, fmt.Sprintf("ad server %s may hold more logs: "+
			"let it ship, start it again or, if its disk is lost, run 'sprocket rollout forget %[1]s'", account.Server.Server()))
	}
	logged, loggedErr := e.arrivals.Logged(ctx, x.From.Logs.FirstHour(), wanted.FirstHour()-1)
	loaded, loadedErr := e.loadedHours(ctx, x.live)
	if err := errors.Join(loggedErr, loadedErr); err != nil {
		return l, err
	}

	digestOf := x.corrections.InForce().Digests()
	for _, hour := range slices.Sorted(maps.Keys(logged)) {
		date := table.DateOfHour(hour)
		if date >= l.before {
			break
		}
		var fates table.Fates
		for _, bucket := range loaded[hour] {
			fates.Add(bucket.Fates)
		}
		// No run will count what is damaged.
		if fates.Records != logged[hour].Records && fates.DamagedBytes == 0 ||
			slices.ContainsFunc(loaded[hour], func(p generation.Partition) bool { return p.Through != logged[hour].Through }) {
			l.awaitBackfill(date, "logs have yet to be counted")
		}
		for _, bucket := range loaded[hour] {
			if bucket.Counted.Corrections != digestOf(hour) {
				l.awaitBackfill(date, "a correction has yet to be applied")
			}
			for _, key := range bucket.Keys() {
				if exists, err := store.Exists(ctx, e.files, key); err != nil {
					return l, err
				} else if !exists {
					l.awaitBackfill(date, key+" is missing")
				}
			}
		}
	}
	var err error
	l.before, err = e.worthFreezing(ctx, l.before)
	return l, err
}

// expirableFacts stops short of the first day that is not made from all of its facts.
func (e *env) expirableFacts(ctx context.Context, x Expiry, wanted table.Date) (limit, error) {
	l := limit{before: wanted}
	doubtful, _, doubtErr := e.doubtfulDays(ctx, wanted)
	loaded, loadedErr := e.loadedHours(ctx, x.live)
	shards, shardsErr := load.LiveShards(ctx, e.files)
	if err := errors.Join(doubtErr, loadedErr, shardsErr); err != nil {
		return l, err
	}
	published := days{}
	for name, shard := range shards {
		if !name.HoldsNetworks() {
			continue
		}
		manifest, err := shard.Open(ctx, e.files, func(p generation.Page) bool {
			return p.Overlaps(generation.Span{Start: x.From.Facts.Midnight(), End: wanted.Midnight()})
		})
		if err != nil {
			return l, err
		}
		for _, partition := range manifest.Partitions {
			published[scheduler.Interval(partition.Span)] = true
		}
	}
	for _, day := range slices.SortedFunc(maps.Keys(doubtful), func(a, b scheduler.Interval) int { return a.Start.Compare(b.Start) }) {
		date := table.DateOf(day.Start)
		if date >= l.before {
			break
		}
		// A doubt is idle if nobody has traded on the day, as in the zone of a new network.
		var hours []facts.Index
		for hour := adlog.HourOf(day.Start); hour.Start().Time().Before(day.End) && !published[day]; hour++ {
			for _, bucket := range loaded[hour] {
				index, err := bucket.Facts.ReadIndex(ctx, e.files)
				if err != nil {
					return l, err
				}
				hours = append(hours, index)
			}
		}
		rollups, err := rollup.Plan(day.Start, day.End, hours, x.networks.settings)
		if err != nil {
			return l, err
		}
		if published[day] || len(rollups) > 0 {
			l.awaitBackfill(date, "a day has yet to be rolled up")
		}
	}
	return l, nil
}
