package stage

import (
	"runtime"
	"syscall"
	"time"

	"example.com/sprocket/formats/rollout"
)

// meter turns a server's running totals into its load. It is for one goroutine.
type meter struct {
	load                rollout.Load
	at                  time.Time // of the last reading
	requests, cpuMillis int64
}

// read takes in what has been done since the last reading, given the requests so far.
func (m *meter) read(now time.Time, requests uint64) rollout.Load {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	cpuMillis := time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Milliseconds()
	// Starting is no part of a request's cost, and the work of a long silence would pass for one minute's.
	if now.Sub(m.at) > rollout.Silence {
		m.requests, m.cpuMillis = int64(requests), cpuMillis
	}
	m.load = m.load.Add(now, int64(requests)-m.requests, cpuMillis-m.cpuMillis)
	m.load.Cores, m.load.HostCores = runtime.GOMAXPROCS(0), runtime.NumCPU()
	m.at, m.requests, m.cpuMillis = now, int64(requests), cpuMillis
	return m.load
}
