package dags

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"

	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/jobs/push"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/catalog"
)

func (e *env) pusher() push.Job {
	return push.Job{Catalog: e.catalog, Files: e.files, Temp: e.config.Home.Temp()}
}

// Serve is the engine's, with a quick push after each change of the catalog.
// Those are no tasks, so that a pause never waits for a worker. Nor is [Pipeline.Watch].
func (p *Pipeline) Serve(ctx context.Context, log *slog.Logger, idle func()) {
	var follower sync.WaitGroup
	defer follower.Wait()
	follower.Go(func() { p.env.pusher().Follow(ctx, log) })
	follower.Go(func() { p.Watch(ctx, log) })
	p.Engine.Serve(ctx, log, idle)
}

type pushJob struct {
	*env
	full bool
}

// Plan never calls a push up to date: only the job can tell, by looking at the store.
func (pushJob) Plan(context.Context, scheduler.Step, scheduler.Upstream) ([]scheduler.Part, error) {
	return []scheduler.Part{{Fingerprint: rand.Text()}}, nil
}

func (j pushJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	result, err := j.push(ctx, attempt.Forced)
	if err != nil {
		return scheduler.Output{}, err
	}
	outcome := "ad servers have revision %d already\n"
	if result.Published {
		outcome = "pushed revision %d to the ad servers\n"
	}
	fmt.Fprintf(attempt.Log, outcome, result.Release.Position().Revision)
	return scheduler.Output{}, nil
}

func (j pushJob) push(ctx context.Context, forced bool) (_ push.Result, err error) {
	job := j.pusher()
	if job.StartOver = forced; !j.full {
		return job.Quick(ctx)
	}
	if dsn := j.config.Catalog.Replica; dsn != "" {
		if job.Replica, err = catalog.Open(ctx, sqldb.Source{DSN: dsn}); err != nil {
			return push.Result{}, fmt.Errorf("catalog.replica: %w", err)
		}
		defer job.Replica.Close()
	}
	return job.Full(ctx)
}
