package generation

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/sprocket/formats/facts"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
)

// Horizons has the first date that is kept of each kind of data, or 0 if none has
// expired. Those of rollups are local dates, and the others UTC.
//
// Facts go first: no horizon of tables is later than theirs. So a load, which leaves
// alone the days that they no longer cover, never brings back what has expired.
type Horizons struct {
	Facts     table.Date `json:"facts,omitzero"`
	Viewers   table.Date `json:"viewers,omitzero"`
	Hourly    table.Date `json:"hourly,omitzero"`
	Daily     table.Date `json:"daily,omitzero"`
	Samples   table.Date `json:"samples,omitzero"`
	Forecasts table.Date `json:"forecasts,omitzero"`
}

// Kind is data that expires together. It is the name of its setting.
type Kind string

// The kinds of the warehouse's files.
const (
	FactsKind     Kind = "facts"
	ViewersKind   Kind = "viewers"
	HourlyKind    Kind = "hourly"
	DailyKind     Kind = "daily"
	SamplesKind   Kind = "samples"
	ForecastsKind Kind = "forecasts"
	// Permanent is what statements are made from, the ledger, and names.
	Permanent Kind = "permanent"
)

// KindOf returns the kind of a table of rollups or of log-level rows.
func KindOf(name table.Name) Kind {
	switch name {
	case table.AdRequests, table.ServedAds, table.Viewers:
		return ViewersKind
	case table.DeliveryHourly:
		return HourlyKind
	case table.Delivery, table.Inventory, table.ByHour, table.BySite, table.ByLine, table.ByAudience, table.ByVideo, table.LongTail:
		return DailyKind
	default:
		return Permanent
	}
}

// Of returns the first date that is kept of a kind.
func (h Horizons) Of(kind Kind) table.Date {
	return map[Kind]table.Date{
		FactsKind: h.Facts, ViewersKind: h.Viewers, HourlyKind: h.Hourly, DailyKind: h.Daily, SamplesKind: h.Samples, ForecastsKind: h.Forecasts,
	}[kind]
}

// Fixes reports whether a day or an hour has lost facts, and so stays as it is for good.
func (h Horizons) Fixes(span Span) bool { return h.Facts != 0 && span.Start.Before(h.Facts.Midnight()) }

// Holding is a file, or all of a kind and date, as retention sees it.
type Holding struct {
	Kind  Kind
	Date  table.Date
	Key   string
	Bytes int64
	Rows  int64
}

// holdings returns the files of a shard's partition.
func (p Partition) holdings(shard Shard) (all []Holding) {
	date := table.DateOf(p.Start)
	if shard.HoldsNetworks() {
		date = p.Date
	}
	for _, file := range p.Files {
		kind := KindOf(file.Table)
		if shard == Forecasts {
			kind = ForecastsKind
		}
		all = append(all, Holding{kind, date, file.Key, file.Bytes, file.Rows})
	}
	if p.Facts.Key != "" {
		all = append(all, Holding{FactsKind, date, p.Facts.Key, p.Facts.Bytes, 0})
	}
	return all
}

// Covers reports whether data of a kind and date has expired.
func (h Horizons) Covers(kind Kind, date table.Date) bool {
	horizon := h.Of(kind)
	return horizon != 0 && date < horizon
}

// ErrOvertaken refuses an expiry because the warehouse has changed since it was decided.
var ErrOvertaken = errors.New("the warehouse was loaded meanwhile")

// Expire follows a generation, which must still be live, with one that lacks all
// before some horizons. It does nothing if that would be the same.
func Expire(ctx context.Context, files store.Store, from Generation, to Horizons) error {
	var changes []Change
	for _, shard := range slices.Sorted(maps.Keys(from.Manifests)) {
		manifest, err := ReadPages(ctx, files, from.Manifests[shard], func(p Page) bool {
			return slices.ContainsFunc(p.Holdings, func(h Holding) bool { return to.Covers(h.Kind, h.Date) })
		})
		if err != nil {
			return err
		}
		kept, expired := manifest.without(shard, to)
		if len(expired) == 0 {
			continue
		}
		key := ManifestKey(shard, rand.Text())
		_, pages, err := Revise(ctx, files, shard, key, kept)
		if err != nil {
			return err
		}
		changes = append(changes, Change{Shard: shard, From: from.Manifests[shard], To: key, Retired: append(slices.Concat(expired, pages), from.Manifests[shard])})
	}
	return update(ctx, files, func(live Generation, next *Generation) error {
		if live.Number != from.Number {
			return ErrOvertaken
		}
		next.Kept = to
		for _, change := range changes {
			next.Manifests[change.Shard], next.Retired = change.To, append(next.Retired, change.Retired...)
		}
		return nil
	})
}

// without returns a shard's manifest without its expired files, and their keys. The
// partitions stay for their sales, fates and tallies, but for those of forecasts.
func (m Manifest) without(shard Shard, h Horizons) (_ Manifest, expired []string) {
	partitions := m.Partitions
	m.Partitions = nil
	for _, p := range partitions {
		first := len(expired)
		for _, holding := range p.holdings(shard) {
			if h.Covers(holding.Kind, holding.Date) {
				expired = append(expired, holding.Key)
			}
		}
		if gone := expired[first:]; len(gone) > 0 {
			p.Files = slices.DeleteFunc(slices.Clone(p.Files), func(f table.File) bool { return slices.Contains(gone, f.Key) })
			if slices.Contains(gone, p.Facts.Key) {
				p.Facts = facts.File{}
			}
		}
		if shard != Forecasts || len(p.Files) > 0 {
			m.Partitions = append(m.Partitions, p)
		}
	}
	return m, expired
}

// Lacks returns an error that says so if a table's rows of a date have expired.
func (h Horizons) Lacks(name table.Name, date table.Date) error {
	if kind := KindOf(name); h.Covers(kind, date) {
		return fmt.Errorf("the %s rows before %s have expired under retention.%s", name, h.Of(kind), kind)
	}
	return nil
}
