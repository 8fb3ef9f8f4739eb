package rollout

import (
	"slices"
	"time"
)

// loadMinutes is how far back a post goes, so that an hourly reader misses nothing.
const loadMinutes = 90

// Load is what a server has done lately, minute by minute, and what that cost.
type Load struct {
	// Cores is how many the server may use, and HostCores how many its machine has.
	Cores     int `json:"cores"`
	HostCores int `json:"host_cores"`
	// Start is that of the first minute. The last is under way.
	Start time.Time `json:"start"`
	// Requests is those for /vast. CPUMillis is the whole process's, so it covers their beacons.
	Requests  []int64 `json:"requests"`
	CPUMillis []int64 `json:"cpu_ms"`
}

// Add returns the load with some more work, done at a time. It leaves l as it was.
func (l Load) Add(at time.Time, requests, cpuMillis int64) Load {
	at = at.UTC().Truncate(time.Minute)
	minute := int(at.Sub(l.Start) / time.Minute)
	if minute < 0 || minute >= 2*loadMinutes { // the first time, or the clock was set
		l.Start, l.Requests, l.CPUMillis, minute = at, nil, nil, 0
	}
	dropped := max(0, minute+1-loadMinutes)
	add := func(minutes []int64, n int64) []int64 {
		minutes = slices.Concat(minutes, make([]int64, max(0, minute+1-len(minutes))))
		minutes[minute] += n
		return minutes[dropped:]
	}
	l.Start, l.Requests, l.CPUMillis = l.Start.Add(time.Duration(dropped)*time.Minute), add(l.Requests, requests), add(l.CPUMillis, cpuMillis)
	return l
}
