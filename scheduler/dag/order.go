package dag

import (
	"errors"
	"slices"
	"strings"
)

// Faults holds what is wrong with DAGs, by name.
type Faults map[string]error

// Add adds to a DAG's faults, unless err is nil.
func (f Faults) Add(name string, err error) {
	if err != nil {
		f[name] = errors.Join(f[name], err)
	}
}

// Order returns the tasks of the sound DAGs, each after those that it needs. A
// DAG is not sound if it is in faults, to which Order adds every need that is
// unknown, closes a cycle or is of a DAG that is not sound.
func Order(dags []*DAG, faults Faults) []*Task {
	for {
		s := sorter{tasks: map[ID]*Task{}, visited: map[*Task]bool{}, known: faults, found: Faults{}}
		dags = slices.DeleteFunc(slices.Clone(dags), func(d *DAG) bool { return faults[d.Name] != nil })
		for _, d := range dags {
			for _, task := range d.Tasks {
				s.tasks[task.ID()] = task
			}
		}
		for _, d := range dags {
			for _, task := range d.Tasks {
				s.visit(task, nil)
			}
		}
		if len(s.found) == 0 {
			return s.order
		}
		for name, err := range s.found {
			faults.Add(name, err)
		}
	}
}

type sorter struct {
	tasks        map[ID]*Task
	visited      map[*Task]bool
	order        []*Task
	known, found Faults
}

// visit orders a task that was reached by way of the tasks in path.
func (s *sorter) visit(task *Task, path []string) {
	if s.visited[task] {
		return
	}
	s.visited[task] = true
	path = append(path, task.ID().String())
	for _, need := range task.Needs {
		needed, cycle := s.tasks[need.On], slices.Index(path, need.On.String())
		switch name := task.DAG.Name; {
		case s.known[need.On.DAG] != nil:
			s.found.Add(name, need.Place.Errorf("%s needs %s, whose DAG has faults", task.Name, need.Name))
		case needed == nil:
			s.found.Add(name, need.Place.Errorf("%s needs %s, and there is no such task", task.Name, need.Name))
		case cycle >= 0:
			s.found.Add(name, need.Place.Errorf("a cycle: %s needs %s", strings.Join(path[cycle:], " needs "), need.On))
		default:
			s.visit(needed, path)
		}
	}
	s.order = append(s.order, task)
}
