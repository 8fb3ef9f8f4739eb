package forecast

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/forecast/simulate"
	"example.com/sprocket/jobs/forecast/traffic"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/query"
)

// Publish merges the results of a run's simulation, in the order of their parts.
// Unless a later forecast is there already, readers then see this one, and the
// next quick push takes its plan to the ad servers.
func (j Job) Publish(ctx context.Context, attempt string, p Planned, simulated []string) error {
	files := slices.Clone(p.Traffic)
	var plan snapshot.Plan
	if p.Sampled > 0 {
		err := j.withInput(ctx, p, func(in simulate.Input) (err error) {
			parts := make([]simulate.Part, len(simulated))
			for i, key := range simulated {
				if parts[i], err = get[simulate.Part](ctx, j.Files, key); err != nil {
					return err
				}
			}
			written, err := j.writeLines(ctx, keyPrefix(p.AsOf, attempt), p.Basis, in.Snapshot, simulate.Merge(in, parts))
			plan, files = in.Plan, append(append(files, written...), table.File{Table: inventoryFile, Key: p.Inventory})
			return err
		})
		if err != nil {
			return err
		}
	}
	latest, err := j.show(ctx, attempt, Record{Basis: p.Basis, Inventory: p.Inventory}, files)
	if err != nil || !latest || p.Sampled == 0 {
		return err
	}
	return errors.Join(snapshot.PublishPlan(ctx, j.Files, plan), j.collectDays(ctx, p.Days, time.Now()))
}

// show adds a forecast to the warehouse, and reports whether it is now the latest.
// The record comes first among its files.
func (j Job) show(ctx context.Context, attempt string, record Record, files []table.File) (latest bool, err error) {
	prefix := keyPrefix(record.AsOf, attempt)
	record.Version = version
	if record.Scores, err = j.scores(ctx); err != nil {
		return false, err
	}
	text, err := json.Marshal(record)
	if err != nil {
		return false, err
	}
	files = slices.Insert(files, 0, table.File{Table: recordFile, Key: prefix + ".record.json"})
	if err := store.Put(ctx, j.Files, files[0].Key, text); err != nil {
		return false, err
	}

	span := generation.Span{Start: record.AsOf.Midnight(), End: (record.AsOf + Horizon).Midnight()}
	if latest, err = add(ctx, j.Files, prefix, generation.Partition{Span: span, Attempt: attempt, Files: files}); err != nil {
		return false, err
	}
	return latest, query.RefreshFile(ctx, node.New(j.Config, j.Files))
}

// add switches to a manifest that has a forecast. It starts again if another was
// added meanwhile, as in a backfill of several dates.
func add(ctx context.Context, files store.Store, prefix string, added generation.Partition) (latest bool, _ error) {
	for try := 1; ; try++ {
		from, live, err := liveManifest(ctx, files)
		if err != nil {
			return false, err
		}
		next := generation.Manifest{Partitions: kept(live.Partitions, added)}
		change := generation.Change{Shard: generation.Forecasts, From: from, To: fmt.Sprint(prefix, "-", try, generation.ManifestExtension)}
		staying := table.Keys(next.Files())
		change.Retired = slices.DeleteFunc(append(table.Keys(live.Files()), from), func(key string) bool { return key == "" || slices.Contains(staying, key) })
		if err := generation.WriteManifest(ctx, files, change.To, next); err != nil {
			return false, err
		}
		if err := generation.Switch(ctx, files, []generation.Change{change}); !errors.Is(err, generation.ErrLoadedMeanwhile) {
			return next.Partitions[len(next.Partitions)-1].Attempt == added.Attempt, err
		}
	}
}

// kept returns, in order, the forecasts that stay once one is added. It replaces
// any of its date. Those before the latest keep what they are scored by until
// their last day has been. One that projects nothing stays only if all are so.
func kept(live []generation.Partition, added generation.Partition) []generation.Partition {
	blank := func(p generation.Partition) bool { return len(p.Files) == 1 }
	all := slices.DeleteFunc(slices.Clone(live), func(p generation.Partition) bool { return blank(p) || p.Start.Equal(added.Start) })
	if !blank(added) || len(all) == 0 {
		all = append(all, added)
	}
	slices.SortFunc(all, func(a, b generation.Partition) int { return a.Start.Compare(b.Start) })
	latest := all[len(all)-1]
	for i := range all[:len(all)-1] {
		all[i].Files = slices.DeleteFunc(slices.Clone(all[i].Files), func(f table.File) bool { return f.Table == inventoryFile })
	}
	return slices.DeleteFunc(all, func(p generation.Partition) bool { return p.End.Add(7 * traffic.Day).Before(latest.Start) })
}
