package dags

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/load"
	"example.com/sprocket/jobs/mapreduce"
	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
)

// An hour whose logs have expired is frozen. Its reduce hands on what the live generation
// has, so that days are still made from all their hours, with or without the run state.
// A day that has lost facts too is fixed: no rollup makes it and no load touches it.

// hoursCache spares each frozen hour from reading the manifest of all hours.
type hoursCache struct {
	mu      sync.Mutex
	key     string
	buckets map[adlog.Hour][]generation.Partition
}

func (e *env) loadedHours(ctx context.Context, live generation.Generation) (map[adlog.Hour][]generation.Partition, error) {
	e.hours.mu.Lock()
	defer e.hours.mu.Unlock()
	if key := live.Manifests[generation.Hours]; key != e.hours.key {
		manifest, err := generation.ReadManifest(ctx, e.files, key)
		if err != nil {
			return nil, err
		}
		e.hours.key, e.hours.buckets = key, map[adlog.Hour][]generation.Partition{}
		for _, partition := range manifest.Partitions {
			hour := adlog.HourOf(partition.Start)
			e.hours.buckets[hour] = append(e.hours.buckets[hour], partition)
		}
	}
	return e.hours.buckets, nil
}

var errFrozenAndLost = errors.New("the hour's logs have expired, and the warehouse has lost what was counted from them: " +
	"restore it from a backup, or backfill only later dates")

func (j reduceJob) planFrozen(ctx context.Context, step scheduler.Step) (parts []scheduler.Part, _ error) {
	live, err := j.watcher.Live(ctx, j.files)
	if err != nil || live.Kept.Fixes(generation.Span(step.Interval)) {
		return nil, err
	}
	hour := adlog.HourOf(step.Interval.Start)
	loaded, loadedErr := j.loadedHours(ctx, live)
	logged, loggedErr := j.arrivals.Logged(ctx, hour, hour)
	if err := errors.Join(loadedErr, loggedErr); err != nil {
		return nil, err
	}
	if logged[hour].Records > 0 && len(loaded[hour]) == 0 {
		return nil, errFrozenAndLost
	}
	for i, bucket := range loaded[hour] {
		parts = append(parts, partFor(bucketName(i), reduceInput{Frozen: &bucket}))
	}
	return parts, nil
}

// handOn returns what the reduce that made a partition did. The generation keeps its files.
func (j reduceJob) handOn(ctx context.Context, p *generation.Partition) (scheduler.Output, error) {
	index, err := p.Facts.ReadIndex(ctx, j.files)
	if err != nil {
		return scheduler.Output{}, fmt.Errorf("%w; the hour's logs have expired, so restore the file from a backup", err)
	}
	return reduceManifest{
		Attempt: p.Attempt, Corrections: p.Counted.Corrections, Through: p.Through,
		ReduceOutput: mapreduce.ReduceOutput{Files: p.Files, Facts: index, FactsFile: p.Facts, Fates: p.Fates, Tally: p.Tally, Digest: p.Digest},
	}.output(), nil
}

// spare takes out of an offer the spans that are to stay as they are.
func (o *offer) spare(stays func(generation.Span) bool) {
	spans := map[generation.Span]bool{} // the old map may be other offers' too
	for span := range o.Spans {
		if !stays(span) {
			spans[span] = true
		}
	}
	o.Spans, o.Candidates = spans, slices.DeleteFunc(o.Candidates, func(c load.Candidate) bool { return stays(c.Span) })
}

// spareExpired leaves frozen hours and fixed days out of a run's offers, which may
// be older than their expiry.
func (j loadJob) spareExpired(ctx context.Context, offers map[generation.Shard]*offer, kept generation.Horizons) error {
	frozen, err := j.arrivals.Frozen(ctx)
	for name, offer := range offers {
		if name == generation.Hours {
			offer.spare(func(hour generation.Span) bool { return adlog.HourOf(hour.Start) < frozen })
		} else if name != generation.Names {
			offer.spare(kept.Fixes)
		}
	}
	return err
}

// stranded says why a shard cannot be loaded, if one of its networks has left the zone or
// the shard of its fixed days. The catalog and 'shards move' refuse that, unless they race with an expiry.
func (n *networks) stranded(name generation.Shard, shard load.Shard) string {
	for _, partition := range shard.Partitions {
		if !shard.Kept.Fixes(partition.Span) || !n.outdated(partition) {
			continue
		}
		settings := n.settingsOf(partition.Networks)
		for _, s := range settings {
			if generation.NetworkShard(s.Shard) != name {
				return fmt.Sprintf("network %d has days whose facts have expired, so it cannot leave %s: move it back", s.Network, name)
			}
		}
		for _, zone := range zonesOf(settings) {
			if start, end := rollup.Day(partition.Date, zone); !start.Equal(partition.Start) || !end.Equal(partition.End) {
				return fmt.Sprintf("the facts of %s have expired, so that day cannot be cut again in %s: change the zone back", partition.Date, zone)
			}
		}
	}
	return ""
}

// frozenAmong returns the first date whose logs are kept, and whether any of some hours, in order, is before it.
func (e *env) frozenAmong(ctx context.Context, hours []scheduler.Interval) (kept table.Date, found bool, _ error) {
	frozen, err := e.arrivals.Frozen(ctx)
	return table.DateOfHour(frozen), len(hours) > 0 && adlog.HourOf(hours[0].Start) < frozen, err
}
