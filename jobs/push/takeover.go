package push

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/token"
	"example.com/sprocket/internal/store"
)

// A catalog whose file is missing opens as a new, empty one.
var errEmptyCatalog = errors.New("the catalog is empty and is not the one that was last pushed, so ad servers keep what they have: " +
	"put its database back, or import a catalog")

// takeOver readies a catalog that was restored or replaced to follow a release
// that it did not make. Beacons that are under way must still count, and newer
// stamps must have higher revisions.
func (j Job) takeOver(ctx context.Context, live snapshot.Release) error {
	networks, err := j.Catalog.Networks(ctx)
	if err != nil {
		return err
	}
	if len(networks) == 0 {
		return errEmptyCatalog
	}
	keys, err := j.liveKeys(ctx)
	if err != nil {
		return err
	}
	if err := j.Catalog.AdoptSigningKeys(ctx, keys); err != nil {
		return err
	}
	return j.Catalog.AdvancePast(ctx, live.Position().Revision)
}

// checkPast is takeOver for a replica, which can only wait: for the rows that it
// lacks since it was rebuilt, or for the centre to take over a restored catalog.
func (j Job) checkPast(ctx context.Context, live snapshot.Release) error {
	revision, err := j.Catalog.Revision(ctx)
	if err == nil && revision <= live.Position().Revision {
		err = fmt.Errorf("the replica has gone back from the revision %d that was pushed, so ad servers keep that until it is past it", live.Position().Revision)
	}
	return err
}

// liveKeys returns the key set that servers have, or none if they would refuse the release.
func (j Job) liveKeys(ctx context.Context) (token.Keys, error) {
	scratch, err := store.NewScratch(j.Temp)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	follower := snapshot.NewFollower(j.Files, scratch.Path, slog.New(slog.DiscardHandler))
	defer follower.Close()
	if err := follower.Poll(ctx); err != nil && !errors.Is(err, snapshot.ErrRefused) {
		return nil, err
	}
	served := follower.Acquire()
	if served == nil {
		return nil, nil
	}
	defer served.Release()
	return served.Keys.Keys(), nil
}
