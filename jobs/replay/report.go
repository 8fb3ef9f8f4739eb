package replay

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/adlog"
)

// Report sums the differences of a replay.
type Report struct {
	Requests    int64
	First, Last time.Time
	// Differ counts the requests that differ, by cause.
	Differ map[Cause]int64

	kinds, lines map[Group]*Sum
}

// Group is differences that are alike. Sums by kind have no line item.
type Group struct {
	Cause    Cause
	Kind     Kind
	LineItem int64
}

// Sum is a group's requests, with the latest as an example.
type Sum struct {
	Group
	Requests int64
	// Lost and Gained count those in which its line item gives way to another or to none, or takes the place.
	Lost, Gained int64
	Example      Example
}

// Example is a request and what differs about it.
type Example struct {
	Time time.Time
	// Query is as /vast and 'sprocket explain' take it.
	Query            string
	Position         int
	Logged, Replayed string
}

func newReport(latestFirst []*transaction) *Report {
	return &Report{
		Requests: int64(len(latestFirst)), First: latestFirst[len(latestFirst)-1].RequestTime.Time(), Last: latestFirst[0].RequestTime.Time(),
		Differ: map[Cause]int64{}, kinds: map[Group]*Sum{}, lines: map[Group]*Sum{},
	}
}

func (r *Report) add(d difference, request *decision.Request) {
	count := func(sums map[Group]*Sum, line int64) *Sum {
		group := Group{d.cause, d.kind, line}
		if sums[group] == nil {
			sums[group] = &Sum{Group: group, Example: exampleOf(d, request)}
		}
		sums[group].Requests++
		return sums[group]
	}
	r.Differ[d.cause]++
	count(r.kinds, 0)
	was, is := d.logged.LineItem, d.replayed.LineItem
	if was == is && was != 0 {
		count(r.lines, was)
	}
	if was != is && was != 0 {
		count(r.lines, was).Lost++
	}
	if was != is && is != 0 {
		count(r.lines, is).Gained++
	}
}

// ByKind returns the sums of each cause and kind: the binary's first, and then the largest.
func (r *Report) ByKind() []*Sum { return ranked(r.kinds) }

// ByLine is ByKind for each line item.
func (r *Report) ByLine() []*Sum { return ranked(r.lines) }

func ranked(sums map[Group]*Sum) []*Sum {
	return slices.SortedFunc(maps.Values(sums), func(a, b *Sum) int {
		return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.LineItem, b.LineItem), cmp.Compare(a.Kind, b.Kind))
	})
}

func exampleOf(d difference, r *decision.Request) Example {
	query := url.Values{
		"site": {string(r.Site)}, "video": {string(r.Video)}, "slot": {r.Slot.String()}, "device": {r.Device.String()},
		"country": {r.Country.String()}, "region": {string(r.Region)}, "max_ads": {strconv.Itoa(r.MaxAds)},
	}
	if r.MaxDuration > 0 {
		query.Set("max_duration", fmt.Sprint(r.MaxDuration.Seconds()))
	}
	for _, kv := range r.KeyValues {
		query.Add("kv."+string(kv.Name), string(kv.Value))
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	e := Example{Time: r.Time.Time(), Query: query.Encode(), Position: d.position, Logged: d.describe(d.logged), Replayed: d.describe(d.replayed)}
	if d.failure != nil {
		e.Replayed = d.failure.Error()
	}
	return e
}

func (d difference) describe(a adlog.Ad) string {
	switch {
	case a == adlog.Ad{}:
		return "no ad"
	case d.kind == OtherTerms:
		return fmt.Sprintf("line %d of network %d at %s %s, shares %s%% and %s%%", a.LineItem, a.Seller, a.Price, a.Model, a.OwnerShare, a.DistributorShare)
	}
	return fmt.Sprintf("line %d, creative %d", a.LineItem, a.Creative)
}
