package main

import (
	"context"
	"fmt"
	"io"

	"example.com/sprocket/jobs/push"
)

// pushJob returns the job that pushes the home, which must be open itself.
func (a *app) pushJob(ctx context.Context) (push.Job, error) {
	c, err := a.catalog(ctx)
	return push.Job{Catalog: c, Files: a.store(), Temp: a.config.Home.Temp()}, err
}

// push publishes the whole catalog, unless the live snapshot has it all.
func (a *app) push(ctx context.Context) error {
	job, err := a.pushJob(ctx)
	if err == nil {
		_, err = job.Full(ctx)
	}
	return err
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
	if result.Published {
		fmt.Fprintf(progress, "pushed revision %d to the ad servers\n", result.Release.Position().Revision)
	}
	if result.Release.Number > 0 {
		return nil
	}
	// The first push makes a key, so servers may be running on a snapshot that the store has lost.
	keys, err := job.Catalog.SigningKeys(ctx)
	if len(keys) > 0 {
		fmt.Fprintf(progress, "sprocket: warning: ad servers do not have this change, since %s holds no snapshot: "+
			"put the store back if it is away, then 'sprocket run push'\n", a.config.Home.Store())
	}
	return err
}
