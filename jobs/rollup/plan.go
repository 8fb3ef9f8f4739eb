// Package rollup sums a local day of facts into a shard's tables: delivery,
// delivery_hourly, inventory, sales and the summaries that reports read.
package rollup

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/facts"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/catalog"
)

// Settings is all of a network that decides what its rows are, and where.
type Settings struct {
	Network   int64         `json:"network"`
	Shard     int           `json:"shard"`
	Zone      Zone          `json:"zone"`
	Threshold int64         `json:"threshold"`
	Omit      ad.Dimensions `json:"omit"`
}

// Zone is a time zone that travels by its name.
type Zone struct{ *time.Location }

// MarshalJSON implements [json.Marshaler].
func (z Zone) MarshalJSON() ([]byte, error) { return json.Marshal(z.String()) }

// UnmarshalJSON implements [json.Unmarshaler].
func (z *Zone) UnmarshalJSON(text []byte) (err error) {
	var name string
	if err = json.Unmarshal(text, &name); err == nil {
		z.Location, err = time.LoadLocation(name)
	}
	return err
}

// SettingsOf returns every network's settings by its id.
func SettingsOf(networks []catalog.Network, shardOf func(network int64) int) map[int64]Settings {
	settings := make(map[int64]Settings, len(networks))
	for _, n := range networks {
		settings[n.ID] = Settings{Network: n.ID, Shard: shardOf(n.ID), Zone: Zone{n.Zone}, Threshold: n.Threshold, Omit: n.Omit}
	}
	return settings
}

// Input is one date of the networks in a shard whose days begin and end together.
type Input struct {
	Shard    int          `json:"shard"`
	Date     table.Date   `json:"date"`
	Networks []NetworkDay `json:"networks"` // by id
}

// NetworkDay is what a network has on a date.
type NetworkDay struct {
	Settings
	// Digests identifies its facts, hour by hour.
	Digests map[adlog.Hour]uint64 `json:"digests"`
	// Sums is what reduce counted, and so what each table must add up to.
	Sums    table.Sums `json:"sums"`
	Sources []Source   `json:"sources"` // by hour
}

// Source is a network's section of a file of facts. It may reach outside the day.
type Source struct {
	Key      string      `json:"key"`
	Hour     adlog.Hour  `json:"hour"`
	Requests facts.Range `json:"requests"`
	Ads      facts.Range `json:"ads"`
}

// Plan returns the rollups of the networks that have facts on a day which runs
// from start to end on their clocks. It needs the facts of every hour of that
// time, in order.
func Plan(start, end time.Time, hours []facts.Index, settings map[int64]Settings) ([]Input, error) {
	dates := datesByZone{start: start, end: end, known: map[string]*table.Date{}}
	days := map[int64]*NetworkDay{}
	for _, index := range hours {
		for i := range index.Sections {
			section := &index.Sections[i]
			network, ok := settings[section.Network]
			if !ok {
				return nil, fmt.Errorf("the logs name network %d, which the catalog lacks: import it", section.Network)
			}
			date := dates.in(network.Zone)
			if date == nil {
				continue
			}
			var summary facts.Summary
			for q, local := range localQuarters(index.Hour, network.Zone.Location) {
				if local.date == *date {
					summary.Add(section.Quarters[q])
				}
			}
			if summary == (facts.Summary{}) {
				continue
			}
			day := days[network.Network]
			if day == nil {
				day = &NetworkDay{Settings: network, Digests: map[adlog.Hour]uint64{}}
				days[network.Network] = day
			}
			day.Digests[index.Hour] += summary.Digest
			day.Sums.Add(summary.Sums)
			day.Sources = append(day.Sources, Source{Key: index.Key, Hour: index.Hour, Requests: section.Requests, Ads: section.Ads})
		}
	}

	var inputs []Input
	for _, id := range slices.Sorted(maps.Keys(days)) {
		day := days[id]
		date := *dates.in(day.Zone) // zones a whole day apart share their hours, but not their date
		at, found := slices.BinarySearchFunc(inputs, day.Shard, func(in Input, shard int) int {
			return cmp.Or(cmp.Compare(in.Shard, shard), cmp.Compare(in.Date, date))
		})
		if !found {
			inputs = slices.Insert(inputs, at, Input{Shard: day.Shard, Date: date})
		}
		inputs[at].Networks = append(inputs[at].Networks, *day)
	}
	return inputs, nil
}

// datesByZone remembers which date, if any, is exactly one span of time in each zone.
type datesByZone struct {
	start, end time.Time
	known      map[string]*table.Date
}

func (d datesByZone) in(zone Zone) *table.Date {
	date, ok := d.known[zone.String()]
	if !ok {
		first := table.DateOf(d.start.In(zone.Location))
		if start, end := Day(first, zone.Location); start.Equal(d.start) && end.Equal(d.end) {
			date = &first
		}
		d.known[zone.String()] = date
	}
	return date
}

// Content returns the input without the places of its facts: all that decides the output.
func (in Input) Content() Input {
	in.Networks = slices.Clone(in.Networks)
	for i := range in.Networks {
		in.Networks[i].Sources = nil
	}
	return in
}

// Facts returns how many facts the rollup reads.
func (in Input) Facts() (total int64) {
	for _, day := range in.Networks {
		requests, ads := day.facts()
		total += requests + ads
	}
	return total
}

func (d NetworkDay) facts() (requests, ads int64) {
	for _, source := range d.Sources {
		requests, ads = requests+source.Requests.Facts, ads+source.Ads.Facts
	}
	return requests, ads
}
