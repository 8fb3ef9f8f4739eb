package main

import (
	"context"
	"fmt"
	"io"

	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/jobs/push"
)

// pushJob returns the job that pushes the home, which must be open itself.
func (a *app) pushJob(ctx context.Context) (push.Job, error) {
	c, err := a.catalog(ctx)
	return push.Job{Catalog: c, Files: a.files, Temp: a.config.Home.Temp()}, err
}

// push publishes the whole catalog, unless the live snapshot has it all.
func (a *app) push(ctx context.Context) error {
	job, err := a.pushJob(ctx)
	if err == nil {
		_, err = job.Full(ctx)
	}
	return err
}

// pushFirst pushes a home that has never been pushed. Any later trouble is the
// scheduler's to report or mend, while the server has its last good snapshot.
func (a *app) pushFirst(ctx context.Context, progress io.Writer) error {
	if live, err := snapshot.Live(ctx, a.files); err == nil && live.Number == 0 {
		job, err := a.pushJob(ctx)
		if err != nil {
			return err
		}
		if pushed, err := job.Catalog.Pushed(ctx); err != nil || pushed {
			return err
		}
		fmt.Fprintln(progress, "Pushing the catalog for the first time.")
		_, err = job.Full(ctx)
		return err
	}
	return nil
}

// pushChange sends a change of the catalog to the ad servers, if the home has ever been pushed.
func (a *app) pushChange(ctx context.Context, progress io.Writer) error {
	job, err := a.pushJob(ctx)
	if err != nil {
		return err
	}
	result, err := job.Refresh(ctx)
	if err != nil {
		return fmt.Errorf("the catalog was changed, but ad servers will not know until 'sprocket run quick-push' succeeds: %w", err)
	}
	if result.Held {
		fmt.Fprintln(progress, "ad servers are rolled back, and take only pauses and removals until 'sprocket rollout resume'")
	} else if result.Published {
		fmt.Fprintf(progress, "pushed revision %d to the ad servers\n", result.Release.Position().Revision)
	}
	return nil
}
