// Package fair decides who gets the next free slot, of a worker or of a pool.
package fair

import "cmp"

// Patience is how many slots in a row live work may take while backlog waits.
const Patience = 3

// Place is a place in the queue for a slot.
type Place struct {
	// Backlog marks work on the past, such as a backfill. The rest is live.
	Backlog  bool
	Priority int
	// Passed counts the slots that live work took while this led the backlog.
	Passed int
}

// Next returns the index of the place to be served, given at least one, in order
// of arrival. Live work goes before backlog until its [Patience] runs out. Within
// each, higher priorities go first, and then whoever has been passed.
func Next(queue []*Place) int {
	live, backlog := -1, -1
	for i, place := range queue {
		first := &live
		if place.Backlog {
			first = &backlog
		}
		if *first < 0 || cmp.Or(place.Priority-queue[*first].Priority, place.Passed-queue[*first].Passed) > 0 {
			*first = i
		}
	}
	switch {
	case backlog < 0:
		return live
	case live < 0 || queue[backlog].Passed >= Patience:
		return backlog
	}
	queue[backlog].Passed++
	return live
}
