package scheduler_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/scheduler"
)

const tireless = "retries: 1000, retry_delay: 1ns"

var simulatedDAGs = map[string]string{
	"shifts": `
schedule: "30 2,14 * * *"
timezone: America/New_York
start: 2026-05-29
tasks:
  a: {job: work, pool: one, ` + tireless + `}
  b: {job: work, needs: a}`, // whose failures wait for a person
	"weekly": "schedule: '@weekly'\ntimezone: Australia/Lord_Howe\ntasks: {t: {job: work, needs: shifts.b, " + tireless + "}}",
	"daily":  "schedule: '@daily'\ntasks: {t: {job: export, needs: warehouse.load, " + tireless + "}}",
}

// simulation is a year of the real scheduler and run state on a made-up clock.
// The seed decides the faults, though not which goroutine meets them.
type simulation struct {
	*site
	dice    sync.Mutex
	random  *rand.Rand
	calm    bool
	crashed bool
	counts  map[string]int
}

// fault may fail an attempt, or crash the scheduler while it runs.
func (s *simulation) fault(context.Context, string) error {
	s.dice.Lock()
	defer s.dice.Unlock()
	switch roll := s.random.IntN(100); {
	case s.calm || s.crashed:
	case roll < 1:
		s.crashed = true
		s.counts["crashes"]++
		s.engine.Crash()
	case roll < 8:
		s.counts["failures"]++
		return errBroken
	}
	return nil
}

func (s *simulation) tickAt(now time.Time) {
	s.clock.Store(now.Unix())
	if err := s.leader.Settle(s.Context()); s.crashed {
		s.crashed = false
		s.restart()
	} else {
		require.NoError(s, err)
	}
}

func TestAYearOfFaults(t *testing.T) {
	const seed = 3
	s := &simulation{site: newSite(t, newHome(t), simulatedDAGs), random: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}}
	s.before = s.fault
	s.config.Jobs["work"] = job{planned("a"), func(ctx context.Context, _ scheduler.Attempt) (scheduler.Output, error) {
		return scheduler.Output{}, s.fault(ctx, "")
	}}
	s.restart()
	s.settle()

	start, end := june(1, 0), june(1, 0).AddDate(1, 0, 0)
	if testing.Short() {
		end = start.AddDate(0, 2, 0)
	}
	events, arrivals := rand.New(rand.NewPCG(seed, 1)), map[time.Time]int{}
	upTo := func(d time.Duration) time.Duration { return time.Duration(events.Int64N(int64(d))) }
	const day = 24 * time.Hour
	for now := start; now.Before(end); now = now.Add(upTo(36 * time.Hour)) {
		for _, hour := range []time.Time{now.Add(-upTo(time.Hour)), now.Add(-upTo(40 * day))} {
			if hour = hour.Truncate(time.Hour); !hour.Before(start) {
				s.arrive(hour, 1)
				arrivals[hour.Truncate(day)]++
			}
		}
		if events.IntN(15) == 0 {
			s.counts["jumps"]++
			s.tickAt(now.Add(upTo(8*day) - 4*day))
		}
		s.tickAt(now)
	}
	t.Log(s.counts)
	require.Len(t, s.counts, 3)

	s.calm = true
	end = end.Add(7 * day) // past wherever the clock has jumped
	s.at(end)
	for _, run := range s.runs("shifts", "failed") {
		s.order(t.Context(), scheduler.Order{DAG: "shifts", Reason: scheduler.Retry, Intervals: []scheduler.Interval{run.Interval}})
	}
	s.settle()

	for _, name := range []string{"warehouse", "shifts", "weekly", "daily"} {
		s.checkDrained(name, start, end)
	}
	for _, name := range []string{"shifts", "weekly"} {
		for _, run := range s.runs(name, "") {
			assert.Equal(t, map[string]map[string]int{"shifts": {"a": 1, "b": 1}, "weekly": {"t": 1}}[name], s.commits(run), run)
		}
	}
	for date, logs := range arrivals {
		assert.Equal(t, logs, s.live[strconv.Itoa(int(date.Sub(june(0, 0))/day))+"a"], date)
		commits := s.commits(s.runAt("daily", date))["t"]
		assert.True(t, 1 <= commits && commits <= logs, "%v: %d exports of %d logs", date, commits, logs)
	}
	s.takeRan()
	everything, err := s.engine.Intervals(s.Context(), "daily", start, end)
	require.NoError(t, err)
	s.order(t.Context(), scheduler.Order{DAG: "daily", Reason: scheduler.Backfill, Intervals: everything})
	assert.Empty(t, s.takeRan(), "every export is of the latest logs")
}

func (s *simulation) runs(name, status string) []scheduler.RunStatus {
	runs, err := s.engine.Runs(s.Context(), name, status, 100_000)
	require.NoError(s, err)
	return runs
}

// checkDrained wants a successful run for every interval, with no gap or overlap.
func (s *simulation) checkDrained(name string, start, end time.Time) {
	latest, err := s.engine.Latest(name)
	require.NoError(s, err)
	require.False(s, latest.End.After(end))
	covered := latest.End
	for _, run := range s.runs(name, "") {
		require.Equal(s, "success", run.Status, fmt.Sprint(run))
		require.Equal(s, covered, run.Interval.End, name)
		covered = run.Interval.Start
	}
	assert.False(s, covered.After(start), name)
}

// commits counts the successes that were stored of each task of a run.
func (s *simulation) commits(run scheduler.RunStatus) map[string]int {
	attempts, err := s.engine.Attempts(s.Context(), run)
	require.NoError(s, err)
	commits := map[string]int{}
	for _, attempt := range attempts {
		if attempt.Outcome == "success" && attempt.Step.Interval == run.Interval {
			commits[attempt.Step.Task]++
		}
	}
	return commits
}
