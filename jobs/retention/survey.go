package retention

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/forecast"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/generation"
)

// Stock is what is held of one kind, and what of that is to expire.
type Stock struct {
	Kind           generation.Kind
	Keep           config.Days
	Held, Expiring Extent
}

// Extent measures some data. Its dates mean nothing if it has no bytes.
type Extent struct {
	First, Last table.Date
	Bytes       int64
}

func (e *Extent) add(date table.Date, bytes int64) {
	if e.Bytes == 0 {
		e.First, e.Last = date, date
	}
	e.First, e.Last, e.Bytes = min(e.First, date), max(e.Last, date), e.Bytes+bytes
}

// Survey returns the stock of each kind, given the horizons that it has and is to have. It
// reads the manifests without their pages and the index of logs, and lists only the forecast's days.
func Survey(ctx context.Context, files store.Store, index *arrivals.Index, settings config.Retention, from, to Horizons, now time.Time) ([]Stock, error) {
	stocks := []Stock{
		{Kind: Logs, Keep: settings.Logs}, {Kind: generation.FactsKind, Keep: settings.Facts},
		{Kind: generation.ViewersKind, Keep: settings.Viewers}, {Kind: generation.HourlyKind, Keep: settings.Hourly},
		{Kind: generation.DailyKind, Keep: settings.Daily}, {Kind: generation.SamplesKind, Keep: settings.Samples},
		{Kind: generation.ForecastsKind, Keep: settings.Forecasts}, {Kind: SetAside}, {Kind: generation.Permanent},
	}
	err := eachHolding(ctx, files, index, func(h generation.Holding) {
		stock := &stocks[slices.IndexFunc(stocks, func(s Stock) bool { return s.Kind == h.Kind })]
		stock.Held.add(h.Date, h.Bytes)
		if h.Date < to.Of(h.Kind) {
			stock.Expiring.add(h.Date, h.Bytes)
		}
	})
	parts, partsErr := index.Withdrawn(ctx)
	if err := errors.Join(err, partsErr); err != nil {
		return nil, fmt.Errorf("survey what is held: %w", err)
	}
	withdrawn := Stock{Kind: Withdrawn, Keep: settings.Withdrawn}
	for _, part := range parts {
		date := table.DateOfHour(part.Hour)
		withdrawn.Held.add(date, part.Bytes)
		if from.Logs <= date && date < to.Logs || part.Since.Before(FirstKept(settings.Withdrawn, now).Midnight()) {
			withdrawn.Expiring.add(date, part.Bytes)
		}
	}
	return append(stocks, withdrawn), nil
}

func eachHolding(ctx context.Context, files store.Store, index *arrivals.Index, visit func(generation.Holding)) error {
	sizes, err := index.Sizes(ctx)
	if err != nil {
		return err
	}
	for _, size := range sizes {
		visit(generation.Holding{Kind: Logs, Date: table.DateOfHour(size.Hour), Bytes: size.Bytes})
	}
	aside, err := index.SetAside(ctx)
	if err != nil {
		return err
	}
	for _, segment := range aside {
		visit(generation.Holding{Kind: SetAside, Date: table.DateOfHour(segment.Hour), Bytes: segment.Size})
	}
	days, err := forecast.DayFiles(ctx, files)
	if err != nil {
		return err
	}
	for _, day := range days {
		visit(day)
	}

	live, err := generation.Live(ctx, files)
	if err != nil {
		return err
	}
	// These are replaced whole, and do not grow with time.
	delete(live.Manifests, generation.Names)
	delete(live.Manifests, generation.Probes)
	for _, shard := range slices.Sorted(maps.Keys(live.Manifests)) {
		manifest, err := generation.ReadHead(ctx, files, live.Manifests[shard])
		if err != nil {
			return err
		}
		for _, holding := range manifest.Holdings(shard) {
			visit(holding)
		}
	}
	return nil
}
