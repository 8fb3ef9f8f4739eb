package dags

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/load"
	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
)

type rollupJob struct{ *env }

// rollupManifest is a shard's partition of one day.
type rollupManifest struct {
	Shard generation.Shard `json:"shard"`
	load.Candidate
	// Held is all that the [heldPart] has.
	Held []generation.Shard `json:"held,omitempty"`
}

// heldPart stands for the parts of shards that were held when a day was planned,
// so that nobody takes the day for whole, or those shards for empty on it.
const heldPart = "held"

// days is a set of local days. Zones whose days coincide share a step.
type days map[scheduler.Interval]bool

func (d days) add(date table.Date, zone *time.Location, window scheduler.Interval) {
	start, end := rollup.Day(date, zone)
	if day := (scheduler.Interval{Start: start, End: end}); start.Before(end) && day.Overlaps(window) {
		d[day] = true
	}
}

func (d days) addOverlapping(window scheduler.Interval, zone *time.Location) {
	for date := table.DateOf(window.Start.Add(-rollup.MaxOffset)); date <= table.DateOf(window.End.Add(rollup.MaxOffset)); date++ {
		d.add(date, zone, window)
	}
}

// Intervals returns the days, in every network's zone, that overlap a window.
func (j rollupJob) Intervals(ctx context.Context, window scheduler.Interval) ([]scheduler.Interval, error) {
	networks, err := j.currentNetworks(ctx)
	if err != nil {
		return nil, err
	}
	found := days{}
	for _, zone := range networks.zones {
		found.addOverlapping(window, zone)
	}
	return slices.Collect(maps.Keys(found)), nil
}

// Owed returns all of the loaded history of networks whose settings have
// changed. Half of it would not do: days cut in two zones overlap or leave gaps.
// It also returns the days that a shard which has been released lacks.
func (j rollupJob) Owed(ctx context.Context) ([]scheduler.Interval, error) {
	networks, err := j.currentNetworks(ctx)
	if err != nil {
		return nil, err
	}
	shards, err := networks.liveShards(ctx, j.files)
	if err != nil {
		return nil, err
	}
	owed := days{}
	for name, shard := range shards {
		maps.Copy(owed, networks.owed(name, shards))
		if shard.Released {
			uncounted, err := j.uncounted(ctx, networks, name, shards)
			if err != nil {
				return nil, err
			}
			maps.Copy(owed, uncounted)
		}
	}
	return slices.Collect(maps.Keys(owed)), nil
}

// owed returns the days of a shard that are outdated, were rolled back or were loaded
// without it, and the days that now cover their time.
func (n *networks) owed(name generation.Shard, live map[generation.Shard]load.Shard) days {
	owed, shard := days{}, live[name]
	if shard.Held {
		return owed
	}
	for _, partition := range shard.Partitions {
		if !shard.Kept.Fixes(partition.Span) && (shard.Undone.Overlaps(partition.Span) || n.outdated(partition)) {
			owed.addAnew(partition.Span, zonesOf(n.settingsOf(partition.Networks)))
		}
	}
	if shard.Released {
		zones := zonesOf(n.placedIn(name))
		for _, note := range live[generation.Days].Partitions {
			if slices.Contains(note.Without, name) || shard.Undone.Overlaps(note.Span) {
				owed.addAnew(note.Span, zones)
			}
		}
	}
	return owed.withoutFixed(shard.Kept)
}

// uncounted returns the loaded days whose logs or corrections have changed since, and the days that
// cover their time in a shard's zones. So a release brings what was mended during the hold.
func (e *env) uncounted(ctx context.Context, n *networks, name generation.Shard, live map[generation.Shard]load.Shard) (days, error) {
	hours, err := e.loggedHours(ctx, adlog.HourOf(scheduler.Always.End))
	if err != nil {
		return nil, err
	}
	found, noted, zones := days{}, notesOf(live[generation.Days].Manifest), zonesOf(n.placedIn(name))
	for _, day := range slices.Concat(live[name].Partitions, live[generation.Days].Partitions) {
		if counted, ok := noted[day.Span]; !ok || counted != countedIn(day.Span, hours) {
			found.addAnew(day.Span, zones)
		}
	}
	return found.withoutFixed(live[name].Kept), nil
}

// withoutFixed deletes the days that can no longer be made.
func (d days) withoutFixed(kept generation.Horizons) days {
	maps.DeleteFunc(d, func(day scheduler.Interval, _ bool) bool { return kept.Fixes(generation.Span(day)) })
	return d
}

// addAnew adds a day, and those that cover its time in some zones.
func (d days) addAnew(day generation.Span, zones []*time.Location) {
	d[scheduler.Interval(day)] = true
	for _, zone := range zones {
		d.addOverlapping(scheduler.Interval(day), zone)
	}
}

func (j rollupJob) Plan(ctx context.Context, step scheduler.Step, upstream scheduler.Upstream) (parts []scheduler.Part, err error) {
	hours, err := j.indexes.of(partsOf(upstream[reduceTask]))
	if err != nil || len(hours) == 0 {
		return nil, err
	}
	live, err := j.watcher.Live(ctx, j.files)
	if err != nil || live.Kept.Fixes(generation.Span(step.Interval)) {
		return nil, err
	}
	networks, err := j.currentNetworks(ctx)
	if err != nil {
		return nil, err
	}
	inputs, err := rollup.Plan(step.Interval.Start, step.Interval.End, hours, networks.settings)
	if err != nil {
		return nil, err
	}
	var held []generation.Shard
	for _, in := range inputs {
		if hold, found := live.Holds[generation.NetworkShard(in.Shard)]; found && !hold.Released {
			held = append(held, generation.NetworkShard(in.Shard))
			continue
		}
		parts = append(parts, scheduler.Part{
			Name:        fmt.Sprintf("%s/%s", generation.NetworkShard(in.Shard), in.Date), // loadJob reads the shard from it
			Input:       encode(in),
			Fingerprint: fingerprint(in.Content()),
			Cost:        in.Facts(),
		})
	}
	if len(held) > 0 {
		parts = append(parts, scheduler.Part{Name: heldPart, Input: encode(rollupManifest{Held: held}), Fingerprint: fingerprint(held)})
	}
	return parts, nil
}

func (j rollupJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	if attempt.Part.Name == heldPart {
		return scheduler.Output{Manifest: attempt.Part.Input, Digest: attempt.Part.Fingerprint}, nil
	}
	in, err := inputOf[rollup.Input](attempt)
	if err != nil {
		return scheduler.Output{}, err
	}
	limits := rollup.Limits{Memory: int64(j.config.Warehouse.TaskMemory), TempDir: j.config.Home.Temp()}
	files, err := rollup.Run(ctx, j.files, limits, attempt.ID, in)

	manifest := rollupManifest{Shard: generation.NetworkShard(in.Shard)}
	manifest.Span, manifest.Attempt, manifest.Files = generation.Span(attempt.Step.Interval), attempt.ID, files
	manifest.Date, manifest.Expected = in.Date, map[int64]table.Sums{}
	for _, day := range in.Networks {
		manifest.Networks, manifest.Settings = append(manifest.Networks, day.Network), manifest.Settings+settingsDigest(day.Settings)
		manifest.Expected[day.Network] = day.Sums
	}
	return scheduler.Output{Manifest: encode(manifest), Digest: attempt.Part.Fingerprint, Files: table.Keys(files)}, err
}
