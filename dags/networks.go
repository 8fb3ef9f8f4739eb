package dags

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/generation"
)

// networks is the catalog's networks at one moment, as rollups see them.
type networks struct {
	version  string
	settings map[int64]rollup.Settings
	digests  map[int64]uint64 // of the settings
	zones    []*time.Location // each once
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
	for id, settings := range n.settings {
		n.digests[id] = settingsDigest(settings)
	}
	n.zones = zonesOf(slices.Collect(maps.Values(n.settings)))
	e.networks.latest = n
	return n, nil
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
