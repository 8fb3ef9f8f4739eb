package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/scheduler/internal/agenda"
	"example.com/sprocket/scheduler/internal/state"
)

// Runs are queued for three causes: time has passed, data has arrived from outside,
// or another DAG's result has changed. Each has a durable mark of how far it has
// been dealt with, which moves in the transaction that queues the runs.

// queueOwed queues the runs that time and changed results call for.
func (l *leader) queueOwed(ctx context.Context, dags *library, revision int64, now time.Time) (err error) {
	if l.cursors, err = l.state.Cursors(ctx); err != nil {
		return err
	}
	news, err := l.readNews(ctx, dags, revision)
	if err != nil {
		return err
	}
	var edits []func(*state.Tx)
	for _, d := range dags.dags {
		before := l.cursors[d.Name]
		owed, after := agenda.Owed(d.DAG, before, now.Unix())
		var changed []Interval
		switch {
		case len(d.foreign) == 0:
			after.Changes = 0
		case before.Changes == 0:
			after.Changes = revision
		case news.latest > before.Changes && !l.publishing(d.foreign):
			if changed, err = news.reaching(ctx, d.foreign, before.Changes); err != nil {
				return err
			}
			after.Changes = revision
		}
		if after != before {
			edits = append(edits, func(tx *state.Tx) { queue(tx, d, owed, changed, after) })
		}
	}
	// Pauses were set by a clock that may have been wrong, or by a scheduler that
	// someone has restarted in the hope of better.
	if l.passed.IsZero() || now.Unix() < l.passed.Unix() {
		edits = append(edits, func(tx *state.Tx) { tx.EditQueued(func(r *agenda.Run) { r.Due = 0 }) })
	}
	if len(edits) == 0 {
		return nil
	}
	return l.state.Update(ctx, func(tx *state.Tx) {
		for _, edit := range edits {
			edit(tx)
		}
	})
}

func queue(tx *state.Tx, d *boundDAG, owed []agenda.Key, changed []Interval, to agenda.Cursor) {
	tx.EditCursor(d.Name, func(c *agenda.Cursor) { c.Seen, c.Through, c.Changes = to.Seen, to.Through, to.Changes })
	hasReport := slices.ContainsFunc(d.Tasks, func(t *dag.Task) bool { return t.Kind == dag.Report })
	for _, window := range changed {
		if hasReport && !window.isAlways() { // which reads the hours before its run's interval too
			window.End = midnights(d.DAG).Next(window.End.Add(-time.Second))
		}
		tx.EditRuns(runKey(d.Name, window), func(r *agenda.Run) { r.Ask(agenda.Restatement) })
	}
	for _, key := range owed {
		tx.EditRun(key, func(r *agenda.Run) {
			// What ended before the DAG was known was never promised for any time.
			if r.Ask(agenda.Scheduled); d.Deadline > 0 && key.End > to.Seen && !r.Status.Done() {
				r.Deadline = key.End + int64(d.Deadline/time.Second)
			}
		})
	}
}

// publishing reports whether this scheduler is making shared steps that some tasks
// are or need. Restating their dependants meanwhile would publish piecemeal.
func (l *leader) publishing(tasks []*task) bool {
	return slices.ContainsFunc(tasks, func(t *task) bool { return t.shared && l.loads[t.DAG.Name] != agenda.Load{} })
}

// news is the results that have changed since the furthest-behind DAG last heard.
type news struct {
	changes map[*task][]state.Change
	latest  int64
	reached map[newsSince][]Interval
}

type newsSince struct {
	task     *task
	revision int64
}

func (l *leader) readNews(ctx context.Context, dags *library, revision int64) (*news, error) {
	after := revision
	for _, d := range dags.dags {
		if heard := l.cursors[d.Name].Changes; len(d.foreign) > 0 && heard > 0 && !l.publishing(d.foreign) {
			after = min(after, heard)
		}
	}
	n := &news{changes: map[*task][]state.Change{}, reached: map[newsSince][]Interval{}}
	return n, l.state.Changes(ctx, after, revision, func(c state.Change) {
		n.latest = max(n.latest, c.Revision)
		if t := dags.byID[dag.ID{DAG: c.DAG, Task: c.Task}]; t != nil {
			n.changes[t] = append(n.changes[t], c)
		}
	})
}

// reaching returns the times for which a dependant of some tasks may be affected
// by changes after a revision. That includes changes further up, as the steps
// between may belong to no run, and so be redone only when a dependant asks.
func (n *news) reaching(ctx context.Context, tasks []*task, after int64) (windows []Interval, _ error) {
	for _, t := range tasks {
		reached, known := n.reached[newsSince{t, after}]
		if !known {
			var err error
			if reached, err = n.reachingOne(ctx, t, after); err != nil {
				return nil, err
			}
			n.reached[newsSince{t, after}] = reached
		}
		windows = append(windows, reached...)
	}
	return union(windows), nil
}

func (n *news) reachingOne(ctx context.Context, t *task, after int64) (windows []Interval, _ error) {
	if t.publisher != nil { // whose digest is of just the time asked for
		return union(n.published(t, after)), nil
	}
	above, err := n.reaching(ctx, t.needs, after)
	if err != nil {
		return nil, err
	}
	for _, window := range above {
		intervals, err := t.intervals(ctx, window)
		if err != nil {
			return nil, err
		}
		windows = append(windows, intervals...)
	}
	return union(append(windows, n.of(t, after)...)), nil
}

func (n *news) published(t *task, after int64) []Interval {
	windows := n.of(t, after)
	for _, need := range t.needs {
		windows = append(windows, n.published(need, after)...)
	}
	return windows
}

func (n *news) of(t *task, after int64) (windows []Interval) {
	for _, c := range n.changes[t] {
		if c.Revision > after {
			windows = append(windows, unixInterval(c.Start, c.End))
		}
	}
	return windows
}

// watchSources queues the runs for which outside data has changed.
func (l *leader) watchSources(ctx context.Context) (faults error) {
	for _, t := range l.library.Load().tasks {
		if t.source == nil {
			continue
		}
		if err := l.watchSource(ctx, t); err != nil {
			faults = errors.Join(faults, fmt.Errorf("look for new input of %v: %w", t.ID(), err))
		}
	}
	return faults
}

func (l *leader) watchSource(ctx context.Context, t *task) (err error) {
	name := t.ID().String()
	since, known := l.positions[name]
	if !known {
		if since, err = l.state.Position(ctx, name); err != nil {
			return err
		}
		l.positions[name] = since
	}
	changed, position, err := t.source.Changes(ctx, since)
	if err != nil || position == since {
		return err
	}
	var intervals []Interval
	for _, window := range union(changed) {
		found, err := scheduled(t.DAG, window)
		if err != nil {
			return err
		}
		intervals = append(intervals, found...)
	}
	now := l.now()
	err = l.state.Update(ctx, func(tx *state.Tx) {
		// So that an interval left to the schedule below is one that it will ask for.
		tx.EditCursor(t.DAG.Name, func(c *agenda.Cursor) { c.Seen = cmp.Or(c.Seen, now.Unix()) })
		for _, interval := range intervals {
			if !interval.End.After(now) {
				tx.EditRun(runKey(t.DAG.Name, interval), func(r *agenda.Run) { r.Ask(agenda.Arrival) })
			}
		}
		tx.SetPosition(name, position)
	})
	if err == nil {
		l.positions[name] = position
	}
	return err
}

// markLate marks a DAG's runs that have missed their deadline, and calls its hook.
func (l *leader) markLate(ctx context.Context, d *boundDAG, now time.Time) error {
	var late []Interval
	var alarms []state.Alarm
	cause := fmt.Errorf("not done %v after its interval ended", d.Deadline)
	err := l.state.Update(ctx, func(tx *state.Tx) {
		tx.EditOverdue(d.Name, now.Unix(), func(r *agenda.Run) {
			interval := unixInterval(r.Start, r.End)
			r.Late, r.Deadline, late = true, 0, append(late, interval)
			alarms = append(alarms, alarmsFor(d.DAG, Step{DAG: d.Name, Interval: interval}, agenda.Scheduled, cause)...)
		})
		for _, alarm := range alarms {
			tx.Raise(alarm)
		}
	})
	if err != nil {
		return err
	}
	for _, interval := range late {
		l.log.Warn("late", "dag", d.Name, "interval", interval)
	}
	l.soundAside(ctx, d.DAG, alarms...)
	return nil
}
