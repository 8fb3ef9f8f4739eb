package scheduler

import (
	"fmt"
	"sync/atomic"
	"time"

	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/scheduler/internal/agenda"
	"example.com/sprocket/scheduler/internal/fair"
)

// runScope is what a request for runs of a DAG may do, there and in the DAGs that
// it needs. That of a plain request is nil.
type runScope struct {
	dag     *boundDAG
	runs    map[Interval]bool
	reason  Reason
	backlog bool
	// retry redoes the runs' failed steps, and force all those of some tasks.
	retry bool
	force map[*task]bool
	// past says that the run has been done once, and is only being restated.
	past    bool
	cursors map[string]agenda.Cursor

	worked atomic.Bool // some task of the DAG was tried
}

func (s *runScope) why() Reason {
	if s == nil {
		return Backfill
	}
	return s.reason
}

func (s *runScope) place(t *task) fair.Place {
	return fair.Place{Backlog: s != nil && s.backlog, Priority: t.Priority}
}

func (s *runScope) noteWork(t *task) {
	if s != nil && t.DAG == s.dag.DAG {
		s.worked.Store(true)
	}
}

// options says what is redone of a step. Asking that of a run asks nothing of
// other runs that it needs.
func (r Request) options(n *node) planOptions {
	s := r.run
	if s == nil || n.task.DAG != s.dag.DAG || !n.task.shared && !s.runs[n.step.Interval] {
		return planOptions{force: r.Force}
	}
	return planOptions{force: s.force[n.task], retry: s.retry}
}

// hold says why a step may not run its stale parts now, if it may not.
func (s *runScope) hold(p *plan, now time.Time) *Hold {
	step, t := p.node.step, p.node.task
	if s == nil || len(p.stale) == 0 {
		return nil
	}
	if t.DAG != s.dag.DAG && s.cursors[t.DAG.Name].Paused {
		return &Hold{step, t.DAG.Name + " is paused", now.Add(time.Hour)} // or until it is resumed
	}
	if t.shared || t.calendar != nil {
		return nil
	}
	if ready, last := t.readyAt(step.Interval); ready.After(now) {
		return &Hold{step, fmt.Sprintf("the interval of %v ends at %s", last.ID(), ready.In(s.dag.Zone).Format(time.RFC3339)), ready}
	}
	if s.past && t.Kind == dag.Shell && p.record.Version == 0 {
		return &Hold{Step: step, Why: "it has never run, and history is only run on request"}
	}
	return nil
}
