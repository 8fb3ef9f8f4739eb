package dags

import (
	"context"
	"sync"
	"time"

	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/generation"
)

// networks is the catalog's networks at one moment, as rollups see them.
type networks struct {
	version  string
	settings map[int64]rollup.Settings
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
	if latest := e.networks.latest; latest != nil && latest.version == version {
		return latest, nil
	}
	rows, err := e.catalog.Networks(ctx)
	if err != nil {
		return nil, err
	}
	n := &networks{version: version, settings: rollup.SettingsOf(rows, e.config.Warehouse.Shards)}
	seen := map[string]bool{}
	for _, row := range rows {
		if !seen[row.Zone.String()] {
			seen[row.Zone.String()], n.zones = true, append(n.zones, row.Zone)
		}
	}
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

// outdated reports whether a partition was made under settings that have changed since.
func (n *networks) outdated(partition generation.Partition) bool {
	return len(partition.Networks) > 0 && partition.Settings != fingerprint(n.settingsOf(partition.Networks))
}
