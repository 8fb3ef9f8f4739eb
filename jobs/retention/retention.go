// Package retention works out what a home's settings let go, and finds its garbage.
//
// Logs expire first, and their hours freeze. Facts follow, and the days that lack
// any are fixed as they were published. Only then may tables go, so nothing is ever
// made again from a remnant, or brought back once it has expired.
package retention

import (
	"time"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/warehouse/generation"
)

// The kinds of logs.
const (
	Logs      generation.Kind = "logs"
	SetAside  generation.Kind = "set_aside"
	Withdrawn generation.Kind = "withdrawn"
)

// Kinds lists those that can expire.
var Kinds = []generation.Kind{
	Logs, generation.FactsKind, generation.ViewersKind, generation.HourlyKind, generation.DailyKind, generation.SamplesKind, generation.ForecastsKind,
}

// Horizons has the first date that is kept of each kind, or 0 if none has expired.
type Horizons struct {
	Logs table.Date
	generation.Horizons
}

// Of returns the first date that is kept of a kind.
func (h Horizons) Of(kind generation.Kind) table.Date {
	if kind == Logs {
		return h.Logs
	}
	return h.Horizons.Of(kind)
}

// FirstKept returns the oldest date that a setting keeps at a time, or 0 if it keeps all.
func FirstKept(days config.Days, now time.Time) table.Date {
	if days == config.Forever {
		return 0
	}
	return max(0, table.DateOf(now.UTC())-table.Date(days))
}

// Advance returns the horizons that the settings ask for, as far as they can
// follow logs and facts that may expire before some dates. None ever goes back.
func (h Horizons) Advance(settings config.Retention, logs, facts table.Date, now time.Time) Horizons {
	advance := func(horizon *table.Date, days config.Days, limit table.Date) {
		*horizon = max(*horizon, min(FirstKept(days, now), limit))
	}
	h.Logs = max(h.Logs, logs)
	advance(&h.Facts, settings.Facts, min(facts, h.Logs-table.Date(config.FactsMargin)))
	advance(&h.Viewers, settings.Viewers, h.Facts)
	advance(&h.Hourly, settings.Hourly, h.Facts)
	advance(&h.Daily, settings.Daily, min(h.Viewers, h.Hourly))
	advance(&h.Samples, settings.Samples, h.Logs)
	h.Samples = max(h.Samples, h.Viewers) // as they hold hashes
	h.Forecasts = max(h.Forecasts, FirstKept(settings.Forecasts, now))
	return h
}
