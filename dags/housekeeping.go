package dags

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"example.com/sprocket/jobs/compact"
	"example.com/sprocket/jobs/retention"
	"example.com/sprocket/scheduler"
)

// chore is a job that is done once in each interval, whatever came before.
type chore func(ctx context.Context, log io.Writer) error

func (chore) Plan(context.Context, scheduler.Step, scheduler.Upstream) ([]scheduler.Part, error) {
	return []scheduler.Part{{}}, nil
}

func (c chore) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	return scheduler.Output{}, c(ctx, attempt.Log)
}

func (p *Pipeline) expireData(ctx context.Context, log io.Writer) error {
	expiry, err := p.Expire(ctx, time.Now())
	if err != nil {
		return err
	}
	if fmt.Fprintln(log, expiry); expiry.Waits != "" { // the monitor tells of it if it lasts
		fmt.Fprintln(log, "Some data is past its time, and stays for now:", expiry.Waits)
	}
	return nil
}

// CollectGarbage deletes the files that neither readers nor later runs need as of now.
func (p *Pipeline) CollectGarbage(ctx context.Context, now time.Time) error {
	results := func(ctx context.Context) ([]string, error) {
		keys, err := p.Keys(ctx)
		return keys.Files, err
	}
	return retention.Collector{Config: p.env.config, Files: p.env.files, Index: p.env.arrivals, Results: results}.Collect(ctx, now)
}

func (p *Pipeline) collectGarbage(ctx context.Context, _ io.Writer) error {
	// A load that died after its switch has left the counts unsettled.
	return errors.Join(p.env.settle(ctx), p.CollectGarbage(ctx, time.Now()))
}

func (p *Pipeline) pruneHistory(ctx context.Context, log io.Writer) error {
	pruned, err := p.Prune(ctx, time.Now().Add(-p.env.config.Scheduler.KeepHistory))
	fmt.Fprintln(log, "attempts pruned:", pruned)
	return err
}

// compactLogs leaves an hour alone while its ads' events may still come and count.
func (p *Pipeline) compactLogs(ctx context.Context, log io.Writer) error {
	result, err := compact.Run(ctx, p.env.files, p.env.arrivals, time.Now().Add(-p.env.config.Warehouse.ExpireAfter))
	fmt.Fprintln(log, result)
	return err
}
