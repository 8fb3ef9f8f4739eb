package sample

import (
	"math"
	"slices"

	"example.com/sprocket/formats/viewer"
)

// SwapViewers puts others in the place of some viewers, and reports whether it found any.
// A ticket gives its viewer away, so the stand-in gets another that wins.
func (d *Drawn) SwapViewers(swap viewer.Swap) (found bool) {
	for i := range d.Requests {
		if r := &d.Requests[i]; swap.Changes(r.Viewer) {
			r.Viewer, found = swap(r.Viewer), true
			r.Ticket = ticket(mix(r.Viewer)) % max(r.Stratum, d.Bound, 1)
		}
	}
	return found
}

// SwapViewers is [Drawn.SwapViewers] for the day's audience.
func (t *Tally) SwapViewers(swap viewer.Swap) (found bool) {
	// A full audience is the lowest hashes of many, so a stand-in's must be as low.
	bound := uint64(math.MaxUint64)
	if len(t.Audience) == audienceSize {
		bound = t.Audience[audienceSize-1]
	}
	for i, hash := range t.Audience {
		if swap.Changes(unmix(hash)) {
			t.Audience[i], found = mix(swap(unmix(hash)))%bound, true
		}
	}
	slices.Sort(t.Audience)
	return found
}

// unmix is the inverse of [mix].
func unmix(x uint64) uint64 {
	x = (x ^ x>>31 ^ x>>62) * 0x319642b2d24d8ec3
	x = (x ^ x>>27 ^ x>>54) * 0x96de1b173f119089
	return x ^ x>>30 ^ x>>60
}
