package dags

import (
	"context"
	"fmt"
	"time"

	"example.com/sprocket/jobs/settle"
)

// settle sends the live generation's counts to the ad servers.
func (e *env) settle(ctx context.Context) error {
	networks, err := e.currentNetworks(ctx)
	if err != nil {
		return err
	}
	frozen, err := e.arrivals.Frozen(ctx)
	if err != nil {
		return err
	}
	job := settle.Job{Files: e.files, Frozen: frozen, Zones: map[int64]*time.Location{}}
	for id, settings := range networks.settings {
		job.Zones[id] = settings.Zone.Location
	}
	if err := job.Run(ctx, time.Now()); err != nil {
		return fmt.Errorf("settle the counts toward goals: %w", err)
	}
	return nil
}
