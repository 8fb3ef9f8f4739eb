package scheduler_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/ramdisk"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/dag"
)

// home is what engines share.
type home struct {
	dir   string
	state sqldb.Source
}

func newHome(t testing.TB) home { return homeIn(ramdisk.TempDir(t)) }

func homeIn(dir string) home { return home{dir, sqldb.Source{File: filepath.Join(dir, "state.db")}} }

func (h home) store() store.Folder { return store.Folder(filepath.Join(h.dir, "store")) }

func (h home) locks() string { return filepath.Join(h.dir, "locks") }

// open starts an engine of two workers on DAG files, given by name.
func (h home) open(t testing.TB, jobs scheduler.Jobs, files map[string]string) *scheduler.Engine {
	t.Helper()
	config := scheduler.Config{Jobs: jobs, State: h.state, Locks: h.locks(), Store: h.store(), Workers: 2}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		d, err := dag.Parse(name+".yaml", []byte(files[name]))
		require.NoError(t, err)
		config.DAGs = append(config.DAGs, d)
	}
	engine, err := scheduler.Open(t.Context(), config)
	require.NoError(t, err)
	engine.SetClock(func() time.Time { return june(1, 0).AddDate(5, 0, 0) })
	t.Cleanup(func() { assert.NoError(t, engine.Close()) })
	return engine
}

// job is a [scheduler.Job] made of functions.
type job struct {
	plan func(scheduler.Step, scheduler.Upstream) ([]scheduler.Part, error)
	run  func(context.Context, scheduler.Attempt) (scheduler.Output, error)
}

func (j job) Plan(_ context.Context, step scheduler.Step, up scheduler.Upstream) ([]scheduler.Part, error) {
	return j.plan(step, up)
}

func (j job) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	return j.run(ctx, attempt)
}

func june(day, hour int) time.Time { return time.Date(2026, 6, day, hour, 0, 0, 0, time.UTC) }

func request(t testing.TB, engine *scheduler.Engine, name string, from, to time.Time) scheduler.Request {
	t.Helper()
	intervals, err := engine.Intervals(t.Context(), name, from, to)
	require.NoError(t, err)
	targets, err := engine.Targets(t.Context(), name, intervals)
	require.NoError(t, err)
	return scheduler.Request{Targets: targets}
}

var pipelineDAGs = map[string]string{
	"warehouse": `
schedule: "0 * * * *"
concurrency: 2
tasks:
  map:    {job: map}
  reduce: {job: reduce, needs: [map]}
  rollup: {job: rollup, needs: [reduce]}
  load:   {job: load, needs: [reduce, rollup]}`,
	"daily": `
schedule: "@daily"
tasks:
  export: {job: export, needs: [warehouse.load]}`,
}

// pipeline is a model of the warehouse, which adds up a number for each hour.
// Every part's fingerprint and digest are its sum.
type pipeline struct {
	home
	t testing.TB
	// before is called with each attempt's name, and may fail it.
	before func(ctx context.Context, name string) error
	// planned is called after a step's inputs have been read.
	planned func(scheduler.Step)

	mu        sync.Mutex
	logs      map[time.Time]int
	journal   []time.Time    // the hour of each arrival
	live      map[string]int // by day and shard
	ran       []string
	published int
}

func newPipeline(t testing.TB, h home, logs map[time.Time]int) *pipeline {
	return &pipeline{
		home: h, t: t, logs: logs, live: map[string]int{},
		before: func(context.Context, string) error { return nil }, planned: func(scheduler.Step) {},
	}
}

func (p *pipeline) engine() *scheduler.Engine { return p.open(p.t, p.jobs(), pipelineDAGs) }

func (p *pipeline) jobs() scheduler.Jobs {
	return scheduler.Jobs{
		"map":    logReader{job{p.planMap, p.run}, p},
		"reduce": job{planSum("map", "all"), p.run},
		"rollup": utcDays{job{planSum("reduce", "a", "b"), p.run}},
		"load":   loader{job{p.planLoad, p.run}, p},
		"export": job{planExport, p.run},
	}
}

// arrive adds to an hour's logs.
func (p *pipeline) arrive(hour time.Time, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.logs[hour] += n
	p.journal = append(p.journal, hour)
}

// takeRan returns the names of the attempts since it was last called.
func (p *pipeline) takeRan() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	ran := p.ran
	p.ran = nil
	return ran
}

func parts(sum int, names ...string) (parts []scheduler.Part) {
	for _, name := range names {
		if sum != 0 {
			parts = append(parts, scheduler.Part{Name: name, Fingerprint: strconv.Itoa(sum), Cost: int64(sum)})
		}
	}
	return parts
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func sum(results []scheduler.Result, within scheduler.Interval) (total int) {
	for _, result := range results {
		for _, part := range result.Parts {
			if result.Step.Interval.Overlaps(within) {
				total += number(part.Digest)
			}
		}
	}
	return total
}

func (p *pipeline) planMap(step scheduler.Step, _ scheduler.Upstream) ([]scheduler.Part, error) {
	p.mu.Lock()
	n := p.logs[step.Interval.Start]
	p.mu.Unlock()
	p.planned(step)
	return parts(n, "all"), nil
}

func planSum(need string, names ...string) func(scheduler.Step, scheduler.Upstream) ([]scheduler.Part, error) {
	return func(step scheduler.Step, up scheduler.Upstream) ([]scheduler.Part, error) {
		return parts(sum(up[need], step.Interval), names...), nil
	}
}

func (p *pipeline) planLoad(step scheduler.Step, up scheduler.Upstream) (changed []scheduler.Part, _ error) {
	defer p.planned(step)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, day := range up["rollup"] {
		for _, shard := range day.Parts {
			assert.Equal(p.t, sum(up["reduce"], day.Step.Interval), number(shard.Digest), "a rollup of other hours")
			if name := fmt.Sprint(int(day.Step.Interval.Start.Sub(june(0, 0)).Hours()/24), shard.Name); p.live[name] != number(shard.Digest) {
				changed = append(changed, parts(number(shard.Digest), name)...)
			}
		}
	}
	return changed, nil
}

func planExport(_ scheduler.Step, up scheduler.Upstream) ([]scheduler.Part, error) {
	return parts(number(up["warehouse.load"][0].Digest), "all"), nil
}

func (p *pipeline) run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	name := fmt.Sprintf("%s %s %s", attempt.Job, attempt.Step.Interval.Start.Format("2T15"), attempt.Part.Name)
	if attempt.Job == "load" {
		name = "load " + attempt.Part.Name
	}
	p.mu.Lock()
	p.ran = append(p.ran, name)
	p.mu.Unlock()
	if err := p.before(ctx, name); err != nil {
		return scheduler.Output{}, err
	}
	key := attempt.Job + "/" + attempt.ID
	output := scheduler.Output{Manifest: json.RawMessage(`{}`), Digest: attempt.Part.Fingerprint}
	switch attempt.Job {
	case "map":
		output.Scratch = []string{key}
	case "reduce", "rollup":
		output.Files = []string{key}
	default:
		return output, nil
	}
	return output, store.Put(ctx, p.store(), key, nil)
}

type logReader struct {
	job
	p *pipeline
}

func (logReader) Refresh(context.Context) error { return nil }

func (r logReader) Changes(_ context.Context, since string) (changed []scheduler.Interval, _ string, _ error) {
	r.p.mu.Lock()
	defer r.p.mu.Unlock()
	for _, hour := range r.p.journal[number(since):] {
		changed = append(changed, scheduler.Interval{Start: hour, End: hour.Add(time.Hour)})
	}
	return changed, strconv.Itoa(len(r.p.journal)), nil
}

type utcDays struct{ job }

func (utcDays) Intervals(_ context.Context, window scheduler.Interval) (days []scheduler.Interval, _ error) {
	for start := window.Start.Truncate(24 * time.Hour); start.Before(window.End); start = start.AddDate(0, 0, 1) {
		days = append(days, scheduler.Interval{Start: start, End: start.AddDate(0, 0, 1)})
	}
	return days, nil
}

func (utcDays) Owed(context.Context) ([]scheduler.Interval, error) { return nil, nil }

type loader struct {
	job
	p *pipeline
}

func (l loader) Publish(ctx context.Context, parts []scheduler.PartResult) error {
	if err := l.p.before(ctx, "publish"); err != nil {
		return err
	}
	l.p.mu.Lock()
	defer l.p.mu.Unlock()
	l.p.published++
	for _, part := range parts {
		assert.GreaterOrEqual(l.p.t, number(part.Digest), l.p.live[part.Name], "an older sum replaces a newer")
		l.p.live[part.Name] = number(part.Digest)
	}
	return nil
}

func (loader) Digest(_ context.Context, _ scheduler.Interval, up scheduler.Upstream) (string, error) {
	return strconv.Itoa(sum(up["reduce"], scheduler.Always)), nil
}
