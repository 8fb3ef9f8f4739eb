package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/datacenter"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/corrections"
	"example.com/sprocket/warehouse/generation"
)

// Freshness says how far some days of a network can be relied on.
type Freshness struct {
	// Loaded is when logs were last counted into the warehouse, and Through is the
	// latest time that those can be about. Both are on the network's clock, and
	// zero if nothing is loaded.
	Loaded  time.Time `json:"loaded,omitzero"`
	Through time.Time `json:"through,omitzero"`
	// Open holds, in order, the days whose figures are yet to change.
	Open []OpenDays `json:"open"`
}

// OpenDays is a run of days that are open for one reason.
type OpenDays struct {
	From   table.Date `json:"from"`
	To     table.Date `json:"to"`
	Reason Reason     `json:"reason"`
}

// Reason is why a day is open.
type Reason string

// The reasons.
const (
	// Unfinished is a day that is not over, or not for so long that its events have expired.
	Unfinished Reason = "events may still arrive"
	// Uncounted is a day with logs in the store that its rollups lack, or
	// whose rollups have logs that are withdrawn.
	Uncounted Reason = "logs are waiting to be counted"
	// Uncorrected is a day with a correction, or the undoing of one, that its rollups lack.
	Uncorrected Reason = "a correction is waiting to be applied"
	// Held is either of those, for a network whose shard an operator holds out of loading.
	Held Reason = "loading is on hold"
	// Unheard is a day for which a datacenter may have logs, since it is silent or late with them.
	Unheard Reason = "a datacenter is out of touch"
)

// Freshness describes some dates of a network, inclusive, as of a time. A day
// that is closed opens again if a late log comes for it.
func (r *Reporter) Freshness(ctx context.Context, network int64, from, to table.Date, now time.Time) (Freshness, error) {
	v, err := r.view(ctx, network)
	if err != nil {
		return Freshness{}, err
	}
	return v.freshness(ctx, from, to, now)
}

func (v *view) freshness(ctx context.Context, from, to table.Date, now time.Time) (Freshness, error) {
	f, zone := Freshness{Open: []OpenDays{}}, v.network.Zone
	days, err := v.notes(ctx, from, to)
	if err != nil {
		return f, err
	}
	counted := map[table.Date]inputs{}
	for _, day := range days.Partitions {
		if date, ok := dateOf(day.Span, zone); ok {
			counted[date] = inputs{arrivals.Logged{Records: day.Counted.Records, Through: day.Counted.Through}, day.Counted.Corrections}
			if until := day.Counted.Until; until.After(f.Through) {
				f.Loaded, f.Through = days.Written.In(zone).Truncate(time.Second), until.In(zone)
			}
		}
	}
	if f.Through.After(f.Loaded) {
		f.Through = f.Loaded
	}

	firstOpenAt := func(t time.Time) table.Date {
		return max(from, table.DateOf(t.Add(-v.settings.Warehouse.ExpireAfter).In(zone)))
	}
	unfinished := firstOpenAt(now)
	heard, err := datacenter.NewBoard(v.node.Store).HeardUntil(ctx, now)
	if err != nil {
		return f, err
	}
	unheard := firstOpenAt(heard)
	logged, err := v.logged(ctx, from, to)
	if err != nil {
		return f, err
	}
	if facts := v.live.Kept.Facts; facts != 0 { // the days that lack any will never change
		from = max(from, table.DateOf(facts.Midnight().Add(-time.Second).In(zone))+1)
	}
	for _, date := range slices.Sorted(maps.Keys(logged)) {
		reason := Uncounted
		if logged[date].logs == counted[date].logs {
			reason = Uncorrected
		}
		if hold, held := v.live.Holds[v.shard]; held && !hold.Released {
			reason = Held
		}
		switch last := len(f.Open) - 1; {
		case date < from || date > to || date >= unheard || logged[date] == counted[date]:
		case last >= 0 && f.Open[last].To == date-1 && f.Open[last].Reason == reason:
			f.Open[last].To = date
		default:
			f.Open = append(f.Open, OpenDays{date, date, reason})
		}
	}
	if last := min(to, unfinished-1); unheard <= last {
		f.Open = append(f.Open, OpenDays{unheard, last, Unheard})
	}
	if unfinished <= to {
		f.Open = append(f.Open, OpenDays{unfinished, to, Unfinished})
	}
	return f, nil
}

// notes returns the shard of days, with those of some dates and the network's last.
func (v *view) notes(ctx context.Context, from, to table.Date) (generation.Manifest, error) {
	days, err := v.manifest(ctx, generation.Days, func(p generation.Page) bool { return p.Overlaps(around(from, to)) })
	for err == nil && len(days.Pages) > 0 {
		latest := days.Pages[len(days.Pages)-1]
		if slices.ContainsFunc(days.Partitions, func(day generation.Partition) bool {
			_, own := dateOf(day.Span, v.network.Zone)
			return own && day.Counted.Until.After(latest.End.Add(time.Hour)) // and so after that of any day in the page
		}) {
			break
		}
		days, err = v.manifest(ctx, generation.Days, func(p generation.Page) bool { return p.Overlaps(around(from, to)) || p.End.Compare(latest.End) >= 0 })
	}
	return days, err
}

// inputs is what a day is made from, over the hours that it touches.
type inputs struct {
	logs        arrivals.Logged
	corrections uint64 // their digest
}

// logged returns what the store now has for some dates, and a few beside them.
func (v *view) logged(ctx context.Context, from, to table.Date) (map[table.Date]inputs, error) {
	book, err := corrections.Open(v.node.Store).Records(ctx)
	if err := cmp.Or(err, v.arrivals.CatchUp(ctx)); err != nil {
		return nil, err
	}
	hours, err := v.arrivals.Logged(ctx, (from - 1).FirstHour(), (to + 2).FirstHour())
	dates, digestOf := map[table.Date]inputs{}, book.InForce().Digests()
	for hour, logs := range hours {
		start := hour.Start().Time().In(v.network.Zone)
		added := inputs{logs: logs}
		if logs.Records > 0 { // else all are withdrawn, which still opens the day
			added.corrections = digestOf(hour)
		}
		for date := table.DateOf(start); date <= table.DateOf(start.Add(time.Hour-time.Second)); date++ {
			dates[date] = inputs{dates[date].logs.Plus(added.logs), dates[date].corrections + added.corrections}
		}
	}
	return dates, err
}

// dateOf returns the date that a span is the whole of in a zone, if there is one.
func dateOf(span generation.Span, zone *time.Location) (table.Date, bool) {
	at := func(t time.Time, offset time.Duration) table.Date { return table.DateOf(t.Add(offset).In(zone)) }
	date := at(span.Start, 0)
	return date, at(span.Start, -time.Second) != date && at(span.End, -time.Second) == date && at(span.End, 0) != date
}

func (d OpenDays) String() string {
	if d.From == d.To {
		return fmt.Sprintf("%s (%s)", d.From, d.Reason)
	}
	return fmt.Sprintf("%s to %s (%s)", d.From, d.To, d.Reason)
}

// String says it all in two sentences.
func (f Freshness) String() string {
	const layout = "2006-01-02 15:04 MST"
	loaded := "No logs have been counted yet."
	if !f.Loaded.IsZero() {
		loaded = fmt.Sprintf("Data through %s, loaded %s.", f.Through.Format(layout), f.Loaded.Format(layout))
	}
	if len(f.Open) == 0 {
		return loaded + " All of these days are closed."
	}
	open := make([]string, len(f.Open))
	for i, days := range f.Open {
		open[i] = days.String()
	}
	return loaded + " Still open: " + list(open) + "."
}
