package dags

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/load"
	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/generation"
)

// networks is the catalog's networks at one moment, as rollups see them.
type networks struct {
	version  string
	settings map[int64]rollup.Settings
	digests  map[int64]uint64            // of the settings
	zones    []*time.Location            // each once
	ofShard  map[generation.Shard]uint64 // the sum of its networks' digests
}

// networkCache spares each plan from reading every network again.
type networkCache struct {
	mu     sync.Mutex
	latest *networks
}

func (e *env) currentNetworks(ctx context.Context) (*networks, error) {
	e.networks.mu.Lock()
	defer e.networks.mu.Unlock()
	version, err := e.catalog.Version(ctx, catalog.Networks)
	if err != nil {
		return nil, err
	}
	placed, err := e.placements.Read(ctx)
	if err != nil {
		return nil, err
	}
	version = fmt.Sprint(version, " ", placed.Changes)
	if latest := e.networks.latest; latest != nil && latest.version == version {
		return latest, nil
	}
	rows, err := e.catalog.Networks(ctx)
	if err != nil {
		return nil, err
	}
	n := &networks{version: version, settings: rollup.SettingsOf(rows, placed.Of), digests: make(map[int64]uint64, len(rows))}
	n.ofShard = map[generation.Shard]uint64{}
	for id, settings := range n.settings {
		n.digests[id] = settingsDigest(settings)
		n.ofShard[generation.NetworkShard(settings.Shard)] += n.digests[id]
	}
	n.zones = zonesOf(slices.Collect(maps.Values(n.settings)))
	e.networks.latest = n
	return n, nil
}

// liveShards reads the live shards, with all pages that may be outdated or owed. A load leaves a
// shard settled, so it has none of those until its networks' settings change or it is released.
func (n *networks) liveShards(ctx context.Context, files store.Store) (map[generation.Shard]load.Shard, error) {
	live, err := load.LiveShards(ctx, files)
	if err != nil {
		return nil, err
	}
	anyReleased := slices.ContainsFunc(slices.Collect(maps.Values(live)), func(s load.Shard) bool { return s.Released })
	for name, shard := range live {
		inDoubt := shard.Settings != n.ofShard[name] || shard.Released || name == generation.Days && anyReleased
		if shard.Manifest, err = shard.Open(ctx, files, func(generation.Page) bool { return inDoubt }); err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		live[name] = shard
	}
	return live, nil
}

// settingsOf returns the settings of those of some networks that exist.
func (n *networks) settingsOf(ids []int64) (settings []rollup.Settings) {
	for _, id := range ids {
		if s, ok := n.settings[id]; ok {
			settings = append(settings, s)
		}
	}
	return settings
}

// placedIn returns the settings of the networks that belong in a shard.
func (n *networks) placedIn(shard generation.Shard) []rollup.Settings {
	return slices.DeleteFunc(slices.Collect(maps.Values(n.settings)), func(s rollup.Settings) bool { return s.Shard != shard.Number() })
}

// zonesOf returns each zone of some networks once.
func zonesOf(settings []rollup.Settings) []*time.Location {
	zones := map[string]*time.Location{}
	for _, s := range settings {
		zones[s.Zone.String()] = s.Zone.Location
	}
	return slices.Collect(maps.Values(zones))
}

// outdated reports whether a partition was made under settings that have changed since.
func (n *networks) outdated(partition generation.Partition) bool {
	var sum uint64
	for _, id := range partition.Networks {
		sum += n.digests[id]
	}
	return len(partition.Networks) > 0 && partition.Settings != sum
}

// settingsDigest identifies a network's settings. Those of a partition's networks add up to its own.
func settingsDigest(s rollup.Settings) uint64 {
	return xxh3.Hash(fmt.Appendln(nil, s.Network, s.Shard, s.Zone, s.Threshold, uint64(s.Omit)))
}
