package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"example.com/sprocket/scheduler"
)

// progress shows how far a run has come: in one line that it rewrites on a
// terminal, and in a line now and then anywhere else.
type progress struct {
	out            *os.File
	terminal       bool
	started, shown time.Time
}

const clearLine = "\r\x1b[K"

func newProgress(out *os.File) *progress {
	now := time.Now()
	return &progress{out: out, terminal: term.IsTerminal(int(out.Fd())), started: now, shown: now}
}

func (p *progress) show(state scheduler.Progress) {
	elapsed := time.Since(p.started)
	// A log gets lines ever more seldom, so that a long run does not fill it.
	pause, format := min(max(time.Second, elapsed/4), time.Minute), "%s\n"
	if p.terminal {
		pause, format = 100*time.Millisecond, clearLine+"%s"
	}
	if time.Since(p.shown) >= pause {
		p.shown = time.Now()
		fmt.Fprintf(p.out, format, describeProgress(state, elapsed))
	}
}

func describeProgress(state scheduler.Progress, elapsed time.Duration) string {
	line := fmt.Sprintf("%d of %d steps", state.Settled, state.Steps)
	// The first hundredth says too little of the pace.
	if share := float64(state.Done) / float64(state.Total); share >= 0.01 && share <= 1 {
		left := time.Duration(float64(elapsed) * (1 - share) / share)
		line += fmt.Sprintf(", %.0f%% of the work, about %s left", 100*share, max(left.Round(time.Second), time.Second))
	}
	if state.Waiting > 0 {
		line += fmt.Sprintf("; %d waiting", state.Waiting)
	}
	return line
}

// finish clears the line away, and tells what the run did, as [summarize] does.
func (p *progress) finish(out io.Writer, report scheduler.Report, runErr error) error {
	if p.terminal {
		fmt.Fprint(p.out, clearLine)
	}
	return summarize(out, report, time.Since(p.started), runErr)
}
