package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/internal/sqldb"
)

// Network is a company that owns videos, runs sites or sells ads.
type Network struct {
	ID   int64
	Name string
	Zone *time.Location
	// Threshold is the daily count under which a video joins the long tail.
	Threshold int64
	Omit      ad.Dimensions
}

// Networks returns every network in order of id, archived ones too.
func (c *Catalog) Networks(ctx context.Context) ([]Network, error) {
	return readNetworks(ctx, c.db)
}

// Network returns one network, though it may be archived.
func (c *Catalog) Network(ctx context.Context, id int64) (_ Network, found bool, _ error) {
	networks, err := readNetworksWhere(ctx, c.db, fmt.Sprint("id = ", id))
	if err != nil || len(networks) == 0 {
		return Network{}, false, err
	}
	return networks[0], true, nil
}

// NetworkNames returns every network's name by its id, archived ones too.
func (c *Catalog) NetworkNames(ctx context.Context) (map[int64]string, error) {
	networks, err := c.Networks(ctx)
	names := make(map[int64]string, len(networks))
	for _, network := range networks {
		names[network.ID] = network.Name
	}
	return names, err
}

func readNetworks(ctx context.Context, q sqldb.Querier) ([]Network, error) {
	return readNetworksWhere(ctx, q, "TRUE")
}

func readNetworksWhere(ctx context.Context, q sqldb.Querier, where string) ([]Network, error) {
	var (
		networks   []Network
		n          Network
		zone, omit string
		zones      = map[string]*time.Location{}
	)
	err := sqldb.Each(ctx, q, `SELECT id, name, timezone, long_tail_threshold, omit FROM networks WHERE `+where+` ORDER BY id`, nil,
		[]any{&n.ID, &n.Name, &zone, &n.Threshold, &omit}, func() (err error) {
			if zones[zone] == nil {
				if zones[zone], err = time.LoadLocation(zone); err != nil {
					return fmt.Errorf("network %d: %w", n.ID, err)
				}
			}
			n.Zone, n.Omit = zones[zone], 0
			for bit, name := range ad.DimensionNames {
				if slices.Contains(strings.Fields(omit), name) {
					n.Omit |= 1 << bit
				}
			}
			networks = append(networks, n)
			return nil
		})
	return networks, err
}
