package generation

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/internal/store"
)

// Hold keeps loads out of a shard of networks.
type Hold struct {
	Since time.Time `json:"since"`
	// AsOf is the generation that the shard is as in.
	AsOf int64 `json:"as_of"`
	View
	RolledBack bool `json:"rolled_back,omitzero"`
	// Undone covers the days whose loads were rolled back.
	Undone Span `json:"undone,omitzero"`
	// Released says that the next load is to bring it up to date. Until then it is still behind.
	Released bool `json:"released,omitzero"`
}

// View is the manifests of [Hours] and [Days] that go with a held shard's own.
type View struct {
	Hours string `json:"hours"`
	Days  string `json:"days"`
}

// For returns the generation as a shard's networks see it. Those of a held shard
// see the log-level tables, and the notes of what was counted, from that shard's time.
func (g Generation) For(shard Shard) Generation {
	if hold, held := g.Holds[shard]; held {
		g.Manifests = maps.Clone(g.Manifests)
		g.Manifests[Hours], g.Manifests[Days] = hold.Hours, hold.Days
	}
	return g
}

// holdOf returns a hold that keeps a shard as it is in the generation.
func (g Generation) holdOf(shard Shard, now time.Time) Hold {
	hold, held := g.Holds[shard]
	if !held {
		hold = Hold{AsOf: g.Number, View: View{g.Manifests[Hours], g.Manifests[Days]}}
	}
	if !held || hold.Released {
		hold.Since, hold.Released = now.UTC().Truncate(time.Second), false
	}
	return hold
}

// HoldShard keeps a shard as it is until it is released.
func HoldShard(ctx context.Context, files store.Store, shard Shard, now time.Time) error {
	return update(ctx, files, func(live Generation, next *Generation) error {
		next.Holds[shard] = live.holdOf(shard, now)
		return nil
	})
}

// ReleaseShard lets the next load bring a held shard up to date.
func ReleaseShard(ctx context.Context, files store.Store, shard Shard) error {
	return update(ctx, files, func(live Generation, next *Generation) error {
		hold, held := live.Holds[shard]
		if !held {
			return fmt.Errorf("%s is not held", shard)
		}
		hold.Released = true
		next.Holds[shard] = hold
		return nil
	})
}

// RollBack puts a shard back as it was before its last load, and holds it there.
// Files that were replaced before a time may be collected, so it does not go back to those.
func RollBack(ctx context.Context, files store.Store, shard Shard, keptSince, now time.Time) error {
	return update(ctx, files, func(live Generation, next *Generation) error {
		earlier, err := live.before(ctx, files, shard, keptSince)
		if err != nil {
			return err
		}
		if earlier.Kept != live.Kept {
			return fmt.Errorf("data has expired since the last load of %s, and a rollback would bring it back", shard)
		}
		hold := earlier.holdOf(shard, now)
		hold.Since, hold.RolledBack = now.UTC().Truncate(time.Second), true
		restored, undone, err := Diff(ctx, files, earlier.Manifests[shard], live.Manifests[shard])
		if err != nil {
			return err
		}
		hold.Undone = hold.Undone.cover(live.Holds[shard].Undone)
		for _, day := range slices.Concat(restored, undone) {
			hold.Undone = hold.Undone.cover(day.Span)
		}
		next.Manifests[shard], next.Holds[shard] = earlier.Manifests[shard], hold
		if err := checkNobodyMoved(ctx, files, shard, earlier, live); err != nil {
			return err
		}
		if err := checkStored(ctx, files, next.For(shard), live); err != nil {
			return err
		}
		next.Retired, err = keysOnlyIn(ctx, files, live, *next)
		return err
	})
}

// before returns the last generation in which a shard had an older manifest.
func (g Generation) before(ctx context.Context, files store.Store, shard Shard, keptSince time.Time) (Generation, error) {
	written, err := generations.List(ctx, files)
	if err != nil {
		return g, err
	}
	for number := g.holdOf(shard, time.Time{}).AsOf - 1; number > 0; number-- {
		if _, kept := written[number]; !kept || written[number+1].Before(keptSince) {
			return g, fmt.Errorf("what %s had before its last load is no longer kept: see warehouse.keep_superseded", shard)
		}
		earlier, err := readGeneration(ctx, files, number)
		if key := earlier.Manifests[shard]; err != nil || key != "" && key != g.Manifests[shard] {
			return earlier, err
		} else if key == "" {
			break
		}
	}
	return g, fmt.Errorf("%s has no earlier load to go back to", shard)
}

// checkNobodyMoved keeps a rollback from leaving a network in two shards, or its history in none.
func checkNobodyMoved(ctx context.Context, files store.Store, shard Shard, earlier, live Generation) error {
	then, err := earlier.Holders(ctx, files)
	if err != nil {
		return err
	}
	now, err := live.Holders(ctx, files)
	for _, network := range slices.Sorted(maps.Keys(then)) {
		if from, to := then[network], now[network]; to != "" && from != to && (from == shard || to == shard) {
			return fmt.Errorf("network %d has moved from %s to %s since then, and a rollback cannot undo a move", network, from, to)
		}
	}
	return err
}

func checkStored(ctx context.Context, files store.Store, wanted, live Generation) error {
	keys, err := keysOnlyIn(ctx, files, wanted, live)
	for _, key := range keys {
		if _, err := files.Stat(ctx, key); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is gone, so there is nothing whole to go back to", key)
		} else if err != nil {
			return err
		}
	}
	return err
}

// Holders returns the shard that has each network's rows.
func (g Generation) Holders(ctx context.Context, files store.Store) (map[int64]Shard, error) {
	holders := map[int64]Shard{}
	for shard, key := range g.Manifests {
		if !shard.HoldsNetworks() {
			continue
		}
		manifest, err := ReadHead(ctx, files, key)
		if err != nil {
			return nil, err
		}
		for _, network := range manifest.Networks() {
			holders[network] = shard
		}
	}
	return holders, nil
}
