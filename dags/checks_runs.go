package dags

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/scheduler"
)

const (
	// longestIdle is three of the monitor DAG's intervals.
	longestIdle = 15 * time.Minute
	// givenUpAfter keeps a run that nobody means to mend from hiding its DAG's next failure.
	givenUpAfter = 7 * 24 * time.Hour
	// missedFor is how long a missed deadline stays an alert, which is long enough to be in a digest.
	missedFor = 24 * time.Hour
)

// scheduled reports whether a scheduler runs, or would if it had not died.
func (p *Pipeline) scheduled(ctx context.Context) (bool, error) {
	lead, err := p.Lead(ctx)
	return lead == scheduler.Led || lead == scheduler.Abandoned, err
}

func (p *Pipeline) checkScheduler(ctx context.Context, now time.Time) ([]monitor.Finding, error) {
	found := func(priority monitor.Priority, kind, message string) ([]monitor.Finding, error) {
		return []monitor.Finding{{Kind: kind, Priority: priority, Message: message, Page: "/dags"}}, nil
	}
	switch lead, err := p.Lead(ctx); {
	case err != nil || lead == scheduler.NeverLed:
		return nil, err
	case lead == scheduler.Abandoned:
		return found(monitor.P1, "scheduler-dead", "The scheduler has died or is cut off, and none has taken over. Nothing is counted or pushed.")
	case lead == scheduler.Resigned:
		return found(monitor.P3, "scheduler-stopped", "The scheduler was stopped. Nothing runs until one is started.")
	}
	// One whose process lives may still have ceased to schedule.
	through, err := p.ScheduledThrough(ctx, monitorDAG)
	if err != nil || through.IsZero() || now.Sub(through) < longestIdle {
		return nil, err
	}
	return found(monitor.P1, "scheduler-stuck", "The scheduler lives, but has begun no run that was due after "+monitor.Time(through)+".")
}

func (p *Pipeline) checkRuns(ctx context.Context, now time.Time) (found []monitor.Finding, _ error) {
	if err := p.Reload(); err != nil {
		return nil, err
	}
	all, err := p.DAGs(ctx)
	if err != nil {
		return nil, err
	}
	scheduled, err := p.scheduled(ctx)
	if err != nil {
		return nil, err
	}
	for _, d := range all {
		add := func(priority monitor.Priority, kind, format string, args ...any) {
			found = append(found, monitor.Finding{Kind: kind, Subject: d.Name, Priority: priority, Message: fmt.Sprintf(format, args...), Page: "/dags/" + d.Name})
		}
		if d.DAG == nil {
			add(monitor.P2, "dag-faulty", "The file of the DAG %s has faults, so it does not run. 'sprocket dags check' lists them.", d.Name)
			found[len(found)-1].Page = "/dags"
			continue
		}
		if d.Paused {
			add(monitor.P3, "dag-paused", "The DAG %s is paused.", d.Name)
		}
		failed, err := p.FailedRun(ctx, d.DAG)
		if err != nil {
			return found, err
		}
		if failed != nil {
			priority, kind := monitor.P2, "run-failed"
			if now.Sub(failed.Ended) > givenUpAfter {
				priority, kind = monitor.P3, "run-left-failed"
			}
			add(priority, kind, "The run of %s for %v failed: %s", d.Name, failed.Interval, failed.Note)
			found[len(found)-1].Page = RunPath(d.Name, failed.Interval)
		}
		overdue, err := p.OverdueRun(ctx, d.DAG)
		if err != nil {
			return found, err
		}
		if overdue != nil && scheduled { // else it was queued when the scheduler was stopped
			add(monitor.P2, "run-late", "The run of %s for %v is %s, and past its deadline of %v.", d.Name, overdue.Interval, overdue.Status, d.DAG.Deadline)
			found[len(found)-1].Page = RunPath(d.Name, overdue.Interval)
		}
		late, err := p.DoneLate(ctx, d.DAG, now.Add(-missedFor))
		if err != nil {
			return found, err
		}
		if len(late) > 0 {
			add(monitor.P3, "deadline-missed", "In the last day, %s of %s missed the deadline of %v before being done. The latest is for %v.",
				english.Plural(len(late), "run", ""), d.Name, d.DAG.Deadline, late[len(late)-1])
		}
	}
	return found, nil
}

// RunPath returns the path of a run's page in the console.
func RunPath(dag string, interval scheduler.Interval) string {
	return "/dags/" + dag + "/runs/" + interval.Start.UTC().Format(time.RFC3339)
}
