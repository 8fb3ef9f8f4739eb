package agenda

import "time"

// Key identifies a run: a DAG for one interval.
type Key struct {
	DAG        string
	Start, End int64
}

// Reason is why a run was asked for.
type Reason string

// The reasons that a scheduler has. People have others.
const (
	Scheduled   Reason = "schedule"
	Arrival     Reason = "arrival"     // of data from outside
	Restatement Reason = "restatement" // a result of another DAG changed
)

// Status is how a run last ended.
type Status string

// The ways to end. A run that never began has none.
const (
	Success     Status = "success"
	Stale       Status = "stale"   // its input has changed, and a task was not redone
	Waiting     Status = "waiting" // for another DAG
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
	Interrupted Status = "interrupted"
)

// Done reports whether every task had a result.
func (s Status) Done() bool { return s == Success || s == Stale }

// Run is all that is kept of a run.
type Run struct {
	Key
	// Asked says why it should be looked at, from Due on. It is empty once it has been.
	Asked Reason
	Due   int64
	// Asks counts the asking, so that none is lost while the run is under way.
	Asks int64
	// Failures counts those in a row that will be repaired unasked.
	Failures int
	// Deadline is when it becomes Late, or zero if it no longer can.
	Deadline int64
	Late     bool
	// Holder is the process that began it, until it ends.
	Holder string

	Status Status
	Note   string
	// Reason, Started and Ended are of the last time that it did anything. The
	// times are in milliseconds.
	Reason         Reason
	Started, Ended int64
}

// Queued reports whether a scheduler should take the run up. New data does not
// revive one that a person stopped.
func (r Run) Queued() bool {
	stopped := r.Status == Interrupted || r.Status == Cancelled
	return r.Asked != "" && (r.Asked != Restatement || !stopped)
}

// Ask queues the run.
func (r *Run) Ask(reason Reason) {
	if !r.Queued() || reason == Scheduled {
		r.Asked = reason
	}
	r.Due = 0
	r.Asks++
}

// Begin records that a process has taken the run up.
func (r *Run) Begin(holder string, reason Reason, now time.Time) {
	if r.Holder = holder; r.Status == "" || r.Status == Cancelled {
		r.Status, r.Note = Interrupted, "" // until it is known to be more
		r.Reason, r.Started, r.Ended = reason, now.UnixMilli(), 0
	}
}

// Cancel takes the run off the queue, and tells its holder to stop.
func (r *Run) Cancel() { r.Status, r.Note, r.Asked, r.Deadline = Cancelled, "", "", 0 }

// Outcome is what came of looking at a run.
type Outcome struct {
	Status Status
	Note   string
	Reason Reason
	// Worked says that some task ran.
	Worked bool
	// Repairable says that a failure may pass without anyone's help.
	Repairable bool
	// Until is when a wait is known to end, if it is.
	Until          time.Time
	Started, Ended time.Time
}

// Pauses before a run is looked at again.
const (
	firstPause   = 15 * time.Second
	longestPause = time.Hour
)

// Finish records an outcome, given the count of Asks when the run began. It
// reports whether that was news.
func (r *Run) Finish(o Outcome, asks int64) (news bool) {
	r.Holder = ""
	if r.Status == Cancelled && !o.Status.Done() {
		r.Ended = o.Ended.UnixMilli()
		return true
	}
	if o.Status == Interrupted {
		return false
	}
	if news = o.Worked || o.Status != r.Status; news {
		r.Reason, r.Started, r.Ended = o.Reason, o.Started.UnixMilli(), o.Ended.UnixMilli()
	}
	r.Status, r.Note = o.Status, o.Note

	again := o.Until
	if o.Repairable {
		again = o.Ended.Add(Backoff(firstPause, r.Failures))
		r.Failures++
	} else if r.Failures = 0; again.IsZero() && o.Status == Waiting {
		again = o.Ended.Add(longestPause) // though whatever ends the wait asks for it
	}
	if again.IsZero() {
		r.Deadline = 0
	}
	switch {
	case r.Asks != asks:
	case again.IsZero():
		r.Asked = ""
	default:
		if r.Due = again.Unix(); r.Asked == "" {
			r.Asked = o.Reason
		}
	}
	return news
}

// Backoff returns the pause after some earlier ones. It doubles up to an hour.
func Backoff(first time.Duration, earlier int) time.Duration {
	pause := first
	for ; earlier > 0 && pause < longestPause; earlier-- {
		pause = min(2*pause, longestPause)
	}
	return pause
}
