package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/scheduler/internal/state"
)

// leaseTerm is how long others wait for a holder that has gone silent.
const leaseTerm = 30 * time.Second

// Config is what an [Engine] is made of.
type Config struct {
	DAGs []*dag.DAG
	Jobs Jobs
	// State is the database of results and leases.
	State sqldb.Source
	// Locks is the absolute path of a folder that this machine's engines share.
	Locks string
	// Store holds the files that outputs name.
	Store store.Store
	// Workers is how many attempts run at once, over all requests.
	Workers int
	// Executor runs attempts. If it is nil, Jobs does.
	Executor Executor
}

// Engine serves requests, any number at once.
type Engine struct {
	tasks    []*task // each after those that it needs
	state    *state.State
	store    store.Store
	executor Executor
	workers  chan struct{} // holds a token for each that is busy
}

// Open checks that the DAGs and jobs fit together, and connects to the state.
func Open(ctx context.Context, config Config) (*Engine, error) {
	if config.Workers < 1 {
		return nil, errors.New("the engine needs at least one worker")
	}
	tasks, err := bind(config.DAGs, config.Jobs)
	if err != nil {
		return nil, err
	}
	e := &Engine{tasks: tasks, store: config.Store, executor: config.Executor, workers: make(chan struct{}, config.Workers)}
	if e.executor == nil {
		e.executor = config.Jobs
	}
	if e.state, err = state.Open(ctx, config.State, config.Locks, leaseTerm); err != nil {
		return nil, err
	}
	return e, nil
}

// Close disconnects from the state. Call it after every request has returned.
func (e *Engine) Close() error { return e.state.Close() }

// Targets returns the steps of a DAG for its intervals that start from one date
// to another, inclusive, in its zone. Only the dates of from and to matter. A
// [Calendar] task has its steps that overlap those intervals.
func (e *Engine) Targets(ctx context.Context, dagName string, from, to time.Time) ([]Step, error) {
	var tasks []*task
	for _, t := range e.tasks {
		if t.DAG.Name == dagName {
			tasks = append(tasks, t)
		}
	}
	if len(tasks) == 0 {
		return nil, fmt.Errorf("there is no DAG named %q", dagName)
	}
	window := Interval{firstFiring(tasks[0].DAG, from), firstFiring(tasks[0].DAG, to.AddDate(0, 0, 1))}
	if !window.Start.Before(window.End) {
		return nil, nil
	}
	var targets []Step
	for _, t := range tasks {
		intervals, err := t.intervals(ctx, window)
		if err != nil {
			return nil, err
		}
		for _, interval := range intervals {
			targets = append(targets, t.step(interval))
		}
	}
	return targets, nil
}

// firstFiring returns a DAG's first firing on or after a date in its zone.
func firstFiring(d *dag.DAG, date time.Time) time.Time {
	dateOf := func(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC) }
	date = dateOf(date)
	// Start early and walk: the zone may have no midnight that day, or two.
	firing := d.Schedule.Next(date.AddDate(0, 0, -1))
	for dateOf(firing.In(d.Zone)).Before(date) {
		firing = d.Schedule.Next(firing)
	}
	return firing
}

// Keys lists the store keys that committed outputs name, in no set order. It
// cannot know those of attempts whose steps have yet to commit.
type Keys struct {
	Files, Scratch []string
}

// Keys returns what all results name, as of one moment.
func (e *Engine) Keys(ctx context.Context) (Keys, error) {
	var keys Keys
	err := e.state.EachResult(ctx, func(result []byte) error {
		parts, err := decodeParts(result)
		for _, part := range parts {
			keys.Files = append(keys.Files, part.Files...)
			keys.Scratch = append(keys.Scratch, part.Scratch...)
		}
		return err
	})
	if err != nil {
		return Keys{}, err
	}
	return keys, nil
}
