package flow

// Action is something that the machine wants done.
type Action interface{ action() }

type (
	// Prepare plans a step and leases it if it has work. It is answered by
	// [Finished], [Leased], [Busy], [Outdated] or [Again].
	Prepare struct {
		Step StepID
		// Survey asks for [Surveyed] in place of a lease. While workers are
		// busy, it clears away the steps that have no work and sizes the rest.
		Survey bool
	}
	// Await waits for what a step was [Busy] with. It is answered as [Prepare] is.
	Await struct{ Step StepID }
	// Commit stores what a step's parts made and gives up its lease. It is
	// answered by [Finished] or [Again].
	Commit struct{ Step StepID }
	// Forget says that no step is left to read a complete result. If one is
	// reopened, the result must be read back. It has no answer.
	Forget struct{ Step StepID }
	// TakeTurn waits for the right to redo steps. It is answered by [TurnTaken].
	TakeTurn struct{}
	// EndTurn gives that right up. It has no answer.
	EndTurn struct{}
)

// Attempt is one try at a part, given out by [Machine.Start]. It is answered by
// [Ended].
type Attempt struct {
	Step StepID
	Part int // an index into [Leased.Costs]
}

// Event is the answer to an [Action] or an [Attempt].
type Event interface{ event() }

type (
	// Surveyed says that a step has work.
	Surveyed struct{ Step StepID }
	// Leased says that a step is this run's, with the cost of each part to run.
	Leased struct {
		Step  StepID
		Costs []int64
	}
	// Busy says that a step must wait, as for another run's lease, a pause or a slot.
	Busy struct{ Step StepID }
	// Again says that a step must be planned afresh.
	Again struct{ Step StepID }
	// Outdated says that a step cannot use the results of these upstream steps.
	Outdated struct {
		Step     StepID
		Upstream []StepID
	}
	// Ended says that an attempt has given its worker back.
	Ended struct{ Step StepID }
	// Finished says that a step has done all it can with its upstream results.
	Finished struct {
		Step    StepID
		Outcome Outcome
	}
	// TurnTaken says that the run may redo steps.
	TurnTaken struct{}
)

func (Prepare) action()  {}
func (Await) action()    {}
func (Commit) action()   {}
func (Forget) action()   {}
func (TakeTurn) action() {}
func (EndTurn) action()  {}

func (Surveyed) event()  {}
func (Leased) event()    {}
func (Busy) event()      {}
func (Again) event()     {}
func (Outdated) event()  {}
func (Ended) event()     {}
func (Finished) event()  {}
func (TurnTaken) event() {}
