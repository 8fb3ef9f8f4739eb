package scheduler_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/scheduler"
)

func eachSite(t *testing.T, files map[string]string, test func(*testing.T, *site)) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) { test(t, newSite(t, home{t.TempDir(), source}, files)) })
}

func TestSixHoursOfDowntime(t *testing.T) {
	eachSite(t, map[string]string{
		"all":    oneTask("@hourly", "concurrency: 1", ""),
		"latest": oneTask("@hourly", "catchup: latest", ""),
	}, func(t *testing.T, s *site) {
		s.at(june(1, 0).Add(time.Minute))
		assert.Empty(t, s.takeNotes(), "nothing has ended since they were first seen")
		s.restart()
		s.at(june(1, 6).Add(time.Minute))
		ran := s.takeNotes()
		assert.Contains(t, ran, "latest.t 20260601T0500Z schedule")
		assert.Equal(t, []string{
			"all.t 20260601T0000Z schedule", "all.t 20260601T0100Z schedule", "all.t 20260601T0200Z schedule",
			"all.t 20260601T0300Z schedule", "all.t 20260601T0400Z schedule", "all.t 20260601T0500Z schedule",
		}, slices.DeleteFunc(slices.Clone(ran), func(line string) bool { return strings.HasPrefix(line, "latest") }))
		assert.Len(t, ran, 7)
	})
}

func TestRunsWhenClocksChange(t *testing.T) {
	for _, c := range []struct {
		schedule string
		date     time.Time
		runs     int
		lastEnd  string
	}{
		{"30 2 * * *", date(3, 8), 1, "2026-03-08T03:00:00-04:00"},
		{"30 1 * * *", date(11, 1), 1, "2026-11-01T01:30:00-04:00"},
		{"0 * * * *", date(3, 8), 23, "2026-03-09T00:00:00-04:00"},
		{"0 * * * *", date(11, 1), 25, "2026-11-02T00:00:00-05:00"},
	} {
		s := newSite(t, newHome(t), map[string]string{
			"d": "schedule: " + c.schedule + "\ntimezone: America/New_York\nconcurrency: 1\ntasks: {t: {shell: echo $SPROCKET_INTERVAL_END >> ran}}",
		})
		d, err := s.engine.DAG("d")
		require.NoError(t, err)
		midnight := time.Date(2026, c.date.Month(), c.date.Day(), 0, 0, 0, 0, d.Zone)
		for now := midnight; !now.After(midnight.AddDate(0, 0, 1)); now = now.Add(30 * time.Minute) {
			s.at(now)
		}
		ends := s.takeNotes()
		require.Len(t, ends, c.runs, c.schedule)
		assert.Equal(t, c.lastEnd, ends[c.runs-1])
	}
}

var dependants = map[string]string{
	"daily": `
schedule: "@daily"
tasks:
  export: {job: export, needs: warehouse.load}
  send:   {shell: '` + note + `', needs: export}
  copy:   {shell: '` + note + `', needs: export, restate: true}`,
	"weekly": oneTask("0 0 * * 4", "", "needs: daily.copy, restate: true"),
	"other":  oneTask("@daily", "", "restate: true"),
}

// thursday is a site whose first three days have been run.
func thursday(s *site) {
	s.settle()
	for day := 1; day <= 3; day++ {
		s.arrive(june(day, 3), day)
		s.arrive(june(day, 4), day)
	}
	s.at(june(4, 12))
	s.takeRan()
	s.takeNotes()
}

var (
	mondayAgain      = []string{"map 1T03 all", "reduce 1T03 all", "rollup 1T00 a", "rollup 1T00 b", "load 1a", "load 1b", "export 1T00 all"}
	mondaysFollowers = []string{"daily.copy 20260601T0000Z restatement", "weekly.t 20260528T0000Z restatement"}
)

func TestMondayIsRedoneOnThursday(t *testing.T) {
	for name, arrive := range map[string]func(*site){
		"while it runs":    func(s *site) { s.arrive(june(1, 3), 10) },
		"while it is down": func(s *site) { s.arrive(june(1, 3), 10); s.restart() },
		"by a backfill": func(s *site) {
			s.logs[june(1, 3)] += 10 // of which the scheduler is not told
			_, err := s.terminal().Run(s.Context(), request(s, s.engine, "warehouse", june(1, 0), june(1, 0)))
			require.NoError(s, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachSite(t, dependants, func(t *testing.T, s *site) {
				thursday(s)
				arrive(s)
				s.settle()
				s.restart()
				s.at(june(4, 13))
				assert.ElementsMatch(t, mondayAgain, s.takeRan())
				assert.Equal(t, mondaysFollowers, s.takeNotes())
				assert.Equal(t, "stale", s.runAt("daily", june(1, 0)).Status)
				assert.Equal(t, "success", s.runAt("daily", june(2, 0)).Status)

				s.order(t.Context(), scheduler.Order{DAG: "daily", Reason: scheduler.Rerun, Force: true, Tasks: []string{"send"}}, june(1, 0))
				s.settle()
				assert.Equal(t, []string{"daily.send 20260601T0000Z rerun"}, s.takeNotes())
				assert.Equal(t, "success", s.runAt("daily", june(1, 0)).Status)
			})
		})
	}
}

func TestABrokenDAGStopsNoOtherAndMissesNothing(t *testing.T) {
	s := newSite(t, newHome(t), dependants)
	thursday(s)
	s.write("daily.yaml", "schedule: [")
	s.settle()
	s.arrive(june(1, 3), 10)
	s.at(june(5, 0))
	assert.Equal(t, []string{"other.t 20260604T0000Z schedule"}, s.takeNotes())

	s.write("daily.yaml", dependants["daily"])
	s.settle()
	assert.ElementsMatch(t, append([]string{"daily.send 20260604T0000Z schedule", "daily.copy 20260604T0000Z schedule"}, mondaysFollowers...), s.takeNotes())
}

func TestEditsRedoNoHistory(t *testing.T) {
	s := newSite(t, newHome(t), dependants)
	thursday(s)
	edited := strings.NewReplacer("@daily", "0 */12 * * *", "echo", "echo new").Replace(dependants["daily"])
	s.write("daily.yaml", edited+"\n  added: {shell: '"+note+"', needs: export}")
	require.NoError(t, os.Remove(s.path("weekly.yaml")))
	s.settle()
	assert.ElementsMatch(t, []string{
		"new daily.send 20260604T0000Z schedule", "new daily.copy 20260604T0000Z schedule", "daily.added 20260604T0000Z schedule",
	}, s.takeNotes(), "the new schedule takes over where the old one stopped")

	s.arrive(june(1, 3), 10)
	s.settle()
	assert.ElementsMatch(t, mondayAgain, s.takeRan())
	assert.Equal(t, []string{"new daily.copy 20260601T0000Z restatement"}, s.takeNotes())

	s.write("weekly.yaml", dependants["weekly"])
	s.settle()
	assert.Empty(t, s.takeNotes(), "the week would need half days that have never run")
	assert.Equal(t, "stale", s.runAt("weekly", june(1, 0)).Status)
}

func TestANewScheduleRepeatsNoCommandUnasked(t *testing.T) {
	file := func(schedule string) string {
		return oneTask(schedule, "on_failure: echo $SPROCKET_TASK failed >> ran", "retries: 3") + "  again: {shell: '" + note + "', restate: true}"
	}
	eachSite(t, map[string]string{"d": file("0 3 * * *")}, func(t *testing.T, s *site) {
		s.at(june(1, 7))
		s.at(june(2, 4))
		assert.Contains(t, s.takeNotes(), "d.t 20260601T0300Z schedule")

		s.write("d.yaml", file("0 6 * * *"))
		s.settle()
		s.at(june(2, 6))
		assert.ElementsMatch(t, []string{"d.again 20260601T0600Z schedule", "t failed"}, s.takeNotes())
		assert.Contains(t, s.runAt("d", june(1, 6)).Note, "'sprocket runs retry d 2026-06-01T06:00:00Z'")

		s.restart()
		s.at(june(3, 6))
		assert.ElementsMatch(t, []string{"d.t 20260602T0600Z schedule", "d.again 20260602T0600Z schedule"}, s.takeNotes())

		s.order(t.Context(), scheduler.Order{DAG: "d", Reason: scheduler.Retry}, june(1, 6))
		assert.Equal(t, []string{"d.t 20260601T0600Z retry"}, s.takeNotes())
	})
}

func TestWhoeverWaitsForARetryIsToldWhy(t *testing.T) {
	s := newSite(t, newHome(t), map[string]string{"d": "schedule: '@daily'\ntasks: {t: {shell: exit 3, retries: 1, retry_delay: 1ms}}"})
	var log strings.Builder
	s.order(t.Context(), scheduler.Order{DAG: "d", Reason: scheduler.Manual, Log: &log}, date(5, 31))
	assert.Equal(t, "d.t 2026-05-31T00:00Z/2026-06-01T00:00Z failed, and is tried again in 0s: exit status 3\n", log.String())
}

func TestWaitingForAnotherDAG(t *testing.T) {
	files := map[string]string{
		"tokyo": "schedule: '@daily'\ntimezone: Asia/Tokyo\ntasks: {t: {shell: '" + note + "; test ! -e broken'}}",
		"noon":  oneTask("0 12 * * *", "", "needs: tokyo.t"),
	}
	// The run for June 1 at noon needs Tokyo's days that end on June 1 and 2 at 15:00.
	waits := func(s *site, why string) {
		s.Helper()
		run := s.runAt("noon", june(1, 12))
		assert.Equal(s, "waiting", run.Status)
		assert.Contains(s, run.Note, why)
	}
	start := func(t *testing.T) *site {
		s := newSite(t, newHome(t), files)
		s.at(june(1, 13))
		s.at(june(2, 12))
		waits(s, "the interval of tokyo.t ends at 2026-06-02T15:00:00Z")
		assert.Equal(t, []string{"tokyo.t 20260531T1500Z schedule"}, s.takeNotes())
		return s
	}
	both := []string{"tokyo.t 20260601T1500Z schedule", "noon.t 20260601T1200Z schedule"}

	t.Run("until its interval ends", func(t *testing.T) {
		s := start(t)
		s.at(june(2, 15))
		assert.Equal(t, both, s.takeNotes())
	})
	t.Run("until it is resumed", func(t *testing.T) {
		s := start(t)
		require.NoError(t, s.terminal().SetPaused(t.Context(), "tokyo", true))
		s.at(june(2, 15))
		waits(s, "tokyo is paused")
		assert.Empty(t, s.takeNotes())
		require.NoError(t, s.terminal().SetPaused(t.Context(), "tokyo", false))
		s.settle()
		assert.Equal(t, both, s.takeNotes())
	})
	t.Run("until it is retried", func(t *testing.T) {
		s := start(t)
		s.write("broken", "")
		s.at(june(2, 15))
		require.NoError(t, os.Remove(s.path("broken")))
		s.restart()
		s.at(june(2, 20))
		s.order(t.Context(), scheduler.Order{DAG: "noon", Reason: scheduler.Rerun, Force: true}, june(1, 12))
		waits(s, "tokyo.t 2026-06-01T15:00Z/2026-06-02T15:00Z: exit status 1")
		assert.Equal(t, both[:1], s.takeNotes(), "nothing but its own retry runs a failed command again")

		s.order(t.Context(), scheduler.Order{DAG: "tokyo", Reason: scheduler.Retry}, june(2, 0))
		s.settle()
		assert.Equal(t, []string{"tokyo.t 20260601T1500Z retry", both[1]}, s.takeNotes())
	})
}

func TestTheWarehouseRepairsItself(t *testing.T) {
	s := newSite(t, newHome(t), map[string]string{"d": oneTask("@daily", "", "needs: warehouse.load")})
	s.settle()
	s.arrive(june(1, 3), 1)
	s.before = func(_ context.Context, name string) error {
		if name == "publish" && s.now().Before(june(2, 1)) {
			return errBroken
		}
		return nil
	}
	s.at(june(2, 0))
	assert.Equal(t, "failed", s.runAt("warehouse", june(1, 3)).Status)
	assert.Equal(t, "waiting", s.runAt("d", june(1, 3)).Status)
	s.at(june(2, 1))
	assert.Equal(t, "success", s.runAt("warehouse", june(1, 3)).Status)
	assert.Equal(t, []string{"d.t 20260601T0000Z schedule"}, s.takeNotes())
}

func TestPruningRunsNothingAgain(t *testing.T) {
	eachSite(t, dependants, func(t *testing.T, s *site) {
		thursday(s)
		pruned, err := s.engine.Prune(t.Context(), june(4, 12))
		require.NoError(t, err)
		assert.Zero(t, pruned)
		assert.Len(t, s.outcomes("daily", june(1, 0)), 3)

		_, err = s.engine.Prune(t.Context(), june(4, 13))
		require.NoError(t, err)
		assert.Empty(t, s.outcomes("daily", june(1, 0)))
		s.restart()
		s.settle()
		assert.Zero(t, s.order(t.Context(), scheduler.Order{DAG: "daily", Reason: scheduler.Backfill}, june(1, 0), june(2, 0)).Ran)
		assert.Empty(t, s.takeNotes())
	})
}

func TestDeadline(t *testing.T) {
	eachSite(t, map[string]string{"d": `
schedule: "@daily"
deadline: 2h
on_failure: echo $SPROCKET_FAILURE {date} >> ran
tasks: {t: {wait_for: "{date}.csv"}}`}, func(t *testing.T, s *site) {
		s.write("2026-06-01.csv", "")
		s.settle()
		s.at(june(2, 0))
		for _, hour := range []int{0, 1, 2, 3} {
			s.clock.Store(june(3, hour).Unix())
			require.NoError(t, s.leader.Tick(t.Context()))
			assert.Equal(t, hour >= 2, s.runAt("d", june(2, 0)).Late)
		}
		s.write("2026-06-02.csv", "")
		s.settle()
		assert.Equal(t, []string{"deadline 2026-06-02"}, s.takeNotes())
		assert.Equal(t, "success", s.runAt("d", june(2, 0)).Status)
		assert.False(t, s.runAt("d", june(1, 0)).Late)

		d, err := s.engine.DAG("d")
		require.NoError(t, err)
		for since, want := range map[time.Time]int{june(1, 0): 1, june(3, 1): 1, june(3, 2): 0} {
			late, err := s.engine.DoneLate(t.Context(), d, since)
			require.NoError(t, err)
			assert.Len(t, late, want, since)
		}
	})
}
