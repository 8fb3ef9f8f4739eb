package dags

import (
	"context"
	"slices"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
)

// Behind reports whether some network's rows up to a date lack a stored log, a
// correction or its present settings, and if so from which date to backfill.
func (p *Pipeline) Behind(ctx context.Context, last table.Date) (from table.Date, behind bool, err error) {
	names, restates, err := p.NameTargets(ctx)
	if err != nil || restates { // which a backfill of any date does
		return last, restates, err
	}
	doubtful, from, err := p.env.doubtfulDays(ctx, last)
	if err != nil || len(doubtful) == 0 {
		return 0, false, err
	}

	// A doubt may be idle, as when a new network's zone has days that nobody traded
	// on. New names are published first, since they would hide an outstanding load.
	if _, err := p.Run(ctx, scheduler.Request{Targets: names}); err != nil {
		return 0, false, err
	}
	pending, err := p.DryRun(ctx, scheduler.Request{Targets: doubtful.targets()})
	return from, slices.ContainsFunc(pending, func(work scheduler.Pending) bool { return work.Part != string(generation.Days) }), err
}

// doubtfulDays returns the days, in any zone and up to a date, that are not noted as
// made from all their logs and corrections, and the first one's date. It reads
// no run state, so its cost does not grow with the number of networks.
func (e *env) doubtfulDays(ctx context.Context, last table.Date) (doubtful days, first table.Date, _ error) {
	hours, err := e.loggedHours(ctx, adlog.HourOf((last + 1).Midnight().Add(rollup.MaxOffset)))
	if err != nil {
		return nil, 0, err
	}
	networks, err := e.currentNetworks(ctx)
	if err != nil {
		return nil, 0, err
	}
	live, err := generation.Live(ctx, e.files)
	if err != nil {
		return nil, 0, err
	}
	notes, err := generation.ReadManifest(ctx, e.files, live.Manifests[generation.Days])
	if err != nil {
		return nil, 0, err
	}

	dates := map[table.Date]bool{}
	for hour := range hours {
		date := table.DateOfHour(hour)
		dates[date-1], dates[date], dates[date+1] = true, true, true
	}
	doubtful, first = days{}, last
	noted := notesOf(notes)
	for date := range dates {
		for _, zone := range networks.zones {
			start, end := rollup.Day(date, zone)
			if day := (generation.Span{Start: start, End: end}); date <= last && !live.Kept.Fixes(day) && noted[day] != countedIn(day, hours) {
				doubtful[scheduler.Interval(day)], first = true, min(first, date)
			}
		}
	}
	return doubtful, first, nil
}
