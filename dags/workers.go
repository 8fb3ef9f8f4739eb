package dags

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/catalog"
)

// Queues takes attempts to the [Worker] processes of other machines.
type Queues interface {
	Execute(ctx context.Context, queue string, attempt scheduler.Attempt) (scheduler.Output, error)
}

// shipped is a part's input with the settings that jobs read. Results must follow
// from the settings that they were planned and fingerprinted with, whatever a
// worker's own file says.
type shipped struct {
	Warehouse config.Warehouse `json:"warehouse"`
	Forecast  config.Forecast  `json:"forecast"`
	Input     json.RawMessage  `json:"input,omitempty"`
}

// dispatcher sends every job to its queue, but for chores, which work on the run state.
type dispatcher struct {
	config config.Config
	jobs   scheduler.Jobs
	queues Queues
}

func (d dispatcher) Execute(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	switch d.jobs[attempt.Job].(type) {
	case chore, digestJob, monitorJob:
		return d.jobs.Execute(ctx, attempt)
	}
	attempt.Part.Input = encode(shipped{d.config.Warehouse, d.config.Forecast, attempt.Part.Input})
	return d.queues.Execute(ctx, queueOf(d.config.Temporal.Queues, attempt.Part.Name), attempt)
}

// queueOf goes by a part's name, as in partition-3, bucket-3, shard-3 or shard-3/2026-06-01.
func queueOf(queues map[string]config.Queue, part string) string {
	part, _, _ = strings.Cut(part, "/")
	kind, digits, _ := strings.Cut(part, "-")
	if number, err := strconv.Atoi(digits); err == nil {
		for name, queue := range queues {
			if (kind == "partition" || kind == "bucket") && slices.Contains(queue.Partitions, number) ||
				kind == "shard" && slices.Contains(queue.Shards, number) {
				return name
			}
		}
	}
	return config.DefaultQueue
}

// Worker runs the attempts that a [Pipeline] has sent to a queue. It plans and commits nothing.
type Worker struct{ env *env }

// OpenWorker connects to what jobs read.
func OpenWorker(ctx context.Context, settings config.Config, files store.Store, source *catalog.Catalog) (*Worker, error) {
	e, err := openEnv(ctx, settings, files, source)
	return &Worker{e}, err
}

// Close disconnects.
func (w *Worker) Close() error { return w.env.arrivals.Close() }

// Execute implements [scheduler.Executor].
func (w *Worker) Execute(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	in, err := inputOf[shipped](attempt)
	if err != nil {
		return scheduler.Output{}, err
	}
	e := *w.env
	e.config.Warehouse, e.config.Forecast, attempt.Part.Input = in.Warehouse, in.Forecast, in.Input
	jobs := e.jobs()
	// A sample looks its logs up in the index, and a worker may have one of its own.
	if sample, ok := jobs[attempt.Job].(sampleJob); ok {
		if err := sample.Refresh(ctx); err != nil {
			return scheduler.Output{}, err
		}
	}
	return jobs.Execute(ctx, attempt)
}
