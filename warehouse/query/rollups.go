package query

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
)

// Rollups is every network's stored tables in the live generation, for the program's
// own questions across networks. It opens only the files of the dates that are asked for.
type Rollups struct {
	*Database
	// Days are the partitions of each of those local dates, and Lacks the shards whose partitions the node does not hold.
	Days  map[table.Date][]generation.Partition
	Lacks node.LacksError

	names []generation.Partition
}

// OpenRollups reads what a node's manifests have of some dates. Close the result.
func OpenRollups(ctx context.Context, n *node.Node, from, to table.Date) (*Rollups, error) {
	live, err := n.Live(ctx)
	if err != nil {
		return nil, err
	}
	r := &Rollups{Days: map[table.Date][]generation.Partition{}}
	for _, shard := range slices.Sorted(maps.Keys(live.Manifests)) {
		if !shard.HoldsNetworks() && shard != generation.Names {
			continue
		}
		manifest, err := generation.ReadPages(ctx, n.Local, live.Manifests[shard], func(p generation.Page) bool { return between(from, to).touches(p.Span) })
		switch {
		case err != nil:
			return nil, err
		case shard == generation.Names:
			r.names = manifest.Partitions
		case n.Holds(shard):
			for _, partition := range manifest.Partitions {
				r.Days[partition.Date] = append(r.Days[partition.Date], partition)
			}
		case len(manifest.Partitions)+len(manifest.Pages) > 0:
			r.Lacks = append(r.Lacks, shard)
		}
	}
	r.Database, err = OpenDatabase(ctx, n, n.Settings.Warehouse.ReportMemory)
	return r, err
}

// Table returns SQL for a table's rows of some dates, as they are stored.
func (r *Rollups) Table(name table.Name, from, to table.Date) string {
	var files []table.File
	for date := from; date <= to; date++ {
		files = append(files, generation.FilesOf(r.Days[date], name)...)
	}
	return r.Scan(name, files)
}

// Names returns SQL for a table of names.
func (r *Rollups) Names(name table.Name) string {
	return r.Scan(name, generation.FilesOf(r.names, name))
}

// Decode runs a query of few rows, and decodes them as a JSON array of objects.
func (d *Database) Decode(ctx context.Context, query string, rows any) error {
	var text string
	if err := d.QueryRow(ctx, fmt.Sprintf("SELECT to_json(array(SELECT t FROM (%s) t))::VARCHAR", query)).Scan(&text); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), rows)
}
