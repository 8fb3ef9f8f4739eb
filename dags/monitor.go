package dags

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"time"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/jobs/monitor/health"
	"example.com/sprocket/scheduler"
)

// monitorDAG is the one whose runs show that the scheduler schedules.
const monitorDAG = "monitor"

// OpenMonitor returns a home's monitor alone, for when the rest is not needed or cannot be opened.
func OpenMonitor(ctx context.Context, settings config.Config) *monitor.Monitor {
	return monitor.Open(ctx, settings, sqldb.StateOf(settings))
}

// Watch keeps alerts going out until ctx ends.
func (p *Pipeline) Watch(ctx context.Context, log *slog.Logger) {
	p.Monitor.Watch(ctx, monitor.Quick(p.Checks()), log)
}

// ChecksWithout returns the checks that can be made of a home whose pipeline could not be opened.
func ChecksWithout(settings config.Config, cause error) []monitor.Check {
	return []monitor.Check{databasesCheck(func(context.Context) error { return cause }), health.Disks(settings)}
}

func databasesCheck(try func(context.Context) error) monitor.Check {
	return monitor.Check{Name: "databases", Find: func(ctx context.Context, _ time.Time) (found []monitor.Finding, _ error) {
		if err := try(ctx); err != nil {
			message := fmt.Sprintf("A database cannot be read, so nothing is counted or pushed: %v", err)
			found = append(found, monitor.Finding{Kind: "database-down", Priority: monitor.P1, Message: message})
		}
		return found, nil
	}}
}

// monitorJob is a chore that is never up to date, so that `run monitor` looks afresh.
type monitorJob struct{ chore }

func (monitorJob) Plan(context.Context, scheduler.Step, scheduler.Upstream) ([]scheduler.Part, error) {
	return []scheduler.Part{{Fingerprint: rand.Text()}}, nil
}

// checkAll succeeds whatever it finds. It holds the heartbeat back while alerts cannot get out.
func (p *Pipeline) checkAll(ctx context.Context, log io.Writer) error {
	book, err := p.Monitor.Round(ctx, p.Checks())
	if err != nil {
		return err
	}
	for _, alert := range book.Open() {
		fmt.Fprintf(log, "%v %s: %s\n", alert.Priority, alert.Key(), alert.Message)
	}
	if err := p.Monitor.Deliver(ctx, true); err != nil {
		fmt.Fprintln(log, err) // which becomes an alert of its own if it lasts
		return ctx.Err()
	}
	return p.Monitor.Beat(ctx)
}
