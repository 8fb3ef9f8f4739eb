// Package dags holds the built-in DAGs and binds the jobs that they name to the
// scheduler. Jobs know nothing of the scheduler, nor it of ads: what a step's
// parts are, and what their fingerprints cover, is said here.
package dags

import (
	"context"
	"embed"
	"errors"
	"sync/atomic"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/corrections"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/placement"
	"example.com/sprocket/warehouse/querylog"
)

//go:embed *.yaml
var definitions embed.FS

// The warehouse DAG and its tasks.
const (
	Warehouse = "warehouse"

	mapTask    = "map"
	reduceTask = "reduce"
	rollupTask = "rollup"
	namesTask  = "names"
	probesTask = "probes"
	loadTask   = "load"
)

// Pipeline is a home's engine with the built-in DAGs and its users'.
type Pipeline struct {
	*scheduler.Engine
	Monitor *monitor.Monitor
	env     *env
	queries *querylog.Book
	weighed atomic.Pointer[weighing] // the last draft of a correction
}

// env is what jobs work with.
type env struct {
	config   config.Config
	files    store.Store
	node     *node.Node
	catalog  *catalog.Catalog
	arrivals *arrivals.Index
	networks *networkCache
	indexes  indexCache
	hours    *hoursCache
	watcher  *generation.Watcher // for plans, of which a run has thousands

	corrections corrections.Book
	placements  placement.Book
}

func openEnv(ctx context.Context, settings config.Config, files store.Store, source *catalog.Catalog) (*env, error) {
	index, err := arrivals.OpenHome(ctx, settings, files)
	if err != nil {
		return nil, err
	}
	return &env{
		config: settings, files: files, node: node.New(settings, files), catalog: source, arrivals: index,
		networks: new(networkCache), hours: new(hoursCache), indexes: newIndexCache(), watcher: new(generation.Watcher),
		corrections: corrections.Open(files), placements: placement.Open(files),
	}, nil
}

// jobs returns those that can run on any machine.
func (e *env) jobs() scheduler.Jobs {
	return scheduler.Jobs{
		"map": mapJob{e}, "reduce": reduceJob{e}, "rollup": rollupJob{e}, "names": namesJob{e}, "probes": probesJob{namesJob{e}}, "load": loadJob{e},
		"push": pushJob{e, true}, "quick-push": pushJob{e, false},
		"forecast-sample": sampleJob{e}, "forecast-project": projectJob{e}, "forecast-plan": planJob{e},
		"forecast-simulate": simulateJob{e}, "forecast-publish": publishForecastJob{e},
	}
}

// Open connects to a home's run state. Jobs run in this process.
func Open(ctx context.Context, settings config.Config, files store.Store, source *catalog.Catalog) (*Pipeline, error) {
	return OpenOn(ctx, settings, files, source, nil)
}

// OpenOn is [Open] with jobs sent to workers, unless queues is nil.
func OpenOn(ctx context.Context, settings config.Config, files store.Store, source *catalog.Catalog, queues Queues) (*Pipeline, error) {
	builtIn, err := parseBuiltIn()
	if err != nil {
		return nil, err
	}
	e, err := openEnv(ctx, settings, files, source)
	if err != nil {
		return nil, err
	}
	p, jobs := &Pipeline{env: e}, e.jobs()
	jobs["collect-garbage"], jobs["prune-history"] = chore(p.collectGarbage), chore(p.pruneHistory)
	jobs["compact-logs"], jobs["expire"] = chore(p.compactLogs), chore(p.expireData)
	jobs["sweep-erasures"] = chore(p.sweepErasures)
	jobs["note-peaks"], jobs["replay-queries"], jobs["send-digest"] = chore(p.notePeaks), chore(p.replayQueries), digestJob{p}
	jobs["monitor"], jobs["probe"] = monitorJob{p.checkAll}, monitorJob{p.probe}
	engine := scheduler.Config{
		DAGs:        builtIn,
		Folder:      dag.Folder(settings.Home.DAGs()),
		Jobs:        jobs,
		Sealed:      []string{Forecast, monitorDAG, "capacity", "query-benchmark", "digest"},
		Export:      e.export,
		Report:      e.report,
		CheckReport: checkReport,
		Env:         []string{"SPROCKET_HOME=" + string(settings.Home)},
		State:       sqldb.StateOf(settings),
		Locks:       settings.Home.Locks(),
		Store:       files,
		Workers:     settings.Workers,
		Pools:       settings.Scheduler.Pools,
	}
	if queues != nil {
		engine.Executor, engine.InFlight = dispatcher{settings, jobs, queues}, settings.Temporal.InFlight
	}
	if p.queries, err = querylog.Open(ctx, settings); err != nil {
		return nil, errors.Join(err, e.arrivals.Close())
	}
	if p.Engine, err = scheduler.Open(ctx, engine); err != nil {
		return nil, errors.Join(err, p.queries.Close(), e.arrivals.Close())
	}
	p.Monitor = OpenMonitor(ctx, settings)
	return p, nil
}

func parseBuiltIn() (dags []*dag.DAG, _ error) {
	files, err := definitions.ReadDir(".")
	for _, file := range files {
		text, err := definitions.ReadFile(file.Name())
		if err != nil {
			return nil, err
		}
		d, err := dag.Parse(file.Name(), text)
		if err != nil {
			return nil, err
		}
		dags = append(dags, d)
	}
	return dags, err
}

// Close disconnects from the run state.
func (p *Pipeline) Close() error {
	return errors.Join(p.Engine.Close(), p.Monitor.Close(), p.queries.Close(), p.env.arrivals.Close())
}
