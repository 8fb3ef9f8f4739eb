package adserve

import (
	"cmp"
	"context"
	"errors"
	"time"

	"example.com/sprocket/adserve/cache"
	"example.com/sprocket/adserve/capping"
	"example.com/sprocket/adserve/live"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/warehouse/catalog"
)

// share gives a handler the parts that use the cache and the database, until
// they are stopped. It connects to neither, so that both may be down.
func (s Server) share(ctx context.Context, h *handler) (stop func(), err error) {
	source := sqldb.CatalogOf(s.Config)
	if s.Config.Datacenter.IsSet() {
		source.DSN = cmp.Or(s.Config.Catalog.Replica, source.DSN)
	}
	database, err := catalog.NewVideoFinder(source)
	if err != nil {
		return nil, err
	}
	shared := cache.Open(s.Config.Cache)
	h.caps = newCaps(capping.Histories{Cache: shared, Wait: s.Config.Cache.Wait}, h.metrics, s.Log)

	sources := live.Sources{Database: database, Log: s.Log, Metrics: h.metrics.Set}
	ctx, cancel := context.WithCancel(ctx)
	if own, isOwn := shared.(*cache.Local); isOwn {
		go s.followErasures(ctx, own)
	} else { // a cache of its own would only repeat the videos' memory
		sources.Cache = shared
	}
	videos := live.New(sources)
	h.library = videos
	loading := start(func() {
		videos.Run(ctx)
		if err := errors.Join(database.Close(), shared.Close()); err != nil {
			s.Log.Warn("cannot close the database or the cache", "error", err)
		}
	})
	return func() { cancel(); await(loading, snapshotWait) }, nil
}

// followErasures looks as often as the log is shipped, until ctx ends.
func (s Server) followErasures(ctx context.Context, own *cache.Local) {
	eraser := capping.Eraser{Cache: own, Files: s.Store}
	for ticks := time.Tick(s.Config.Serve.ShipEvery); ; {
		if err := eraser.CatchUp(ctx); err != nil && ctx.Err() == nil {
			s.Log.Warn("cannot look for erased viewers", "error", err)
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}
