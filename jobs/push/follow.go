package push

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"example.com/sprocket/formats/snapshot"
)

const (
	followInterval = 500 * time.Millisecond
	// longestRetry spares the database a push that fails only after reading all of it.
	longestRetry = 10 * time.Second
)

// Refresh is Quick if there has ever been a push, and else does nothing.
func (j Job) Refresh(ctx context.Context) (Result, error) {
	pushed, err := j.Catalog.Pushed(ctx)
	if err != nil {
		return Result{}, err
	}
	// The store is asked too, as the catalog may have replaced one that was pushed.
	live, err := snapshot.Live(ctx, j.Files)
	if !pushed && live.Number == 0 || err != nil && !errors.Is(err, snapshot.ErrRefused) {
		return Result{}, err
	}
	return j.Quick(ctx)
}

// Follow makes a quick push whenever the catalog changes, whoever changes it,
// until ctx ends. It logs each problem once.
func (j Job) Follow(ctx context.Context, log *slog.Logger) {
	var pushed snapshot.Position // zero, as is an empty catalog's
	var said string
	for wait := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		at, err := j.Catalog.Position(ctx)
		if err == nil && at != pushed {
			var result Result
			if result, err = j.Quick(ctx); err == nil {
				if pushed = result.Release.Position(); result.Published {
					log.Info("pushed a change of the catalog", "revision", pushed.Revision)
				}
			}
		}
		if err == nil || ctx.Err() != nil {
			wait, said = followInterval, ""
			continue
		}
		if wait = min(2*wait+followInterval, longestRetry); err.Error() != said {
			said = err.Error()
			log.Warn("cannot push the catalog's changes", "error", err)
		}
	}
}
