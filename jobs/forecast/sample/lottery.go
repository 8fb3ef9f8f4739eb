package sample

import (
	"maps"
	"math"
	"slices"
)

// A ticket is the random number of a viewer, or of a request that has none.
// It is the same every day, so a viewer who is kept on one day is on the next.
type ticket uint64

const everyTicket ticket = math.MaxUint64

// weight returns how many tickets each one below a bound stands for.
func (bound ticket) weight() float32 { return float32(float64(everyTicket) / float64(bound)) }

const (
	// perStratum is how many viewers of each stratum are kept, if there is room.
	perStratum = 64
	// A field with more values than mostValues identifies requests rather than
	// segments. It has no strata, and nor have fields past mostFields.
	mostValues, mostFields = 8192, 256
)

// lottery keeps the lowest tickets of all, and the lowest of each stratum: of
// those who have some value of some field.
//
// A ticket wins if it is below the bound of any stratum that it is in. No bound
// depends on the tickets below it, so the highest that it is below gives its
// exact chance, and weights are unbiased. This is Cohen's multi-objective
// bottom-k sample.
type lottery struct {
	size     int            // of the sample in requests, before strata add theirs
	bound    ticket         // of all
	requests map[ticket]int // of those below it
	total    int            // of requests

	fields map[uint64]strata // nil for one with too many values
}

// strata holds the lowest tickets of each value of a field, in order.
type strata map[uint64][]ticket

// newLottery keeps room for some fields, however late they come.
func newLottery(size int, fields ...uint64) *lottery {
	l := &lottery{size: size, bound: everyTicket, requests: map[ticket]int{}, fields: map[uint64]strata{}}
	for _, field := range fields {
		l.fields[field] = strata{}
	}
	return l
}

// enter counts a request of a ticket.
func (l *lottery) enter(t ticket) {
	if t < l.bound {
		l.requests[t]++
		if l.total++; l.total > 2*l.size {
			l.trim()
		}
	}
}

// trim lowers the bound until the requests below it are few enough.
func (l *lottery) trim() {
	for _, t := range slices.Backward(slices.Sorted(maps.Keys(l.requests))) {
		if l.total <= l.size {
			return
		}
		l.bound, l.total = t, l.total-l.requests[t]
		delete(l.requests, t)
	}
}

// stratify notes that a ticket has a value of a field.
func (l *lottery) stratify(t ticket, field, value uint64) {
	values, known := l.fields[field]
	if !known && len(l.fields) < mostFields {
		values = strata{}
		l.fields[field] = values
	}
	if values == nil {
		return
	}
	lowest := values[value]
	if len(lowest) > perStratum && t >= lowest[perStratum] {
		return
	}
	if at, found := slices.BinarySearch(lowest, t); !found {
		values[value] = slices.Insert(lowest[:min(len(lowest), perStratum)], at, t)
	}
	if len(values) > mostValues {
		l.fields[field] = nil
	}
}

// winners returns each kept ticket's highest bound in any stratum, or 0. Strata add no
// more than half as many tickets again, and fields with many values give way first.
func (l *lottery) winners() map[ticket]ticket {
	l.trim()
	room := len(l.requests) / 2
	for allowance := room; ; allowance /= 2 {
		won := make(map[ticket]ticket, len(l.requests))
		for t := range l.requests {
			won[t] = 0
		}
		for _, values := range l.fields {
			each := perStratum
			for values.above(l.bound, each) > allowance {
				each /= 2
			}
			values.keep(each, won)
		}
		if len(won)-len(l.requests) <= room {
			return won
		}
	}
}

// above counts the tickets that are not below a bound, among the lowest few of each stratum.
func (s strata) above(bound ticket, each int) (count int) {
	for _, lowest := range s {
		below, _ := slices.BinarySearch(lowest, bound)
		count += max(0, min(each, len(lowest))-below)
	}
	return count
}

// keep lets the lowest few of each stratum win.
func (s strata) keep(each int, won map[ticket]ticket) {
	for _, lowest := range s {
		bound := everyTicket
		if len(lowest) > each {
			lowest, bound = lowest[:each], lowest[each]
		}
		for _, t := range lowest {
			won[t] = max(won[t], bound)
		}
	}
}
