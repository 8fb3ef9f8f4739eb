package agenda

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/scheduler/dag"
)

// hour is a time on or after June 1, 2026.
func hour(n float64) int64 { return time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC).Unix() + int64(n*3600) }

func hourly(t *testing.T, settings string) *dag.DAG {
	d, err := dag.Parse("d.yaml", []byte("schedule: '@hourly'\ntasks: {t: {job: j}}\n"+settings))
	require.NoError(t, err)
	return d
}

func TestOwed(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		cursor   Cursor
		now      float64
		starts   []float64
		through  int64
	}{
		"first seen":             {"", Cursor{}, 2.5, nil, 0},
		"the first firing since": {"", Cursor{Seen: hour(2.5)}, 3, []float64{2}, hour(3)},
		"a start in the past":    {"start: 2026-06-01", Cursor{}, 2.5, []float64{0, 1}, hour(2)},
		"a start in its zone":    {"start: 2026-06-01\ntimezone: Asia/Kolkata", Cursor{}, -4, []float64{-5.5}, hour(-4.5)},
		"a start to come":        {"start: 2026-06-02", Cursor{Through: hour(1)}, 24.5, nil, hour(1)},
		"a start moved back":     {"start: 2026-01-01", Cursor{Through: hour(2)}, 3, []float64{2}, hour(3)},
		"the latest":             {"catchup: latest", Cursor{Through: hour(1)}, 7.5, []float64{6}, hour(7)},
		"paused":                 {"", Cursor{Through: hour(1), Paused: true}, 7, nil, hour(1)},
		"a clock that went back": {"", Cursor{Through: hour(9000)}, 2.5, nil, hour(2.5)},
	} {
		owed, cursor := Owed(hourly(t, c.settings), c.cursor, hour(c.now))
		var want []Key
		for _, start := range c.starts {
			want = append(want, Key{"d", hour(start), hour(start + 1)})
		}
		assert.Equal(t, want, owed, name)
		assert.Equal(t, c.through, cursor.Through, name)
	}
}

func TestChoose(t *testing.T) {
	for name, c := range map[string]struct {
		concurrency, size int
		load              Load
		failures          int
		want              string
	}{
		"live first":                    {3, 1, Load{}, 0, "live 26, 22, 23, "},
		"a place is kept for live":      {3, 1, Load{Backlog: 2}, 0, "live 26, "},
		"a place is kept for backlog":   {3, 1, Load{Live: 2}, 0, "22, "},
		"one at a time, in order":       {1, 1, Load{}, 0, "22, "},
		"in a batch":                    {2, 99, Load{}, 0, "live 26, 22 23 24 25, "},
		"a day at a time once it fails": {2, 99, Load{}, 1, "live 26, 22 23, "},
	} {
		var due []Run
		for n := 22.0; n <= 26; n++ {
			due = append(due, Run{Key: Key{"d", hour(n), hour(n + 1)}, Asked: Scheduled, Failures: c.failures})
		}
		var got []byte
		for _, batch := range Choose(hourly(t, fmt.Sprint("concurrency: ", c.concurrency)), due, c.load, c.size, hour(27.5)) {
			if batch.Live {
				got = append(got, "live "...)
			}
			for _, run := range batch.Runs {
				got = fmt.Appendf(got, "%d ", (run.Start-hour(0))/3600)
			}
			got = append(got[:len(got)-1], ", "...)
		}
		assert.Equal(t, c.want, string(got), name)
	}
}

func TestAskingDuringARunIsNotLost(t *testing.T) {
	for _, outcome := range []Status{Success, Failed, Waiting} {
		var r Run
		r.Begin("a person", "backfill", time.Now())
		asks := r.Asks
		r.Ask(Restatement)
		assert.False(t, r.Queued(), "were the backfill stopped now, it would stay stopped")
		r.Finish(Outcome{Status: outcome}, asks)
		assert.True(t, r.Queued())
		assert.Zero(t, r.Due)
	}
}

func TestBackoff(t *testing.T) {
	assert.Equal(t, 20*time.Second, Backoff(5*time.Second, 2))
	assert.Equal(t, time.Hour, Backoff(5*time.Second, 1000))
	assert.Equal(t, 2*time.Hour, Backoff(2*time.Hour, 3))
}
