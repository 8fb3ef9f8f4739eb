package scheduler_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/scheduler"
)

// together runs a request on several engines at once.
func together(t *testing.T, request scheduler.Request, engines ...*scheduler.Engine) {
	var runs sync.WaitGroup
	for _, engine := range engines {
		runs.Go(func() {
			report, err := engine.Run(t.Context(), request)
			assert.NoError(t, err)
			assert.Empty(t, report.Failures)
		})
	}
	runs.Wait()
}

func TestEnginesShareTheWork(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		d := newTwoDays(t, home{t.TempDir(), source})
		together(t, d.request, d.engine, d.engine, d.pipeline.engine())
		assert.ElementsMatch(t, everything, d.takeRan())
		assert.Equal(t, 1, d.published)
	})
}

func TestRequestsShareWorkers(t *testing.T) {
	var busy atomic.Int32
	engine, _ := single(t, newHome(t), "", job{planned("a", "b", "c"), func(context.Context, scheduler.Attempt) (scheduler.Output, error) {
		defer busy.Add(-1)
		assert.LessOrEqual(t, busy.Add(1), int32(2))
		return scheduler.Output{}, os.WriteFile(t.TempDir()+"/work", nil, 0o600)
	}})
	together(t, request(t, engine, "d", june(1, 0), june(20, 0)), engine, engine, engine)
}

// A slow run has read its inputs when a log arrives and a quick run overtakes it.
func TestSlowRunNeverUndoesAQuickOne(t *testing.T) {
	for _, task := range []string{"map", "load"} {
		t.Run(task, func(t *testing.T) {
			mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
				d := newTwoDays(t, home{t.TempDir(), source})
				quick := d.pipeline.engine()
				var overtaken atomic.Bool
				d.planned = func(step scheduler.Step) {
					if step.Task == task && step.Interval.Overlaps(hourOf(2, 5)) && !overtaken.Swap(true) {
						d.arrive(june(2, 5), 1)
						together(t, d.request, quick)
					}
				}
				together(t, d.request, d.engine)
				assert.Equal(t, map[string]int{"1a": 3, "1b": 3, "2a": 5, "2b": 5}, d.live)
				assert.Equal(t, 1, d.published)
				d.takeRan()
				d.expect()
			})
		})
	}
}

func hourOf(day, hour int) scheduler.Interval {
	return scheduler.Interval{Start: june(day, hour), End: june(day, hour+1)}
}

func TestReplacedUpstreamIsPlannedAgain(t *testing.T) {
	d := newTwoDays(t, newHome(t))
	other := d.pipeline.engine()
	var replaced atomic.Bool
	d.planned = func(step scheduler.Step) {
		if step.Task == "load" && !replaced.Swap(true) {
			d.arrive(june(2, 5), 1)
			together(t, scheduler.Request{Targets: []scheduler.Step{{DAG: "warehouse", Task: "reduce", Interval: hourOf(2, 5)}}}, other)
		}
	}
	d.expect(append([]string{"map 2T05 all", "reduce 2T05 all", "rollup 2T00 a", "rollup 2T00 b"}, everything...)...)
	assert.Equal(t, map[string]int{"1a": 3, "1b": 3, "2a": 5, "2b": 5}, d.live)
}

// The pipeline itself checks that what is published is consistent and never
// goes back.
func TestRunsEndThoughLogsKeepArriving(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		d := newTwoDays(t, home{t.TempDir(), source})
		d.planned = func(step scheduler.Step) {
			if step.Task == "map" && step.Interval.Start.Hour() < 3 {
				d.arrive(step.Interval.Start, 1)
			}
		}
		engines := []*scheduler.Engine{d.engine, d.pipeline.engine(), d.pipeline.engine()}
		for round := range 4 {
			d.request.Force = round == 3
			together(t, d.request, engines...)
		}
		assert.Greater(t, d.live["2a"], 4)
	})
}

const holderHome = "SCHEDULER_TEST_HOLDER_HOME"

func TestKilledHolderIsReplacedAtOnce(t *testing.T) {
	if dir := os.Getenv(holderHome); dir != "" {
		holdUntilKilled(t, dir)
		return
	}
	h := newHome(t)
	holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	holder.Env = append(os.Environ(), holderHome+"="+h.dir)
	_, err := holder.StdinPipe()
	require.NoError(t, err)
	output, err := holder.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, holder.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "holding\n", line)

	engine, request := single(t, h, "", job{planned("a"), succeed})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request.Progress = func(p scheduler.Progress) {
		if p.Waiting > 0 {
			cancel()
		}
	}
	_, err = engine.Run(ctx, request)
	require.ErrorIs(t, err, context.Canceled, "a living holder is waited for")

	require.NoError(t, holder.Process.Kill())
	require.Error(t, holder.Wait())
	request.Progress = func(p scheduler.Progress) { require.Zero(t, p.Waiting) }
	report, err := engine.Run(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, scheduler.Report{Ran: 1}, report)
}

func holdUntilKilled(t *testing.T, dir string) {
	engine, request := single(t, homeIn(dir), "", job{planned("a"), func(context.Context, scheduler.Attempt) (scheduler.Output, error) {
		fmt.Println("holding")
		_, err := io.ReadAll(os.Stdin) // so that it cannot outlive the test
		return scheduler.Output{}, err
	}})
	together(t, request, engine)
}
