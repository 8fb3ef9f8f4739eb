package dags

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/jobs/load"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
)

// countedOffer notes how many records each day of a run was made from. Readers
// compare that with the journal, to tell which days have logs yet to be counted.
// It also notes the shards that are held, which are owed the day on their release.
// Nothing is noted unless all the other offers are whole.
func (j loadJob) countedOffer(ctx context.Context, upstream scheduler.Upstream, others map[generation.Shard]*offer, live map[generation.Shard]load.Shard) (*offer, error) {
	o := &offer{Offer: load.Offer{Spans: spansOf(upstream[rollupTask])}}
	for _, other := range others {
		o.incomplete = o.incomplete || other.incomplete
	}
	held := slices.DeleteFunc(slices.Sorted(maps.Keys(live)), func(s generation.Shard) bool { return !live[s].Held })
	hours, err := j.countedByHour(ctx, others[generation.Hours].Candidates)
	for day := range o.Spans {
		if counted := countedIn(day, hours); counted.Records > 0 || len(held) > 0 {
			partition := generation.Partition{Span: day, Attempt: fingerprint(day, counted, fmt.Sprint(held)), Counted: counted, Without: held}
			o.Candidates = append(o.Candidates, load.Candidate{Partition: partition})
		}
	}
	// A part's input must not depend on the order of a map.
	slices.SortFunc(o.Candidates, func(a, b load.Candidate) int { return cmp.Or(a.Start.Compare(b.Start), a.End.Compare(b.End)) })
	return o, err
}

// countedIn sums the hours that a day touches.
func countedIn(day generation.Span, hours map[adlog.Hour]generation.Counted) (counted generation.Counted) {
	for hour := adlog.HourOf(day.Start); hour <= adlog.HourOf(day.End.Add(-time.Second)); hour++ {
		if hours[hour].Records > 0 {
			counted.Records += hours[hour].Records
			counted.Through = max(counted.Through, hours[hour].Through)
			counted.Corrections += hours[hour].Corrections
			counted.Until = (hour + 1).Start().Time()
		}
	}
	return counted
}

func (j loadJob) countedByHour(ctx context.Context, buckets []load.Candidate) (map[adlog.Hour]generation.Counted, error) {
	hours, damaged := map[adlog.Hour]generation.Counted{}, map[adlog.Hour]bool{}
	for _, bucket := range buckets {
		hour := adlog.HourOf(bucket.Start)
		hours[hour] = generation.Counted{Records: hours[hour].Records + bucket.Fates.Records, Through: bucket.Through, Corrections: bucket.Counted.Corrections}
		if bucket.Fates.DamagedBytes > 0 {
			damaged[hour] = true
		}
	}
	// No later run would count what is damaged, so it must not keep a day open.
	for hour := range damaged {
		logged, err := j.arrivals.Logged(ctx, hour, hour)
		if err != nil {
			return nil, err
		}
		hours[hour] = generation.Counted{Records: logged[hour].Records, Through: hours[hour].Through, Corrections: hours[hour].Corrections}
	}
	return hours, nil
}

// loggedHours returns what there is to count in each hour up to one, by the journal and the corrections.
func (e *env) loggedHours(ctx context.Context, last adlog.Hour) (map[adlog.Hour]generation.Counted, error) {
	if err := e.arrivals.Sync(ctx); err != nil {
		return nil, err
	}
	logged, err := e.arrivals.Logged(ctx, 0, last)
	if err != nil {
		return nil, err
	}
	records, err := e.corrections.Records(ctx)
	if err != nil {
		return nil, err
	}
	hours, digestOf := map[adlog.Hour]generation.Counted{}, records.InForce().Digests()
	for hour, logs := range logged {
		hours[hour] = generation.Counted{Records: logs.Records, Through: logs.Through, Corrections: digestOf(hour)}
	}
	return hours, nil
}

// notesOf returns what the shard of days says that each was made from.
func notesOf(days generation.Manifest) map[generation.Span]generation.Counted {
	noted := map[generation.Span]generation.Counted{}
	for _, partition := range days.Partitions {
		noted[partition.Span] = partition.Counted
	}
	return noted
}
