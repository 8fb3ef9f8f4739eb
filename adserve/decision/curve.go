package decision

import (
	"cmp"
	"math"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/fleet"
)

const (
	hoursPerDay    = 24
	minutesPerDay  = hoursPerDay * 60
	minutesPerWeek = 7 * minutesPerDay

	anyNetwork = 0
)

// traffic is the requests of the last week, and the daily shapes that they give.
type traffic struct {
	networks map[int64]*history
	hour     adlog.Hour // in progress

	// As of that hour.
	shared map[*time.Location]*shape // of all networks' requests
	clocks map[*time.Location]*localHours
}

// history is one network's traffic.
type history struct {
	requests series
	shape    *shape // as of the hour in progress, once it has been asked for
}

// series is requests by hour, in order. Most networks have few.
type series []hourly

type hourly struct {
	hour     adlog.Hour
	requests float64
}

// from returns the index of an hour, or of the first after it.
func (s series) from(hour adlog.Hour) (int, bool) {
	return slices.BinarySearchFunc(s, hour, func(h hourly, hour adlog.Hour) int { return cmp.Compare(h.hour, hour) })
}

// localHours is the hour of the day in a zone, for each hour of the last week.
type localHours [fleet.TrafficHours]uint8

func newTraffic() traffic {
	return traffic{networks: map[int64]*history{}, shared: map[*time.Location]*shape{}, clocks: map[*time.Location]*localHours{}}
}

func (t *traffic) of(network int64) *history {
	h := t.networks[network]
	if h == nil {
		h = new(history)
		t.networks[network] = h
	}
	return h
}

func (t *traffic) add(period fleet.Period, requests float64) {
	for _, h := range [...]*history{t.of(period.Network), t.of(anyNetwork)} {
		at, found := h.requests.from(period.Hour)
		if !found {
			h.requests = slices.Insert(h.requests, at, hourly{hour: period.Hour})
		}
		h.requests[at].requests += requests
	}
}

func (t *traffic) advance(now time.Time) {
	if hour := adlog.HourOf(now); hour != t.hour {
		t.hour = hour
		clear(t.shared)
		clear(t.clocks)
		for _, h := range t.networks {
			for h.shape = nil; len(h.requests) > 0 && h.requests[0].hour < hour-fleet.TrafficHours; {
				h.requests = h.requests[1:]
			}
		}
	}
}

// shapeOf learns from a seller's own videos and sites or, if it is a mere
// reseller, from all. Without a whole day's history, the shape is flat.
func (t *traffic) shapeOf(seller int64, zone *time.Location) *shape {
	h := t.of(seller)
	if h.shape != nil {
		return h.shape
	}
	if means, learned := t.hourlyMeans(zone, h.requests); learned {
		h.shape = newShape(means)
	} else if h.shape = t.shared[zone]; h.shape == nil {
		means, _ := t.hourlyMeans(zone, t.of(anyNetwork).requests)
		h.shape = newShape(means)
		t.shared[zone] = h.shape
	}
	return h.shape
}

// hourlyMeans returns the mean requests in each hour of a zone's day.
func (t *traffic) hourlyMeans(zone *time.Location, hours series) (means [hoursPerDay]float64, learned bool) {
	if len(hours) == 0 {
		return means, false
	}
	weekAgo := t.hour - fleet.TrafficHours
	first, last := max(hours[0].hour, weekAgo), min(hours[len(hours)-1].hour, t.hour-1)
	if last-first+1 < hoursPerDay {
		return means, false
	}
	var seen [hoursPerDay]uint8
	clock := t.clockOf(zone)
	for _, local := range clock[first-weekAgo : last-weekAgo+1] {
		seen[local]++
	}
	for _, h := range hours {
		if first <= h.hour && h.hour <= last {
			means[clock[h.hour-weekAgo]] += h.requests
		}
	}
	for local := range means {
		means[local] /= float64(max(1, seen[local]))
	}
	return means, true
}

func (t *traffic) clockOf(zone *time.Location) *localHours {
	if t.clocks[zone] == nil {
		clock := new(localHours)
		for i := range clock {
			clock[i] = uint8((t.hour - fleet.TrafficHours + adlog.Hour(i)).Start().Time().In(zone).Hour())
		}
		t.clocks[zone] = clock
	}
	return t.clocks[zone]
}

// shape is the share of a day's traffic that comes before each hour.
type shape [hoursPerDay + 1]float64

// newShape gives every hour a little weight, so that one that was idle by
// chance stops no line, and a handful of requests prove nothing.
func newShape(means [hoursPerDay]float64) *shape {
	var day float64
	for _, mean := range means {
		day += mean
	}
	least := 1 + 0.02*day/hoursPerDay
	s := new(shape)
	for hour, mean := range means {
		s[hour+1] = s[hour] + (mean+least)/(day+least*hoursPerDay)
	}
	return s
}

// before returns the traffic, in days' worth, from Sunday 00:00 to a minute of the week.
func (s *shape) before(minute float64) float64 {
	hours := int(minute) / 60
	days, hour := hours/hoursPerDay, hours%hoursPerDay
	return float64(days) + s[hour] + (s[hour+1]-s[hour])*(minute/60-float64(hours))
}

// wallTime is a reading of a seller's clock, in minutes since 1970.
type wallTime float64

func startOf(day daypart.Day) wallTime { return wallTime(day) * minutesPerDay }

// curve is the traffic that falls within a line's dayparts.
type curve struct {
	shape    *shape
	dayparts []daypart.Span
}

// until returns that traffic from a fixed time in the past.
func (c curve) until(t wallTime) (traffic float64) {
	const sundayToEpoch = 4 * minutesPerDay
	weeks := math.Floor(float64(t+sundayToEpoch) / minutesPerWeek)
	minute := float64(t+sundayToEpoch) - weeks*minutesPerWeek
	if c.dayparts[0] == daypart.Week {
		return 7*weeks + c.shape.before(minute)
	}
	for _, part := range c.dayparts {
		start, end := float64(part.Start), float64(part.End)
		earlier := c.shape.before(start)
		traffic += weeks*(c.shape.before(end)-earlier) + c.shape.before(min(max(minute, start), end)) - earlier
	}
	return traffic
}

// Ratio is part over whole, where nothing of nothing is nothing.
func Ratio(part, whole float64) float64 {
	if whole < 1e-9 {
		return 0
	}
	return part / whole
}
