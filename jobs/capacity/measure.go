package capacity

import (
	"cmp"
	"slices"
)

// fewestRequests is how many a minute must have to say anything of their cost.
const fewestRequests = 100

// Minute is what a server did in one.
type Minute struct {
	Requests  int64 `json:"requests"`
	CPUMillis int64 `json:"cpu_ms"`
	// Whole says that the server was heard from before it and after it.
	Whole bool `json:"whole,omitzero"`
}

// Measure is the two minutes of a server that show what a request costs it. Either may be zero.
type Measure struct {
	Busy  Minute `json:"busy,omitzero"`
	Quiet Minute `json:"quiet,omitzero"`
}

// measureOf returns the busy minute of median cost, since any one may hold other
// work such as a new snapshot's, and the whole minute that took least CPU time.
func measureOf(minutes []Minute) (m Measure) {
	var busiest int64
	for _, minute := range minutes {
		if busiest = max(busiest, minute.Requests); minute.Whole {
			m = m.with(Measure{Quiet: minute})
		}
	}
	busy := slices.DeleteFunc(slices.Clone(minutes), func(m Minute) bool { return m.Requests < max(busiest/2, fewestRequests) })
	if slices.ContainsFunc(busy, func(m Minute) bool { return m.Whole }) {
		busy = slices.DeleteFunc(busy, func(m Minute) bool { return !m.Whole })
	}
	if len(busy) > 0 {
		m.Busy = median(busy, func(minute Minute) float64 { return Measure{Busy: minute}.perCore() })
	}
	return m
}

// median sorts the items.
func median[T any](items []T, by func(T) float64) T {
	slices.SortFunc(items, func(a, b T) int { return cmp.Compare(by(a), by(b)) })
	return items[len(items)/2]
}

// with returns the busier and the quieter minutes of two measures.
func (m Measure) with(other Measure) Measure {
	if other.Busy.Requests >= m.Busy.Requests {
		m.Busy = other.Busy
	}
	if other.Quiet.CPUMillis > 0 && (m.Quiet.CPUMillis == 0 || other.Quiet.CPUMillis < m.Quiet.CPUMillis) {
		m.Quiet = other.Quiet
	}
	return m
}

// perCore returns how many requests a second would fill one core.
//
// Much of a lightly loaded server's time goes on what it would do anyway, so this follows the line
// from the quiet minute through the busy one. Where those are too alike to give a slope
// that is more than noise, all the time is put down to requests, which errs low.
func (m Measure) perCore() float64 {
	const minuteMillis = 60_000
	from := m.Quiet
	if !m.Busy.Whole || m.Busy.Requests < 2*from.Requests || m.Busy.CPUMillis < from.CPUMillis*3/2 {
		from = Minute{}
	}
	perMilli := float64(m.Busy.Requests-from.Requests) / float64(max(m.Busy.CPUMillis-from.CPUMillis, 1))
	return (float64(from.Requests) + perMilli*float64(minuteMillis-from.CPUMillis)) / 60
}
