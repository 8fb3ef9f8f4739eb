package dags

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"example.com/sprocket/jobs/capacity"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/jobs/querybench"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/warehouse/report"
)

// How many of each DAG's runs are read: by the hourly task, which must miss none of a DAG
// that fires each minute and starts with what past it can get, and by a glance in between.
const (
	runsNoted   = 1500
	runsGlanced = 10
)

// Capacity returns the gauges of the 50% rule.
func (p *Pipeline) Capacity(ctx context.Context, now time.Time) ([]capacity.Gauge, error) {
	history, present, err := p.readCapacity(ctx, now, runsGlanced)
	if err != nil {
		return nil, err
	}
	return history.Assess(present), nil
}

func (p *Pipeline) checkCapacity(ctx context.Context, now time.Time) ([]monitor.Finding, error) {
	gauges, err := p.Capacity(ctx, now)
	return capacity.Findings(gauges), err
}

func (p *Pipeline) notePeaks(ctx context.Context, _ io.Writer) error {
	now := time.Now()
	history, present, err := p.readCapacity(ctx, now, runsNoted)
	if err != nil {
		return err
	}
	history.Note(present)
	logsErr := history.NoteLogs(ctx, p.env.node, now) // which must not lose what servers will soon forget
	return errors.Join(logsErr, history.Write(ctx, p.env.files, now))
}

func (p *Pipeline) readCapacity(ctx context.Context, now time.Time, runs int) (_ *capacity.History, present capacity.Present, err error) {
	present.Now = now
	if present.Servers, err = capacity.Servers(ctx, p.env.files, now); err != nil {
		return nil, present, err
	}
	statuses, err := p.DAGs(ctx)
	if err != nil {
		return nil, present, err
	}
	for _, status := range statuses {
		if status.DAG == nil || status.Paused {
			continue
		}
		latest, err := p.Runs(ctx, status.Name, "", runs)
		if err != nil {
			return nil, present, err
		}
		present.DAGs = append(present.DAGs, timesOf(status.DAG, latest, now))
	}
	history, err := capacity.Read(ctx, p.env.files)
	return history, present, err
}

// timesOf keeps the runs that worked on what was then the latest interval. Others are
// backfills and restatements, which go many at once and were promised for no time.
func timesOf(d *dag.DAG, runs []scheduler.RunStatus, now time.Time) capacity.DAG {
	timed := capacity.DAG{Name: d.Name, Deadline: d.Deadline, Stated: d.Deadline > 0}
	if !timed.Stated {
		timed.Deadline = shortestInterval(d, now)
	}
	for _, run := range runs {
		done := run.Status == "success" || run.Status == "stale"
		if done && run.Reason != scheduler.Backfill && run.Started.Before(d.Schedule.Next(run.Interval.End)) {
			timed.Runs = append(timed.Runs, capacity.Run{Started: run.Started, Ended: run.Ended})
		}
	}
	return timed
}

// shortestInterval looks at the next few, so that a weekend or a night off does not lengthen a deadline.
func shortestInterval(d *dag.DAG, now time.Time) time.Duration {
	const looked = 24
	firing, shortest := d.Schedule.Next(now), time.Duration(math.MaxInt64)
	for range looked {
		next := d.Schedule.Next(firing)
		firing, shortest = next, min(shortest, next.Sub(firing))
	}
	return shortest
}

func (p *Pipeline) replayQueries(ctx context.Context, log io.Writer) error {
	reporter, err := report.Open(ctx, p.env.node, p.env.catalog)
	if err != nil {
		return err
	}
	defer reporter.Close()
	results, err := querybench.Job{Reporter: reporter, Book: p.queries, Budget: querybench.Budget}.Run(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(log, "queries replayed: %d; 'sprocket queries benchmark' ranks them\n", len(results))
	return p.queries.Trim(ctx, time.Now()) // for a home where nobody has asked anything since
}
