package retention

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/forecast"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/generation"
)

// Collector deletes what neither readers nor later runs need.
type Collector struct {
	Config config.Config
	Files  store.Store
	Index  *arrivals.Index
	// Results returns the files that the run state names.
	Results func(context.Context) ([]string, error)
}

// Collect deletes the garbage of a time. Most is known from the journal and the generations.
// What killed processes left must be listed, and waits for the next sweep. While
// a backup runs, all of it waits.
func (c Collector) Collect(ctx context.Context, now time.Time) error {
	sweep, err := nextSweep(ctx, c.Files, now)
	if err != nil {
		return err
	}
	// A journal that is broken must not keep a full disk from being freed.
	if err := errors.Join(c.collectLogs(ctx, sweep, now), c.collectWarehouse(ctx, sweep, now)); err != nil {
		if errors.Is(err, errPinned) {
			return nil
		}
		return err
	}
	return sweep.record(ctx, c.Files)
}

var errPinned = errors.New("a backup is running")

// unpinned must come between the choice of garbage and its deletion.
func (c Collector) unpinned(ctx context.Context) error {
	pinned, err := store.Pinned(ctx, c.Files)
	if pinned {
		return errPinned
	}
	return err
}

func (c Collector) delete(ctx context.Context, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	err := c.unpinned(ctx)
	for i := 0; i < len(keys) && err == nil; i++ {
		err = errors.Join(ctx.Err(), c.Files.Delete(ctx, keys[i]))
	}
	return err
}

func (c Collector) collectLogs(ctx context.Context, sweep sweep, now time.Time) error {
	if err := journal.Collect(ctx, c.Files, now); err != nil {
		return err
	}
	if err := c.Index.Sync(ctx); err != nil {
		return err
	}
	if kept := FirstKept(c.Config.Retention.Withdrawn, now); kept != 0 {
		if err := c.Index.DiscardWithdrawn(ctx, kept.Midnight()); err != nil {
			return err
		}
	}
	retired, err := c.Index.Retired(ctx, now.Add(-c.Config.Warehouse.KeepSuperseded))
	if err == nil && len(retired) > 0 {
		if err = c.unpinned(ctx); err == nil {
			err = c.Index.Delete(ctx, retired)
		}
	}
	if err != nil || !sweep.due {
		return err
	}
	strays, err := c.strays(ctx, sweep.folders(c.Config.Warehouse.ExpireAfter), now)
	if err != nil {
		return err
	}
	if bucket, ok := c.Files.(*store.S3); ok {
		if err := bucket.AbortUploads(ctx, now.Add(-journal.Patience)); err != nil {
			return err
		}
	}
	return c.delete(ctx, strays)
}

// strays returns the old files in some folders that were never committed, and the
// segments among them that never reached the journal.
func (c Collector) strays(ctx context.Context, folders []string, now time.Time) (unfinished []string, _ error) {
	_, inBucket := c.Files.(*store.S3) // which has no such files of ours
	finder := c.Index.FindStrays()
	for _, folder := range folders {
		for info, err := range c.Files.List(ctx, folder) {
			switch {
			case err != nil:
				return nil, err
			case now.Sub(info.Written) < journal.Patience:
			case !inBucket && store.IsPartial(info.Key):
				unfinished = append(unfinished, info.Key)
			default:
				if err := finder.Consider(ctx, info.Key); err != nil {
					return nil, err
				}
			}
		}
	}
	segments, err := finder.Strays(ctx)
	return append(unfinished, segments...), err
}

func (c Collector) collectWarehouse(ctx context.Context, sweep sweep, now time.Time) error {
	kept, err := Current(ctx, c.Files, c.Index)
	if err != nil {
		return err
	}
	search := generation.Search{Keep: c.Config.Warehouse.KeepSuperseded, Needed: func(ctx context.Context) ([]string, error) {
		keys, err := c.Results(ctx)
		return slices.DeleteFunc(keys, kept.closes), err
	}}
	if sweep.due {
		if search.Sweep, err = c.hasFrozenHours(ctx, kept); err != nil {
			return err
		}
	}
	garbage, err := search.Garbage(ctx, c.Files, now)
	if err != nil {
		return err
	}
	if kept.Samples != 0 {
		days, err := forecast.DayFiles(ctx, c.Files)
		if err != nil {
			return err
		}
		for _, day := range days {
			if kept.Covers(day.Kind, day.Date) {
				garbage = append(garbage, day.Key)
			}
		}
	}
	return c.delete(ctx, garbage)
}

// hasFrozenHours reports whether the live generation has all that had logs. If not, generations
// have been lost, and files that nothing names may be all that is left of those hours.
func (c Collector) hasFrozenHours(ctx context.Context, kept Horizons) (bool, error) {
	if kept.Logs == 0 {
		return true, nil
	}
	logged, err := c.Index.Logged(ctx, 0, kept.Logs.FirstHour()-1)
	if err != nil {
		return false, err
	}
	live, err := generation.Live(ctx, c.Files)
	if err != nil {
		return false, err
	}
	hours, err := generation.ReadManifest(ctx, c.Files, live.Manifests[generation.Hours])
	for _, partition := range hours.Partitions {
		delete(logged, adlog.HourOf(partition.Start))
	}
	maps.DeleteFunc(logged, func(_ adlog.Hour, logs arrivals.Logged) bool { return logs.Records == 0 })
	return len(logged) == 0, err
}

var dateInKey = regexp.MustCompile(`/(utc_)?date=([\d-]+)/`)

// closes reports whether a file is of a frozen hour or a fixed day. No load will
// publish it, so the run state's naming it is no reason to keep it.
func (h Horizons) closes(key string) bool {
	if h.Logs == 0 {
		return false
	}
	match := dateInKey.FindStringSubmatch(key)
	if match == nil {
		return false
	}
	horizon := h.Facts
	if ofHour := match[1] != ""; ofHour {
		horizon = h.Logs
	}
	midnight, err := time.Parse(time.DateOnly, match[2])
	return err == nil && table.DateOf(midnight) < horizon
}

// Current returns how far a home's data has expired, as of the index.
func Current(ctx context.Context, files store.Store, index *arrivals.Index) (Horizons, error) {
	live, err := generation.Live(ctx, files)
	if err != nil {
		return Horizons{}, err
	}
	frozen, err := index.Frozen(ctx)
	return Horizons{table.DateOfHour(frozen), live.Kept}, err
}
