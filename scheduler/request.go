package scheduler

import (
	"fmt"
	"io"
	"time"

	"example.com/sprocket/scheduler/internal/agenda"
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

	// run is set if the request is for runs of a DAG.
	run *runScope
	// inLine, if set, is called whenever a step is waiting, for a worker or anything else.
	inLine func()
}

// Reason is why a run was asked for.
type Reason = agenda.Reason

// Scheduled is a scheduler's reason when time has passed. Its others are arrival and restatement.
const Scheduled = agenda.Scheduled

// The reasons that people have.
const (
	Backfill Reason = "backfill"
	Manual   Reason = "manual"
	Retry    Reason = "retry"
	Rerun    Reason = "rerun"
)

// Progress says how far a run has come.
type Progress struct {
	// Steps counts those in the run, Settled those with nothing left to do, and
	// Waiting those that wait for another run, a retry, a pool or a file.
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
	// Blocked counts the steps that a failure or a hold kept from starting.
	Blocked  int
	Failures []Failure
	Warnings []Warning
	// Stale lists the steps whose input has changed, and that may not be redone unasked.
	Stale []Step
	Held  []Hold
}

func (r *Report) add(other Report) {
	r.Ran, r.UpToDate, r.Blocked = r.Ran+other.Ran, r.UpToDate+other.UpToDate, r.Blocked+other.Blocked
	r.Failures, r.Warnings = append(r.Failures, other.Failures...), append(r.Warnings, other.Warnings...)
	r.Stale, r.Held = append(r.Stale, other.Stale...), append(r.Held, other.Held...)
}

// Hold is a step that may not start yet. It blocks its dependants.
type Hold struct {
	Step Step
	Why  string
	// Until is when to look again, or zero if only a person can lift it.
	Until time.Time
}

func (h Hold) String() string { return fmt.Sprintf("%v: %s", h.Step, h.Why) }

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
	// Estimate is what the task's attempts have taken, or zero if none is kept.
	Estimate time.Duration
	// Pool is the task's, if it has one.
	Pool string
}

// HeldPrefix starts the reason of [Pending] work that would not be done.
const HeldPrefix = "held: "

// Why a part runs, or a step is committed though none does.
const (
	reasonNeverRun      = "never run"
	reasonInputChanged  = "input changed"
	reasonOutputMissing = "output missing"
	reasonForced        = "forced"
	reasonFailed        = "failed before"
	reasonDropped       = "no longer planned"
	reasonUnpublished   = "not yet published"
)
