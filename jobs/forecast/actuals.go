package forecast

import (
	"context"
	"maps"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/query"
)

// delivered returns what the warehouse has counted before a forecast starts, from the
// hours' tallies, which never expire. The last day keeps its times, for goals of a day that has begun.
func (j Job) delivered(ctx context.Context, asOf table.Date) (tally fleet.Tally, _ error) {
	hours, err := j.loadedHours(ctx)
	if err != nil {
		return tally, err
	}
	start := asOf.Midnight()
	lastDay := fleet.MinuteOf(start.Add(-25 * time.Hour))
	var keys []string
	for _, partition := range hours.Partitions {
		if partition.Start.Before(start) {
			keys = append(keys, partition.Tally)
		}
	}
	for hour, err := range fleet.ReadTallies(ctx, j.Files, keys) {
		if err != nil {
			return tally, err
		}
		for cell, counts := range hour.Ads {
			if cell.Minute < lastDay {
				cell.Minute = 0
			}
			tally.AddAds(cell, counts)
		}
	}
	return tally, nil
}

func (j Job) loadedHours(ctx context.Context) (generation.Manifest, error) {
	live, err := generation.Live(ctx, j.Files)
	if err != nil {
		return generation.Manifest{}, err
	}
	return generation.ReadManifest(ctx, j.Files, live.Manifests[generation.Hours])
}

// unloaded counts the hours that have logged requests and are not in the warehouse.
func (j Job) unloaded(ctx context.Context, c counts) (int, error) {
	loaded, err := j.loadedHours(ctx)
	missing := maps.Clone(c.busy)
	for _, partition := range loaded.Partitions {
		delete(missing, adlog.HourOf(partition.Start))
	}
	return len(missing), err
}

// scores sums up how the forecasts that are kept have fared. One counts for a
// horizon once it has been scored past the shorter one.
func (j Job) scores(ctx context.Context) ([]Score, error) {
	session, err := query.Open(ctx, node.New(j.Config, j.Files))
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return query.All(ctx, session, func(s *Score) []any {
		return []any{&s.Network, &s.Horizon, &s.Forecasts, &s.Traffic, &s.Delivery}
	}, `SELECT coalesce(network_id, 0), horizon, count(DISTINCT as_of),
			100 * sum(requests_missed) / nullif(sum(requests), 0), 100 * sum(impressions_missed) / nullif(sum(impressions), 0)
		FROM forecast_scores WHERE horizon = 7 OR days > if(horizon = 30, 7, 30)
		GROUP BY GROUPING SETS ((network_id, horizon), (horizon)) ORDER BY ALL`)
}
