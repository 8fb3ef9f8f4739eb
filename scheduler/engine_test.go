package scheduler_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/scheduler"
)

var errBroken = errors.New("broken")

// twoDays is a pipeline with three hours of logs, and a request for them.
type twoDays struct {
	*pipeline
	engine  *scheduler.Engine
	request scheduler.Request
}

func newTwoDays(t *testing.T, h home) *twoDays {
	p := newPipeline(t, h, map[time.Time]int{june(1, 3): 1, june(1, 4): 2, june(2, 5): 4})
	engine := p.engine()
	return &twoDays{p, engine, request(t, engine, "warehouse", june(1, 0), june(2, 0))}
}

var everything = []string{
	"map 1T03 all", "map 1T04 all", "map 2T05 all", "reduce 1T03 all", "reduce 1T04 all", "reduce 2T05 all",
	"rollup 1T00 a", "rollup 1T00 b", "rollup 2T00 a", "rollup 2T00 b", "load 1a", "load 1b", "load 2a", "load 2b",
}

// expect runs the request, which must make exactly the given attempts.
func (d *twoDays) expect(attempts ...string) scheduler.Report {
	d.t.Helper()
	report, err := d.engine.Run(d.t.Context(), d.request)
	require.NoError(d.t, err)
	assert.ElementsMatch(d.t, attempts, d.takeRan())
	return report
}

func (d *twoDays) dryRun() (rows []string) {
	d.t.Helper()
	pending, err := d.engine.DryRun(d.t.Context(), d.request)
	require.NoError(d.t, err)
	for _, p := range pending {
		rows = append(rows, fmt.Sprintf("%s %s %s: %s", p.Step.Task, p.Step.Interval.Start.Format("2T15"), p.Part, p.Reason))
	}
	return rows
}

func (d *twoDays) failOn(failing string) {
	d.before = func(_ context.Context, name string) error {
		if name == failing {
			return errBroken
		}
		return nil
	}
}

func (d *twoDays) wipe(folder string) { require.NoError(d.t, os.RemoveAll(d.store().Path(folder))) }

func TestOnlyWhatChangedIsRedone(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		d := newTwoDays(t, home{t.TempDir(), source})
		assert.Equal(t, scheduler.Report{Ran: 14}, d.expect(everything...))
		assert.Empty(t, d.dryRun())
		assert.Equal(t, scheduler.Report{UpToDate: 10}, d.expect())

		d.arrive(june(1, 4), 10)
		d.expect("map 1T04 all", "reduce 1T04 all", "rollup 1T00 a", "rollup 1T00 b", "load 1a", "load 1b")
		assert.Equal(t, map[string]int{"1a": 13, "1b": 13, "2a": 4, "2b": 4}, d.live)
	})
}

func TestEmptyStepsWriteNothing(t *testing.T) {
	p := newPipeline(t, newHome(t), nil)
	engine := p.engine()
	report, err := engine.Run(t.Context(), request(t, engine, "warehouse", june(1, 0), june(30, 0)))
	require.NoError(t, err)
	assert.Zero(t, report)
	assert.NoDirExists(t, p.locks(), "every write needs a lease, and every lease a lock")
}

func TestForce(t *testing.T) {
	d := newTwoDays(t, newHome(t))
	d.expect(everything...)
	d.request.Force = true
	assert.Contains(t, d.dryRun(), "map 1T03 all: forced")
	assert.Equal(t, scheduler.Report{Ran: 10}, d.expect(everything[:10]...))
}

func TestDryRun(t *testing.T) {
	d := newTwoDays(t, newHome(t))
	assert.Subset(t, d.dryRun(), []string{
		"map 1T03 all: never run",
		"rollup 1T00 : if warehouse.reduce 2026-06-01T03:00Z/2026-06-01T04:00Z or 1 more change",
	})
	assert.NoDirExists(t, d.locks())
	d.expect(everything...)

	d.arrive(june(2, 5), 1)
	assert.Equal(t, []string{
		"map 2T05 all: input changed",
		"reduce 2T05 : if warehouse.map 2026-06-02T05:00Z/2026-06-02T06:00Z changes",
		"rollup 2T00 : if warehouse.reduce 2026-06-02T05:00Z/2026-06-02T06:00Z changes",
		"load 1T00 : if warehouse.reduce 2026-06-02T05:00Z/2026-06-02T06:00Z or 1 more change",
	}, d.dryRun())
}

func TestPartsNoLongerPlannedAreDropped(t *testing.T) {
	d := newTwoDays(t, newHome(t))
	d.expect(everything...)
	d.arrive(june(2, 5), -4)
	assert.Contains(t, d.dryRun(), "map 2T05 all: no longer planned")
	d.expect()
	keys, err := d.engine.Keys(t.Context())
	require.NoError(t, err)
	assert.Len(t, keys.Scratch, 2)
	assert.Len(t, keys.Files, 4)
}

func TestMissingFiles(t *testing.T) {
	d := newTwoDays(t, newHome(t))
	d.expect(everything...)
	d.wipe("reduce")
	d.expect(everything[3:6]...)
	d.wipe("map")
	d.expect()
	d.wipe("reduce")
	assert.Subset(t, d.dryRun(), []string{"map 1T03 all: output missing", "reduce 1T03 all: output missing"})
	assert.Equal(t, scheduler.Report{Ran: 6, UpToDate: 4}, d.expect(everything[:6]...))
}

func TestScratchCollectedFromUnderAPart(t *testing.T) {
	d := newTwoDays(t, newHome(t))
	d.expect(everything...)
	d.arrive(june(2, 5), 1)
	collections := 1
	d.before = func(_ context.Context, name string) error {
		if name != "reduce 2T05 all" || collections == 0 {
			return nil
		}
		collections--
		d.wipe("map")
		return os.ErrNotExist
	}
	report := d.expect("map 2T05 all", "reduce 2T05 all", "map 2T05 all", "reduce 2T05 all",
		"rollup 2T00 a", "rollup 2T00 b", "load 2a", "load 2b")
	assert.Empty(t, report.Failures)

	d.arrive(june(2, 5), 1)
	collections = 1000
	report, err := d.engine.Run(t.Context(), d.request)
	require.NoError(t, err)
	assert.Len(t, report.Failures, 1)
}

func TestFailedPartBlocksOnlyDependants(t *testing.T) {
	d := newTwoDays(t, newHome(t))
	d.failOn("reduce 1T03 all")
	report := d.expect(append(everything[:6:6], "rollup 2T00 a", "rollup 2T00 b")...)
	assert.Equal(t, 2, report.Blocked)
	require.Len(t, report.Failures, 1)
	assert.EqualError(t, report.Failures[0], "warehouse.reduce 2026-06-01T03:00Z/2026-06-01T04:00Z, part all: broken")

	d.failOn("rollup 1T00 b")
	d.expect("reduce 1T03 all", "rollup 1T00 a", "rollup 1T00 b", "load 1a", "load 2a", "load 2b")

	d.failOn("publish")
	report = d.expect("rollup 1T00 b", "load 1b")
	require.Len(t, report.Failures, 1)
	assert.EqualError(t, report.Failures[0], "warehouse.load: publish: broken")

	d.failOn("")
	assert.Equal(t, []string{"load 1T00 1b: not yet published"}, d.dryRun())
	assert.Zero(t, d.expect().Ran)
	assert.Equal(t, map[string]int{"1a": 3, "1b": 3, "2a": 4, "2b": 4}, d.live)
}

func TestPublisherNeverSeesAFailedPartsOldResult(t *testing.T) {
	d := newTwoDays(t, newHome(t))
	d.expect(everything...)
	d.arrive(june(2, 5), 1)
	d.failOn("rollup 2T00 b")
	d.expect("map 2T05 all", "reduce 2T05 all", "rollup 2T00 a", "rollup 2T00 b", "load 2a")
}

func TestDependantOfAPublisher(t *testing.T) {
	d := newTwoDays(t, newHome(t))
	d.request = request(t, d.engine, "daily", june(2, 0), june(2, 0))
	d.expect("map 2T05 all", "reduce 2T05 all", "rollup 2T00 a", "rollup 2T00 b", "load 2a", "load 2b", "export 2T00 all")

	d.request = request(t, d.engine, "daily", june(1, 0), june(2, 0))
	d.expect("map 1T03 all", "map 1T04 all", "reduce 1T03 all", "reduce 1T04 all",
		"rollup 1T00 a", "rollup 1T00 b", "load 1a", "load 1b", "export 1T00 all")
	d.expect()
}

func TestProgress(t *testing.T) {
	d := newTwoDays(t, newHome(t))
	var last scheduler.Progress
	d.request.Progress = func(p scheduler.Progress) {
		assert.GreaterOrEqual(t, p.Done, last.Done)
		assert.LessOrEqual(t, p.Done, p.Total)
		last = p
	}
	d.expect(everything...)
	assert.Equal(t, scheduler.Progress{Steps: 99, Settled: 99, Done: 99 + 42, Total: 99 + 42}, last)
}

// single opens an engine on one daily task, with a request for June 1.
func single(t testing.TB, h home, settings string, j scheduler.Job) (*scheduler.Engine, scheduler.Request) {
	engine := h.open(t, scheduler.Jobs{"j": j}, map[string]string{"d": "schedule: '@daily'\ntasks: {t: {job: j" + settings + "}}"})
	return engine, request(t, engine, "d", june(1, 0), june(1, 0))
}

func planned(names ...string) func(scheduler.Step, scheduler.Upstream) ([]scheduler.Part, error) {
	return func(scheduler.Step, scheduler.Upstream) ([]scheduler.Part, error) { return parts(1, names...), nil }
}

func succeed(context.Context, scheduler.Attempt) (scheduler.Output, error) {
	return scheduler.Output{}, nil
}

func TestFaultyJobsFail(t *testing.T) {
	for want, j := range map[string]job{
		"part a: panic: oops": {planned("a"), func(context.Context, scheduler.Attempt) (scheduler.Output, error) { panic("oops") }},
		"plan: panic: oops":   {plan: func(scheduler.Step, scheduler.Upstream) ([]scheduler.Part, error) { panic("oops") }},
		"two parts are named": {planned("a", "a"), succeed},
		"is not UTF-8":        {planned("\xff"), succeed},
		"encode output": {planned("a"), func(context.Context, scheduler.Attempt) (scheduler.Output, error) {
			return scheduler.Output{Manifest: json.RawMessage("{")}, nil
		}},
		"timed out after 1ms": {planned("a"), func(ctx context.Context, _ scheduler.Attempt) (scheduler.Output, error) {
			<-ctx.Done()
			return scheduler.Output{}, ctx.Err()
		}},
	} {
		timeout := cmp.Or(regexp.MustCompile(`\d+ms`).FindString(want), "1h")
		engine, request := single(t, newHome(t), ", timeout: "+timeout, j)
		report, err := engine.Run(t.Context(), request)
		require.NoError(t, err)
		require.Len(t, report.Failures, 1, want)
		assert.ErrorContains(t, report.Failures[0], want)
	}
}

func TestRetriesAndWarnings(t *testing.T) {
	ids := map[string]bool{}
	engine, request := single(t, newHome(t), ", retries: 2, retry_delay: 1ms", job{planned("a"), func(_ context.Context, a scheduler.Attempt) (scheduler.Output, error) {
		if ids[a.ID] = true; len(ids) < 3 {
			return scheduler.Output{}, errBroken
		}
		return scheduler.Output{Warnings: []string{"damage"}}, nil
	}})
	for _, first := range []bool{true, false} {
		report, err := engine.Run(t.Context(), request)
		require.NoError(t, err)
		assert.Empty(t, report.Failures)
		assert.Equal(t, []scheduler.Warning{{Step: request.Targets[0], Part: "a", Text: "damage", New: first}}, report.Warnings)
	}
}

func TestCancellationKeepsFinishedParts(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stuck atomic.Int32
	h, plan := newHome(t), planned("done", "b", "c", "d")
	engine, request := single(t, h, "", job{plan, func(ctx context.Context, a scheduler.Attempt) (scheduler.Output, error) {
		if a.Part.Name == "done" {
			return scheduler.Output{}, nil
		}
		if stuck.Add(1) == 2 { // on both workers, so the first part has ended
			cancel()
		}
		<-ctx.Done()
		return scheduler.Output{}, ctx.Err()
	}})
	report, err := engine.Run(ctx, request)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, scheduler.Report{Ran: 1}, report)
	assert.EqualValues(t, 2, stuck.Load())

	engine, request = single(t, h, "", job{plan, succeed})
	request.Progress = func(p scheduler.Progress) { require.Zero(t, p.Waiting) }
	report, err = engine.Run(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, scheduler.Report{Ran: 3, UpToDate: 1}, report)
}

func TestAttemptsTravelAsJSON(t *testing.T) {
	sent := scheduler.Attempt{Job: "load", Step: scheduler.Step{DAG: "d", Task: "t", Interval: scheduler.Always}, Part: parts(1, "a")[0]}
	text, err := json.Marshal(sent)
	require.NoError(t, err)
	var received scheduler.Attempt
	require.NoError(t, json.Unmarshal(text, &received))
	assert.Equal(t, sent, received)
}

func BenchmarkEmptyYear(b *testing.B) {
	engine := newPipeline(b, homeIn(b.TempDir()), nil).engine()
	year := request(b, engine, "warehouse", june(1, 0), june(365, 0))
	for b.Loop() {
		_, err := engine.Run(b.Context(), year)
		require.NoError(b, err)
	}
}

// BenchmarkCommittedStep leases and commits 100 steps that do nothing.
func BenchmarkCommittedStep(b *testing.B) {
	engine, _ := single(b, homeIn(b.TempDir()), "", job{planned("a"), succeed})
	days := request(b, engine, "d", june(1, 0), june(100, 0))
	days.Force = true
	for b.Loop() {
		report, err := engine.Run(b.Context(), days)
		require.NoError(b, err)
		require.Equal(b, 100, report.Ran)
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*100), "ms/step")
}
