package scheduler_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/dag"
)

func date(month time.Month, day int) time.Time {
	return time.Date(2026, month, day, 0, 0, 0, 0, time.UTC)
}

func TestDayNeedsItsHours(t *testing.T) {
	for _, c := range []struct {
		zone  string
		date  time.Time
		hours int
	}{
		{"America/New_York", date(3, 7), 24},
		{"America/New_York", date(3, 8), 23},
		{"America/New_York", date(11, 1), 25},
		{"America/Santiago", date(9, 6), 23}, // has no midnight
		{"America/Havana", date(11, 1), 25},  // has two
		{"Asia/Kolkata", date(6, 1), 25},     // half of the first and of the last
		{"Pacific/Kiritimati", date(6, 1), 24},
	} {
		var hours []scheduler.Result
		engine := newHome(t).open(t, scheduler.Jobs{
			"hour": job{plan: planned()},
			"day": job{plan: func(_ scheduler.Step, up scheduler.Upstream) ([]scheduler.Part, error) {
				hours = up["hourly.t"]
				return nil, nil
			}},
		}, map[string]string{
			"hourly": "schedule: '@hourly'\ntasks: {t: {job: hour}}",
			"daily":  "schedule: '@daily'\ntimezone: " + c.zone + "\ntasks: {t: {job: day, needs: [hourly.t]}}",
		})
		day := request(t, engine, "daily", c.date, c.date)
		require.Len(t, day.Targets, 1)
		_, err := engine.Run(t.Context(), day)
		require.NoError(t, err)
		require.Len(t, hours, c.hours, "%s %v", c.zone, c.date)
		for i, hour := range hours {
			assert.Equal(t, day.Targets[0].Interval.Start.Truncate(time.Hour).Add(time.Duration(i)*time.Hour), hour.Step.Interval.Start)
		}
	}
}

// fixedCalendar has a list of intervals, and owes others.
type fixedCalendar struct {
	job
	intervals, owed []scheduler.Interval
}

func (c fixedCalendar) Intervals(_ context.Context, window scheduler.Interval) (found []scheduler.Interval, _ error) {
	for _, interval := range c.intervals {
		if interval.Overlaps(window) {
			found = append(found, interval)
		}
	}
	return found, nil
}

func (c fixedCalendar) Owed(context.Context) ([]scheduler.Interval, error) { return c.owed, nil }

func TestOverlappingAndOwedIntervals(t *testing.T) {
	between := func(from, to int) scheduler.Interval {
		return scheduler.Interval{Start: june(1, from), End: june(1, to)}
	}
	var seen []scheduler.Interval
	engine := newHome(t).open(t, scheduler.Jobs{
		"zones": fixedCalendar{
			job{planned("a"), succeed},
			[]scheduler.Interval{between(0, 12), between(1, 2), between(5, 7), between(7, 9)},
			[]scheduler.Interval{between(1, 2), between(20, 21)},
		},
		"hour": job{plan: func(_ scheduler.Step, up scheduler.Upstream) ([]scheduler.Part, error) {
			for _, result := range up["zones"] {
				seen = append(seen, result.Step.Interval)
			}
			return nil, nil
		}},
	}, map[string]string{"d": "schedule: '@hourly'\ntasks: {zones: {job: zones}, hour: {job: hour, needs: [zones]}}"})

	report, err := engine.Run(t.Context(), scheduler.Request{Targets: []scheduler.Step{{DAG: "d", Task: "hour", Interval: between(6, 7)}}})
	require.NoError(t, err)
	assert.Equal(t, 4, report.Ran)
	assert.Equal(t, []scheduler.Interval{between(0, 12), between(5, 7)}, seen)
}

func TestBadRequests(t *testing.T) {
	engine := newPipeline(t, newHome(t), nil).engine()
	for want, target := range map[string]scheduler.Step{
		"there is no task warehouse.sort": {DAG: "warehouse", Task: "sort"},
		"the interval is empty":           {DAG: "warehouse", Task: "map"},
		"cannot be needed for all time":   {DAG: "warehouse", Task: "reduce", Interval: scheduler.Always},
		"more than 1000000 steps":         {DAG: "warehouse", Task: "reduce", Interval: scheduler.Interval{Start: june(-99999, 0), End: june(1, 0)}},
	} {
		_, err := engine.Run(t.Context(), scheduler.Request{Targets: []scheduler.Step{target}})
		assert.ErrorContains(t, err, want)
	}
	_, err := engine.Intervals(t.Context(), "weekly", june(1, 0), june(1, 0))
	assert.ErrorContains(t, err, `no DAG named "weekly"`)
}

func TestUnknownJob(t *testing.T) {
	d, err := dag.Parse("d.yaml", []byte("schedule: '@daily'\ntasks:\n  t: {job: mop}"))
	require.NoError(t, err)
	_, err = scheduler.Open(t.Context(), scheduler.Config{DAGs: []*dag.DAG{d}, Jobs: scheduler.Jobs{"map": job{}}, Workers: 1})
	assert.EqualError(t, err, `d.yaml:3: there is no job "mop": the jobs are map`)
}
