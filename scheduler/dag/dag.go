// Package dag reads the definitions of DAGs and checks that they fit together.
package dag

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/scheduler/cron"
)

// DAG is a set of tasks on one schedule.
type DAG struct {
	Name     string
	Schedule *cron.Schedule
	Zone     *time.Location
	// Start is the first date to be run unasked, as midnight UTC, or else zero.
	Start   time.Time
	Catchup Catchup
	Tasks   []*Task // in the order of the file
}

// Catchup says which missed intervals are run unasked.
type Catchup string

// The ways to catch up.
const (
	CatchupAll    Catchup = "all"
	CatchupLatest Catchup = "latest"
)

// Task is work that is done for each interval.
type Task struct {
	DAG   *DAG
	Name  string
	Job   string
	Needs []Need
	// Retries is how many more times a part is tried after it fails.
	Retries int
	// Timeout limits each attempt, unless it is zero.
	Timeout time.Duration
	Place   Place
}

// ID returns the name by which other DAGs know the task.
func (t *Task) ID() ID { return ID{t.DAG.Name, t.Name} }

// ID identifies a task among all DAGs.
type ID struct{ DAG, Task string }

func (id ID) String() string { return id.DAG + "." + id.Task }

// Need is a task's dependency on another.
type Need struct {
	Name  string // as written
	On    ID
	Place Place
}

// Place is a line of a DAG file.
type Place struct {
	File string
	Line int
}

// Errorf describes a fault at the place.
func (p Place) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", p.File, p.Line, fmt.Errorf(format, args...))
}

// Order returns the tasks of all DAGs, each after those that it needs. It
// reports every need that is unknown or closes a cycle.
func Order(dags []*DAG) ([]*Task, error) {
	s := sorter{tasks: map[ID]*Task{}, visited: map[*Task]bool{}}
	for i, d := range dags {
		if slices.ContainsFunc(dags[:i], func(other *DAG) bool { return other.Name == d.Name }) {
			return nil, d.Tasks[0].Place.Errorf("another DAG is already named %s", d.Name)
		}
		for _, task := range d.Tasks {
			s.tasks[task.ID()] = task
		}
	}
	for _, d := range dags {
		for _, task := range d.Tasks {
			s.visit(task, nil)
		}
	}
	return s.order, errors.Join(s.faults...)
}

type sorter struct {
	tasks   map[ID]*Task
	visited map[*Task]bool
	order   []*Task
	faults  []error
}

// visit orders a task that was reached by way of the tasks in path.
func (s *sorter) visit(task *Task, path []string) {
	if s.visited[task] {
		return
	}
	s.visited[task] = true
	path = append(path, task.ID().String())
	for _, need := range task.Needs {
		if needed, ok := s.tasks[need.On]; !ok {
			s.faults = append(s.faults, need.Place.Errorf("%s needs %s, and there is no such task", task.Name, need.Name))
		} else if i := slices.Index(path, need.On.String()); i >= 0 {
			s.faults = append(s.faults, need.Place.Errorf("a cycle: %s needs %s", strings.Join(path[i:], " needs "), need.On))
		} else {
			s.visit(needed, path)
		}
	}
	s.order = append(s.order, task)
}
