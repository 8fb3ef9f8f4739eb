package forecast

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/forecast/traffic"
	"example.com/sprocket/warehouse/generation"
)

// ErrUnknown marks a question that the forecast cannot answer yet. Its message
// is for users, and says why.
var ErrUnknown = errors.New("there is no forecast")

// AllNetworks stands for every network, where one can be asked about.
const AllNetworks = 0

// Basis is what a forecast had to go on.
type Basis struct {
	// AsOf is the UTC date from whose start it looks ahead.
	AsOf table.Date `json:"as_of"`
	// Networks are those whose traffic was projected, in order.
	Networks []int64 `json:"networks,omitempty"`
	// Short holds the days of history of those that have too few.
	Short map[int64]int `json:"short,omitempty"`
	// Sampled counts the requests in the sample.
	Sampled int `json:"sampled"`
	// Unloaded counts the hours of logs that the warehouse lacked.
	Unloaded int `json:"unloaded,omitempty"`
}

// KnowsTraffic returns an [ErrUnknown] unless a network's traffic was projected.
func (b *Basis) KnowsTraffic(network int64) error {
	if network == AllNetworks && len(b.Networks) > 0 || slices.Contains(b.Networks, network) {
		return nil
	}
	days, whose := b.Short[network], fmt.Sprintf("network %d's sites have", network)
	if network == AllNetworks {
		for _, some := range b.Short {
			days = max(days, some)
		}
		whose = "the logs have"
	}
	return fmt.Errorf("%w yet: there is too little history. It takes %d days of traffic, and %s %d in the %d days before %v; "+
		"'sprocket forecast seed' loads earlier counts", ErrUnknown, traffic.LeastDays, whose, days, traffic.Window, b.AsOf)
}

// KnowsDelivery returns an [ErrUnknown] unless a network's lines and avails were
// worked out. One that has no traffic of its own may still sell others'.
func (b *Basis) KnowsDelivery(network int64) error {
	if _, short := b.Short[network]; !short {
		network = AllNetworks
	}
	if err := b.KnowsTraffic(network); err != nil || b.Sampled > 0 {
		return err
	}
	return fmt.Errorf("%w of delivery yet: there is too little history. It replays logged requests, and there are none in the %d days before %v",
		ErrUnknown, oldestSample, b.AsOf)
}

// Score is how far earlier forecasts for a network, or for [AllNetworks], were off in their first days.
type Score struct {
	Network   int64 `json:"network"`
	Horizon   int   `json:"horizon"`
	Forecasts int   `json:"forecasts"`
	// Traffic is the error in each day's requests, and Delivery in each line's
	// impressions, as a percentage of the actual. Either is nil if there were none.
	Traffic  *float64 `json:"traffic_error"`
	Delivery *float64 `json:"delivery_error"`
}

// Record describes a published forecast.
type Record struct {
	Version int `json:"version"`
	Basis
	// Inventory is the key of its supply classes, if it has sampled requests.
	Inventory string  `json:"inventory,omitempty"`
	Scores    []Score `json:"scores,omitempty"`
}

// The kinds of file in a forecast's partition that are no tables.
const (
	recordFile    table.Name = "forecast_record"
	inventoryFile table.Name = "forecast_inventory"
)

// Latest returns the forecast that readers see, or [ErrUnknown] if none has run.
func Latest(ctx context.Context, files store.Store) (r Record, _ error) {
	_, manifest, err := liveManifest(ctx, files)
	if err != nil {
		return r, err
	}
	if len(manifest.Partitions) == 0 {
		return r, fmt.Errorf("%w yet: 'sprocket run forecast' makes one, as the scheduler does each day", ErrUnknown)
	}
	key := manifest.Partitions[len(manifest.Partitions)-1].Files[0].Key
	text, err := store.Get(ctx, files, key)
	if err != nil {
		return r, err
	}
	if err := frame.DecodeJSON(text, version, &r); err != nil {
		return r, fmt.Errorf("%s: %w", key, err)
	}
	return r, nil
}

func liveManifest(ctx context.Context, files store.Store) (key string, _ generation.Manifest, _ error) {
	live, err := generation.Live(ctx, files)
	if err != nil {
		return "", generation.Manifest{}, err
	}
	key = live.Manifests[generation.Forecasts]
	manifest, err := generation.ReadManifest(ctx, files, key)
	return key, manifest, err
}

// ScoresOf returns a network's scores, shortest horizon first.
func (r *Record) ScoresOf(network int64) []Score {
	return slices.DeleteFunc(slices.Clone(r.Scores), func(s Score) bool { return s.Network != network })
}

// Note says, in a sentence a line, how old the forecast is, how well earlier
// ones did for a network, and what it lacked.
func (r *Record) Note(network int64) string {
	lines := []string{fmt.Sprintf("Forecast as of %v 00:00 UTC.", r.AsOf)}
	for _, s := range r.ScoresOf(network) {
		var misses []string
		if s.Traffic != nil {
			misses = append(misses, fmt.Sprintf("a day's requests by %.1f%%", *s.Traffic))
		}
		if s.Delivery != nil {
			misses = append(misses, fmt.Sprintf("a line item's impressions by %.1f%%", *s.Delivery))
		}
		if len(misses) > 0 {
			lines = append(lines, fmt.Sprintf("Up to %d days ahead, earlier forecasts (%d) missed %s.", s.Horizon, s.Forecasts, strings.Join(misses, " and ")))
		}
	}
	if len(lines) == 1 {
		lines = append(lines, "No earlier forecast has been scored yet, so its error is unknown.")
	}
	if r.Unloaded > 0 {
		lines = append(lines, fmt.Sprintf("The warehouse lacked %d of the hours that have logs, so their deliveries are not counted: "+
			"run 'sprocket backfill', then 'sprocket run forecast'.", r.Unloaded))
	}
	return strings.Join(lines, "\n")
}
