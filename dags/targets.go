package dags

import (
	"context"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
)

var loadStep = scheduler.Step{DAG: Warehouse, Task: loadTask, Interval: scheduler.Always}

// targets returns the steps that roll the days up and load them.
func (d days) targets() []scheduler.Step {
	targets := []scheduler.Step{loadStep}
	for day := range d {
		targets = append(targets, scheduler.Step{DAG: Warehouse, Task: rollupTask, Interval: day})
	}
	return targets
}

// ReportTargets returns the steps that bring some dates, inclusive, up to date
// with every log now stored: each network's days in its own zone, and the
// log-level tables' in UTC. Dates far from any data cost nothing.
func (p *Pipeline) ReportTargets(ctx context.Context, from, to table.Date) ([]scheduler.Step, error) {
	hours, err := p.hoursWithData(ctx, from.Midnight().Add(-rollup.MaxOffset), (to + 1).Midnight().Add(rollup.MaxOffset))
	if err != nil {
		return nil, err
	}
	networks, err := p.env.currentNetworks(ctx)
	if err != nil {
		return nil, err
	}
	kept, err := p.Horizons(ctx)
	if err != nil {
		return nil, err
	}

	targets := []scheduler.Step{loadStep}
	type localDate struct {
		date table.Date
		zone *time.Location
	}
	dates := map[localDate]bool{}
	for hour := range hours {
		if date := table.DateOf(hour.Start); max(from, kept.Logs) <= date && date <= to {
			targets = append(targets, scheduler.Step{DAG: Warehouse, Task: reduceTask, Interval: hour})
		}
		for _, zone := range networks.zones {
			dates[localDate{table.DateOf(hour.Start.In(zone)), zone}] = true
			dates[localDate{table.DateOf(hour.End.Add(-time.Second).In(zone)), zone}] = true
		}
	}
	wanted := days{}
	for local := range dates {
		if from <= local.date && local.date <= to {
			wanted.add(local.date, local.zone, scheduler.Always)
		}
	}
	for day := range wanted.withoutFixed(kept.Horizons) {
		targets = append(targets, scheduler.Step{DAG: Warehouse, Task: rollupTask, Interval: day})
	}
	return targets, nil
}

// Backfill runs a request for the [Pipeline.ReportTargets] of some dates. If that
// finishes, their hours are listed among the warehouse's runs.
func (p *Pipeline) Backfill(ctx context.Context, from, to table.Date, request scheduler.Request) (report scheduler.Report, err error) {
	started := time.Now()
	if request.Targets, err = p.ReportTargets(ctx, from, to); err != nil {
		return report, err
	}
	report, err = p.Run(ctx, request)
	if err != nil || report.Ran == 0 || len(report.Failures) > 0 || len(report.Held) > 0 {
		return report, err
	}
	return report, p.recordBackfill(ctx, from, to, started)
}

// recordBackfill gives a run to each hour with data that a successful backfill of some
// dates has finished: one that has ended, and is within those dates in every zone.
func (p *Pipeline) recordBackfill(ctx context.Context, from, to table.Date, started time.Time) error {
	networks, err := p.env.currentNetworks(ctx)
	if err != nil {
		return err
	}
	starts, ends := []time.Time{from.Midnight()}, []time.Time{(to + 1).Midnight(), started}
	for _, zone := range networks.zones {
		start, _ := rollup.Day(from, zone)
		_, end := rollup.Day(to, zone)
		starts, ends = append(starts, start), append(ends, end)
	}
	first, last := slices.MaxFunc(starts, time.Time.Compare), slices.MinFunc(ends, time.Time.Compare)
	hours, err := p.env.arrivals.Hours(ctx, adlog.HourOf(first.Add(time.Hour-time.Second)), adlog.HourOf(last)-1)
	if err != nil {
		return err
	}
	intervals := make([]scheduler.Interval, len(hours))
	for i, hour := range hours {
		intervals[i] = intervalOf(hour)
	}
	return p.RecordRuns(ctx, Warehouse, intervals, started)
}

// hoursWithData returns the hours in a time that have logs, or had when they were loaded.
func (p *Pipeline) hoursWithData(ctx context.Context, start, end time.Time) (map[scheduler.Interval]bool, error) {
	if err := p.env.arrivals.Sync(ctx); err != nil {
		return nil, err
	}
	logged, err := p.env.arrivals.Hours(ctx, adlog.HourOf(start), adlog.HourOf(end))
	if err != nil {
		return nil, err
	}
	live, err := generation.Live(ctx, p.env.files)
	if err != nil {
		return nil, err
	}
	window := generation.Span{Start: start, End: end}
	loaded, err := generation.ReadDuring(ctx, p.env.files, live.Manifests[generation.Hours], window)
	if err != nil {
		return nil, err
	}
	hours := map[scheduler.Interval]bool{}
	for _, hour := range logged {
		hours[intervalOf(hour)] = true
	}
	for _, partition := range loaded.Partitions {
		if partition.Overlaps(window) {
			hours[scheduler.Interval(partition.Span)] = true
		}
	}
	return hours, nil
}

// Today returns the latest date that it is, in UTC or for any network.
func (p *Pipeline) Today(ctx context.Context, now time.Time) (table.Date, error) {
	networks, err := p.env.currentNetworks(ctx)
	if err != nil {
		return 0, err
	}
	today := table.DateOf(now.UTC())
	for _, zone := range networks.zones {
		today = max(today, table.DateOf(now.In(zone)))
	}
	return today, nil
}

// NameTargets returns the steps that show the catalog's present names in the
// tables. It also says whether a network's settings have changed, in which case
// those steps would bring the restatement of all its history with them.
func (p *Pipeline) NameTargets(ctx context.Context) (targets []scheduler.Step, restates bool, err error) {
	owed, err := rollupJob{p.env}.Owed(ctx)
	return []scheduler.Step{loadStep}, len(owed) > 0, err
}
