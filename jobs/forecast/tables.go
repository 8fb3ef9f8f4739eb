package forecast

import (
	"cmp"
	"context"
	"slices"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/forecast/simulate"
)

// tables writes the rows of a forecast's line items.
type tables struct {
	Basis
	snapshot   *snapshot.Snapshot
	sellers    map[int64]int64 // by line
	lines      *table.Writer[table.ForecastLineRow]
	days       *table.Writer[table.ForecastDeliveryRow]
	contention *table.Writer[table.ForecastContentionRow]
}

func (j Job) writeLines(ctx context.Context, prefix string, basis Basis, s *snapshot.Snapshot, lines []simulate.Line) ([]table.File, error) {
	t := tables{
		Basis: basis, snapshot: s, sellers: map[int64]int64{},
		lines:      table.Create[table.ForecastLineRow](ctx, j.Files, prefix, table.ForecastLines),
		days:       table.Create[table.ForecastDeliveryRow](ctx, j.Files, prefix, table.ForecastDelivery),
		contention: table.Create[table.ForecastContentionRow](ctx, j.Files, prefix, table.ForecastContention),
	}
	defer t.lines.Discard()
	defer t.days.Discard()
	defer t.contention.Discard()
	for _, line := range lines {
		t.sellers[line.ID] = line.Booking.Seller
	}
	slices.SortStableFunc(lines, func(a, b simulate.Line) int { return cmp.Compare(a.Booking.Seller, b.Booking.Seller) })
	for i := range lines {
		if _, short := basis.Short[lines[i].Booking.Seller]; !short {
			t.add(&lines[i])
		}
	}
	return table.Commit(t.lines, t.days, t.contention)
}

// running rounds a run of fractions so that the whole numbers keep to their sum.
type running struct {
	sum   float64
	whole int64
}

func (r *running) next(fraction float64) int64 {
	before := r.whole
	r.sum += fraction
	r.whole = whole(r.sum)
	return r.whole - before
}

// add passes over a line whose flight is outside the forecast.
func (t *tables) add(line *simulate.Line) {
	b, start := line.Booking, t.snapshot.Clock(line.Booking.Seller, t.AsOf.Midnight())
	first, last := max(start.Day, b.Flight.First), min(table.Date(b.Flight.Last), t.AsOf+Horizon-1)
	if table.Date(first) > last {
		return
	}
	of, ahead := table.Forecast{AsOf: t.AsOf, Network: b.Seller}, line.Days
	var served, impressions, billable, gross, revenue running
	for day := first; table.Date(day) <= last; day++ {
		var o simulate.Outcome
		if len(ahead) > 0 && ahead[0].Day == day {
			o, ahead = ahead[0].Outcome, ahead[1:]
		}
		*t.days.Add() = table.ForecastDeliveryRow{
			Forecast: of, Date: table.Date(day), Partial: day == start.Day && start.MinuteOfDay() > 0, LineItem: line.ID,
			Served: served.next(o.Served), Impressions: impressions.next(o.Impressions), Billable: billable.next(o.Billed(b.Model)),
			Gross: ad.Micros(gross.next(o.Gross)), Revenue: ad.Micros(revenue.next(o.Revenue)),
		}
	}
	*t.lines.Add() = table.ForecastLineRow{
		Forecast: of, LineItem: line.ID, Priority: b.Priority.String(), End: table.Date(b.Flight.Last), Goal: b.Goal,
		Delivered: whole(line.Delivered), Projected: billable.whole, Shortfall: whole(line.Shortfall),
		Gross: ad.Micros(gross.whole), Revenue: ad.Micros(revenue.whole), Supply: whole(line.Supply),
	}

	var others float64 // other networks' lines are never named
	for _, taker := range line.Takers {
		if t.sellers[taker.LineItem] != b.Seller {
			others += taker.Requests
		} else {
			*t.contention.Add() = table.ForecastContentionRow{Forecast: of, LineItem: line.ID, Rival: taker.LineItem, Taken: whole(taker.Requests)}
		}
	}
	if others > 0 {
		*t.contention.Add() = table.ForecastContentionRow{Forecast: of, LineItem: line.ID, Taken: whole(others)}
	}
}
