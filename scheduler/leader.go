package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/scheduler/internal/agenda"
	"example.com/sprocket/scheduler/internal/state"
)

// leaderKey is the lease that stands for the lead. No DAG has an empty name.
var leaderKey = state.Key{Task: "leader"}

// Serve runs DAGs as time passes and data arrives, until the context ends. Of all
// engines that serve from one run state, one leads and the rest stand by. It logs
// faults and tries again. It calls idle, on its own goroutine, when work has ceased.
//
// Leading only spares duplicate effort: two leaders would still commit each step once.
func (e *Engine) Serve(ctx context.Context, log *slog.Logger, idle func()) {
	for ctx.Err() == nil {
		if record, err := e.state.Get(ctx, leaderKey); err == nil && record.Busy {
			log.Info("standing by: another scheduler leads")
			idle()
		}
		leading, deposed := context.WithCancel(ctx)
		lease, err := e.acquire(ctx, leaderKey, idlePause, deposed)
		if err == nil {
			// Only a leader that stops in good order takes this status back: see [Engine.Lead].
			if err = lease.Commit(ctx, state.Commit{Status: state.Running}); err == nil {
				newLeader(e, log).lead(leading, idle)
			}
			if ctx.Err() != nil {
				err = lease.Finish(ctx, state.Commit{Status: state.Success})
			}
			err = errors.Join(err, lease.Release(ctx))
		}
		deposed()
		if err != nil && ctx.Err() == nil {
			log.Error("cannot reach the run state", "error", err)
			select {
			case <-ctx.Done():
			case <-time.After(5 * idlePause):
			}
		}
	}
}

// leader is a scheduler while it leads. All that it knows is in the run state, but
// for which runs it has under way. Its own goroutine owns all of it.
type leader struct {
	*Engine
	log *slog.Logger

	loads    map[string]agenda.Load
	underWay map[agenda.Key]bool
	alerts   int // hooks under way
	// ended brings what must be done after a goroutine of the leader's ends.
	ended chan func(context.Context) error

	cursors   map[string]agenda.Cursor
	positions map[string]string // of sources
	announced *library
	stamp     string // of the DAG folder at the last tick
	revision  int64  // at the last pass
	passed    time.Time
	complaint string
}

func newLeader(e *Engine, log *slog.Logger) *leader {
	return &leader{
		Engine: e, log: log, loads: map[string]agenda.Load{}, underWay: map[agenda.Key]bool{},
		ended: make(chan func(context.Context) error), positions: map[string]string{},
	}
}

func (l *leader) busy() bool { return len(l.underWay) > 0 || l.alerts > 0 }

func (l *leader) lead(ctx context.Context, idle func()) {
	const restAfter = 2 // quiet ticks
	quiet := 0
	l.complain(ctx, l.tick(ctx))
	l.log.Info("leading", "dags", len(l.library.Load().dags))
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case after := <-l.ended:
			quiet = 0
			if err := after(ctx); err != nil {
				l.complain(ctx, err)
			}
		case <-time.After(time.Until(time.Now().Truncate(idlePause).Add(idlePause))):
			l.complain(ctx, l.tick(ctx))
			if quiet++; quiet == restAfter && !l.busy() {
				idle()
			}
		}
	}
	for l.busy() {
		_ = (<-l.ended)(ctx) // it can start nothing now
	}
	l.log.Info("no longer leading")
}

// complain logs a fault, unless it is the same as the last.
func (l *leader) complain(ctx context.Context, err error) {
	if err == nil || ctx.Err() != nil {
		l.complaint = ""
	} else if err.Error() != l.complaint {
		l.complaint = err.Error()
		l.log.Error("will try again", "error", err)
	}
}

// tick looks for news, which costs little if there is none.
func (l *leader) tick(ctx context.Context) error {
	faults := errors.Join(l.reload(), l.watchSources(ctx))
	revision, err := l.state.Revision(ctx)
	// Schedules fire on the minute. Other times are met within a heartbeat, which is a write.
	sameMinute := l.now().Truncate(time.Minute).Equal(l.passed.Truncate(time.Minute))
	if err == nil && !sameMinute {
		err = l.adoptAlarms(ctx)
	}
	if err == nil && (revision != l.revision || !sameMinute) {
		err = l.pass(ctx)
	}
	return errors.Join(faults, err)
}

// reload reads the DAGs again once their files have changed and come to rest.
func (l *leader) reload() (err error) {
	stamp, last := l.config.Folder.Stamp(), l.stamp
	if l.stamp = stamp; stamp != l.library.Load().stamp && (stamp == last || last == "") {
		err = l.load()
	}
	if now := l.library.Load(); now != l.announced {
		if l.announced != nil {
			l.log.Info("reloaded", "dags", len(now.dags))
		}
		for _, name := range slices.Sorted(maps.Keys(now.faults)) {
			l.log.Error("left out", "dag", name, "error", now.faults[name])
		}
		l.announced, l.revision = now, 0
	}
	return err
}

// pass queues all that is owed, and starts what it can.
func (l *leader) pass(ctx context.Context) error {
	dags, now := l.library.Load(), l.now()
	l.revision = 0 // until the pass is whole
	revision, err := l.state.Revision(ctx)
	if err != nil {
		return err
	}
	if err := l.queueOwed(ctx, dags, revision, now); err != nil {
		return err
	}
	queues, err := l.state.Queues(ctx, now.Unix())
	if err != nil {
		return err
	}
	for _, queue := range queues {
		d := dags.dags[queue.DAG]
		if d != nil && queue.Overdue {
			err = errors.Join(err, l.markLate(ctx, d, now))
		}
		if d != nil && queue.Due {
			err = errors.Join(err, l.start(ctx, d.Name))
		}
	}
	if err == nil {
		l.revision, l.passed = revision, now
	}
	return err
}

// sharedBatch bounds the runs that are published together: a month of hours.
const sharedBatch = 744

// start begins as many of a DAG's due runs as it has room for.
func (l *leader) start(ctx context.Context, name string) error {
	dags, now := l.library.Load(), l.now().Unix()
	d, size := dags.dags[name], 1
	if d == nil || l.cursors[name].Paused {
		return nil
	}
	if d.shared {
		size = sharedBatch
	}
	due, err := l.state.Due(ctx, name, now, 2*d.Concurrency*size)
	if err != nil {
		return err
	}
	due = slices.DeleteFunc(due, func(r agenda.Run) bool { return l.underWay[r.Key] })
	for _, batch := range agenda.Choose(d.DAG, due, l.loads[name], size, now) {
		l.launch(ctx, dags, d, batch)
	}
	return nil
}

func (l *leader) launch(ctx context.Context, dags *library, d *boundDAG, batch agenda.Batch) {
	s := &runScope{dag: d, runs: map[Interval]bool{}, reason: batch.Runs[0].Asked, backlog: !batch.Live}
	for _, run := range batch.Runs {
		s.runs[unixInterval(run.Start, run.End)], l.underWay[run.Key] = true, true
	}
	l.loads[d.Name] = l.loads[d.Name].With(batch, +1)
	go func() {
		ended, err := l.perform(ctx, dags, Request{run: s})
		l.ended <- func(ctx context.Context) error {
			l.loads[d.Name] = l.loads[d.Name].With(batch, -1)
			for _, run := range batch.Runs {
				delete(l.underWay, run.Key)
			}
			l.tell(batch, ended)
			switch {
			case err != nil && !errors.Is(err, ErrCancelled):
				l.revision = 0 // the next tick carries on, so that a fault cannot spin
				return err
			case d.shared:
				return l.pass(ctx) // its dependants have been waiting for this
			}
			return l.start(ctx, d.Name)
		}
	}()
}

func (l *leader) tell(batch agenda.Batch, ended runsEnded) {
	first, last, o := batch.Runs[0], batch.Runs[len(batch.Runs)-1], ended.outcome
	log := l.log.With("dag", first.DAG, "interval", unixInterval(first.Start, last.End))
	for _, warning := range ended.Warnings {
		if warning.New {
			log.Warn(warning.Text)
		}
	}
	log = log.With("reason", o.Reason, "took", o.Ended.Sub(o.Started).Round(time.Millisecond))
	switch {
	case !ended.news:
	case o.Status == agenda.Success:
		log.Info(string(o.Status))
	default:
		log.Warn(string(o.Status), "note", o.Note)
	}
}
