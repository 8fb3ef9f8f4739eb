package stage

import (
	"time"

	"example.com/sprocket/formats/rollout"
)

// recent holds a server's running totals as they were at each post of the last [rollout.Lately].
type recent []reading

type reading struct {
	at     time.Time
	counts rollout.Counts
}

// read takes the totals now, and returns what they have gained lately.
func (r *recent) read(now time.Time, counts rollout.Counts) rollout.Counts {
	*r = append(*r, reading{now, counts})
	for len(*r) > 1 && now.Sub((*r)[1].at) >= rollout.Lately {
		*r = (*r)[1:]
	}
	return counts.Minus((*r)[0].counts)
}
