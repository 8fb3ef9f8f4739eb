package scheduler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sprocket/scheduler/dag"
)

// task is a task's definition, bound to its job and to the tasks that it needs.
type task struct {
	*dag.Task
	job       Job
	calendar  Calendar  // the job, if it is one
	publisher Publisher // likewise
	needs     []*task   // as in Needs
	depth     int       // the longest chain of needs above it
}

// bind returns the tasks of all DAGs, each after those that it needs.
func bind(dags []*dag.DAG, jobs Jobs) ([]*task, error) {
	definitions, err := dag.Order(dags)
	if err != nil {
		return nil, err
	}
	var (
		tasks  []*task
		byID   = map[dag.ID]*task{}
		faults []error
	)
	for _, definition := range definitions {
		t := &task{Task: definition, job: jobs[definition.Job]}
		if t.job == nil {
			known := strings.Join(slices.Sorted(maps.Keys(jobs)), ", ")
			faults = append(faults, t.Place.Errorf("there is no job %q: the jobs are %s", t.Job, known))
		}
		t.calendar, _ = t.job.(Calendar)
		t.publisher, _ = t.job.(Publisher)
		for _, need := range t.Needs {
			t.needs = append(t.needs, byID[need.On])
			t.depth = max(t.depth, byID[need.On].depth+1)
		}
		tasks, byID[t.ID()] = append(tasks, t), t
	}
	return tasks, errors.Join(faults...)
}

func (t *task) step(interval Interval) Step {
	return Step{DAG: t.DAG.Name, Task: t.Name, Interval: interval}
}

// intervals returns those of the task's intervals that overlap a window.
func (t *task) intervals(ctx context.Context, window Interval) ([]Interval, error) {
	switch {
	case t.publisher != nil:
		return []Interval{Always}, nil
	case t.calendar != nil:
		intervals, err := guard(func() ([]Interval, error) { return t.calendar.Intervals(ctx, window) })
		if err != nil {
			return nil, fmt.Errorf("intervals of %v: %w", t.ID(), err)
		}
		return intervals, nil
	case window.compare(Always) == 0:
		return nil, fmt.Errorf("%v has a schedule, so it cannot be needed for all time", t.ID())
	}
	var intervals []Interval
	for start := t.DAG.Schedule.Latest(window.Start); start.Before(window.End); {
		if len(intervals) == maxSteps {
			return nil, errTooManySteps
		}
		end := t.DAG.Schedule.Next(start)
		intervals, start = append(intervals, Interval{start, end}), end
	}
	return intervals, nil
}

// owed returns the intervals that must join any run that includes the task.
func (t *task) owed(ctx context.Context) ([]Interval, error) {
	if t.calendar == nil {
		return nil, nil
	}
	intervals, err := guard(func() ([]Interval, error) { return t.calendar.Owed(ctx) })
	if err != nil {
		return nil, fmt.Errorf("intervals owed by %v: %w", t.ID(), err)
	}
	return intervals, nil
}
