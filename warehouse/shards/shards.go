// Package shards is what an operator does to the warehouse's shards: look at
// them, add one, move a network, hold one or roll it back.
//
// Each action is one atomic step in the store. What it leaves to be done, such
// as a move's rollups, is owed by every later load until one has done it.
package shards

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/placement"
)

// Keeper manages one installation's shards.
type Keeper struct {
	Config  config.Config
	Files   store.Store
	Catalog *catalog.Catalog
}

// Add returns the number of a new, empty shard. No network moves.
func (k Keeper) Add(ctx context.Context) (int, error) {
	networks, err := k.Catalog.Networks(ctx)
	if err != nil {
		return 0, err
	}
	ids := make([]int64, len(networks))
	for i, network := range networks {
		ids[i] = network.ID
	}
	return placement.Open(k.Files).AddShard(ctx, ids)
}

// Move has the next load take a network's history to a shard.
func (k Keeper) Move(ctx context.Context, network int64, to int) error {
	s, err := k.survey(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(s.networks, func(n Network) bool { return n.ID == network })
	if i < 0 {
		return fmt.Errorf("there is no network %d", network)
	}
	if n := s.networks[i]; n.Shard != to { // else it stays, or a move is called off
		for _, shard := range []int{n.Shard, to} {
			if hold, held := s.live.Holds[generation.NetworkShard(shard)]; held && !hold.Released {
				return fmt.Errorf("shard %d is held: release it first", shard)
			}
		}
		if err := k.checkMovable(ctx, s.live, n); err != nil {
			return err
		}
	}
	if s.placement.Of(network) == to {
		return nil
	}
	return placement.Open(k.Files).Put(ctx, network, to)
}

// checkMovable refuses a network with days that cannot be rolled up again.
func (k Keeper) checkMovable(ctx context.Context, live generation.Generation, n Network) error {
	manifest, err := generation.ReadPages(ctx, k.Files, live.Manifests[generation.NetworkShard(n.Shard)], func(p generation.Page) bool {
		return live.Kept.Fixes(p.Span) && p.Holds(n.ID)
	})
	if slices.ContainsFunc(manifest.Partitions, func(p generation.Partition) bool { return live.Kept.Fixes(p.Span) && slices.Contains(p.Networks, n.ID) }) {
		return fmt.Errorf("network %d must stay in shard %d: a move rolls up all its days again, and the facts before %s have expired", n.ID, n.Shard, live.Kept.Facts)
	}
	return err
}

// Hold keeps loads out of a shard until it is released.
func (k Keeper) Hold(ctx context.Context, shard int, now time.Time) error {
	if err := k.checkAtRest(ctx, shard); err != nil {
		return err
	}
	return generation.HoldShard(ctx, k.Files, generation.NetworkShard(shard), now)
}

// RollBack undoes a shard's last load, and holds it.
func (k Keeper) RollBack(ctx context.Context, shard int, now time.Time) error {
	if err := k.checkAtRest(ctx, shard); err != nil {
		return err
	}
	// The margin is for a collector that has chosen its garbage, and has yet to delete it.
	kept := k.Config.Warehouse.KeepSuperseded / 10 * 9
	return generation.RollBack(ctx, k.Files, generation.NetworkShard(shard), now.Add(-kept), now)
}

// Release has the next load bring a held shard up to date.
func (k Keeper) Release(ctx context.Context, shard int) error {
	return generation.ReleaseShard(ctx, k.Files, generation.NetworkShard(shard))
}

// checkAtRest refuses a shard whose hold would stop a move, and with that the other shard's loads.
func (k Keeper) checkAtRest(ctx context.Context, shard int) error {
	s, err := k.survey(ctx)
	if err != nil {
		return err
	}
	for _, n := range s.networks {
		if n.Moving() && (n.Shard == shard || n.BelongsIn == shard) {
			return fmt.Errorf("network %d is moving from shard %d to shard %d: finish that, or move it back", n.ID, n.Shard, n.BelongsIn)
		}
	}
	return s.placement.Check(shard)
}
