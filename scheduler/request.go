package scheduler

import (
	"fmt"
	"io"
)

// Request asks for steps to be brought up to date, with all that they need.
type Request struct {
	// Targets are the steps wanted. One that names a [Publisher] with another
	// interval than [Always] needs it for that interval.
	Targets []Step
	// Force redoes every part in the run, once.
	Force bool
	// Progress, if set, hears of every change, on the goroutine that called
	// [Engine.Run]. The run waits for it.
	Progress func(Progress)
	// Log, if set, takes what attempts have to say, from many goroutines.
	Log io.Writer
}

// Progress says how far a run has come.
type Progress struct {
	// Steps counts those in the run, Settled those with nothing left to do, and
	// Waiting those that another run holds.
	Steps, Settled, Waiting int
	// Done and Total measure work by the cost of its parts. Total is an
	// estimate until every step has been planned, and may move either way.
	Done, Total int64
}

// Report says what a run did.
type Report struct {
	// Ran counts the parts that ran and were committed, and UpToDate those that
	// had no need to.
	Ran, UpToDate int
	// Blocked counts the steps that a failure kept from starting.
	Blocked  int
	Failures []Failure
	Warnings []Warning
}

// Failure is the error of a part or, if Part is empty, of a whole step.
type Failure struct { //nolint:errname // first of all a row of a report
	Step Step
	Part string
	Err  error
}

func (f Failure) Error() string {
	if f.Part == "" {
		return fmt.Sprintf("%v: %v", f.Step, f.Err)
	}
	return fmt.Sprintf("%v, part %s: %v", f.Step, f.Part, f.Err)
}

func (f Failure) Unwrap() error { return f.Err }

// Warning is one of the [Output.Warnings] of a part in the run.
type Warning struct {
	Step Step
	Part string
	Text string
	// New is set if this run raised it, and not if it was already committed.
	New bool
}

// Pending is work that a dry run found. Part is empty for a step that cannot be
// planned until others have run.
type Pending struct {
	Step   Step
	Part   string
	Reason string
}

// Why a part runs, or a step is committed though none does.
const (
	reasonNeverRun      = "never run"
	reasonInputChanged  = "input changed"
	reasonOutputMissing = "output missing"
	reasonForced        = "forced"
	reasonDropped       = "no longer planned"
	reasonUnpublished   = "not yet published"
)
