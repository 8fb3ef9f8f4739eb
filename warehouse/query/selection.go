package query

import (
	"context"
	"maps"
	"slices"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
)

// selection is a part of the warehouse. See [Options].
type selection struct {
	views    []string // nil for all
	dates    dateSet
	networks []int64 // nil for all
	party    int64
}

// filesOf returns some tables' files, and the shards with more of them that the node does not hold.
func (s selection) filesOf(ctx context.Context, n *node.Node, g generation.Generation, tables []table.Name) (map[table.Name][]table.File, map[table.Name]node.LacksError, error) {
	files, lacks := map[table.Name][]table.File{}, map[table.Name]node.LacksError{}
	for _, shard := range slices.Sorted(maps.Keys(g.Manifests)) {
		own := slices.DeleteFunc(slices.Clone(tables), func(name table.Name) bool { return !isIn(shard, name) })
		if len(own) == 0 {
			continue
		}
		manifest, err := generation.ReadPages(ctx, n.Local, g.Manifests[shard], func(p generation.Page) bool {
			return slices.ContainsFunc(own, isDated) && s.dates.touches(p.Span) && s.concerns(shard, p.Networks, p.Parties)
		})
		if err != nil {
			return nil, nil, err
		}
		partitions := slices.DeleteFunc(manifest.Partitions, func(p generation.Partition) bool { return !s.has(shard, p) })
		for _, name := range own {
			switch found := generation.FilesOf(partitions, name); {
			case name == table.Ledger: // which every node has
				files[name] = manifest.Ledger
			case n.Holds(shard):
				files[name] = append(files[name], found...)
			case len(found) > 0:
				lacks[name] = append(lacks[name], shard)
			}
		}
	}
	return files, lacks, nil
}

// has reports whether a partition may have rows that will be asked for.
func (s selection) has(shard generation.Shard, p generation.Partition) bool {
	if shard == generation.Hours {
		return s.dates(table.DateOf(p.Start.UTC()))
	}
	return !shard.HoldsNetworks() || s.dates(p.Date) && s.concerns(shard, p.Networks, p.Parties)
}

// concerns reports whether rollups with some networks' rows, and sales with some parties, may be asked for.
func (s selection) concerns(shard generation.Shard, networks, parties []int64) bool {
	return !shard.HoldsNetworks() ||
		(s.networks == nil || slices.ContainsFunc(s.networks, func(id int64) bool { return slices.Contains(networks, id) })) &&
			(s.party == 0 || parties == nil || slices.Contains(parties, s.party))
}

// shards has that of each table which is not in the shards of networks.
var shards = map[table.Name]generation.Shard{
	table.AdRequests: generation.Hours, table.ServedAds: generation.Hours, table.Ledger: generation.Hours,
	table.ProbeRequests: generation.Probes, table.ProbeAds: generation.Probes,
	table.Networks: generation.Names, table.Sites: generation.Names, table.Videos: generation.Names,
	table.LineItems: generation.Names, table.Creatives: generation.Names,
	table.ForecastTraffic: generation.Forecasts, table.ForecastLines: generation.Forecasts,
	table.ForecastDelivery: generation.Forecasts, table.ForecastContention: generation.Forecasts,
}

func isIn(shard generation.Shard, name table.Name) bool {
	return shards[name] == shard || shards[name] == "" && shard.HoldsNetworks()
}

func isDated(name table.Name) bool {
	return shards[name] == "" || shards[name] == generation.Hours && name != table.Ledger
}
