// Package flow decides what a run does next. It is a state machine, events in
// and actions out, with no I/O, clock or goroutine.
//
//	waiting → ready → preparing → running → committing → settled
//	            ↑         │                     │
//	            └─────────┴─────────────────────┘ after another run got in the way
//
// # Runs that meet
//
// A step that holds its lease waits for nothing but workers, so runs cannot
// deadlock. They could still undo each other's steps for ever, if inputs kept
// arriving. So a run may redo steps only in its turn, which one run has at a
// time, and which lasts until the step that found its upstream outdated has
// settled. Out of turn a run commits each step once. Every turn thus settles a
// step for the first time, and every run ends. Loose steps stand outside this:
// nothing is published with them, so no run has cause to keep undoing them.
package flow

// StepID is a step's index in its run. Lower ones go first.
type StepID int

// Step is what the machine knows of a step before the run.
type Step struct {
	Upstream []StepID
	// Tolerant lets it start after upstream steps that ended [Partial].
	Tolerant bool
	// Loose says that no publisher depends on it. It may take any time, so it is
	// redone out of turn, and it is cheap to plan, so it is not surveyed.
	Loose bool
	// Priority keeps lower steps from being prepared while it is, lest they reach
	// a slot first.
	Priority int
}

// Outcome is how a step settled.
type Outcome uint8

// Outcomes, from best to worst.
const (
	Complete Outcome = iota
	Partial          // some of its parts failed, or of a step that it tolerated
	Failed           // it has no result
	Blocked          // an upstream step kept it from starting
)

type phase uint8

const (
	waiting    phase = iota // for upstream
	ready                   // to be surveyed or prepared
	surveying               // being planned ahead of its time
	deferred                // known to have work, and ready to be prepared
	preparing               // being planned and leased
	excluded                // waiting for something outside the run
	running                 // leased, with parts to start or end
	committing              // leased, with none
	settled
	phases
)

type node struct {
	Step
	downstream []StepID
	phase      phase
	outcome    Outcome
	unsettled  int    // upstream steps
	readers    int    // downstream steps that have not settled
	parts      []part // those not started, dearest first
	active     int    // parts started and not ended
	outdated   bool   // an upstream step was reopened while this one was under way
	redo       bool   // the turn lasts until it settles
}

type part struct {
	index int
	cost  int64
}

// Machine is the state of one run. Every action that it gives out must be
// answered with one event, unless the action says otherwise.
type Machine struct {
	nodes     []node
	lookahead int
	count     [phases]int
	priority  int // of the step whose preparation began last

	ready, deferred queue    // may hold steps that have left the phase
	startable       []StepID // running steps with parts to start, in order
	due             []Action

	turn    turn
	redoing int
	stopped bool
}

// New starts a run of steps that form no cycle. At most lookahead steps are
// being leased, or hold a lease and wait for workers.
func New(steps []Step, lookahead int) *Machine {
	m := &Machine{nodes: make([]node, len(steps)), lookahead: lookahead}
	m.count[waiting] = len(steps)
	for i, step := range steps {
		m.nodes[i].Step, m.nodes[i].unsettled = step, len(step.Upstream)
		for _, up := range step.Upstream {
			m.nodes[up].downstream = append(m.nodes[up].downstream, StepID(i))
			m.nodes[up].readers++
		}
	}
	for id := range m.nodes {
		m.admit(StepID(id))
	}
	return m
}

// Next returns an action that needs no worker, or nil if there is none for now.
func (m *Machine) Next() Action {
	if len(m.due) > 0 {
		action := m.due[0]
		m.due = m.due[1:]
		return action
	}
	if m.stopped || m.turn == turnAsked {
		return nil
	}
	fresh, isFresh := m.first(&m.ready, ready)
	known, isKnown := m.first(&m.deferred, deferred)
	next := fresh
	if isKnown && (!isFresh || known < fresh) {
		next = known
	}
	switch {
	case (isFresh || isKnown) && m.hasRoom(next):
		m.priority = m.nodes[next].Priority
		m.move(next, preparing)
		return Prepare{Step: next}
	case isFresh && !m.nodes[fresh].Loose && m.count[surveying] == 0:
		m.move(fresh, surveying)
		return Prepare{Step: fresh, Survey: true}
	}
	return nil
}

func (m *Machine) hasRoom(id StepID) bool {
	outranked := m.count[preparing] > 0 && m.nodes[id].Priority < m.priority
	return !outranked && m.count[preparing]+len(m.startable) < m.lookahead
}

// Stop starts nothing more. Leased steps are still committed, with what they
// have.
func (m *Machine) Stop() {
	m.stopped = true
	for _, id := range m.startable {
		m.nodes[id].parts = nil
		m.commitIfIdle(id)
	}
	m.startable = nil
}

// Outcome returns how a step settled, if it has.
func (m *Machine) Outcome(id StepID) (_ Outcome, ok bool) {
	return m.nodes[id].outcome, m.nodes[id].phase == settled
}

// Settled counts the steps that have nothing left to do.
func (m *Machine) Settled() int { return m.count[settled] }

// Excluded counts the steps that wait for something outside the run.
func (m *Machine) Excluded() int { return m.count[excluded] }

// Handle takes in the answer to an action.
func (m *Machine) Handle(event Event) {
	switch e := event.(type) {
	case Surveyed:
		if m.nodes[e.Step].outdated {
			m.restart(e.Step)
			return
		}
		m.move(e.Step, deferred)
		m.deferred.push(e.Step)
	case Busy:
		m.move(e.Step, excluded)
		m.due = append(m.due, Await(e))
	case Again:
		m.restart(e.Step)
	case Outdated:
		m.markRedo(e.Step)
		for _, up := range e.Upstream {
			m.reopen(up)
		}
		m.restart(e.Step)
	case Leased:
		m.begin(e)
	case Ended:
		m.end(e)
	case Finished:
		if m.nodes[e.Step].outdated {
			m.restart(e.Step)
			return
		}
		m.settle(e.Step, max(e.Outcome, m.worstUpstream(e.Step)))
	case TurnTaken:
		m.turn = turnHeld
		m.endTurnIfDone()
	}
}

func (m *Machine) move(id StepID, to phase) {
	m.count[m.nodes[id].phase]--
	m.count[to]++
	m.nodes[id].phase = to
}

// first returns the first step in a queue that is still in the given phase.
func (m *Machine) first(q *queue, in phase) (StepID, bool) {
	for q.Len() > 0 {
		if id := q.peek(); m.nodes[id].phase == in {
			return id, true
		}
		q.pop()
	}
	return 0, false
}

// admit moves a waiting step on, if its upstream has settled.
func (m *Machine) admit(id StepID) {
	n := &m.nodes[id]
	if n.phase != waiting || n.unsettled > 0 {
		return
	}
	if worst := m.worstUpstream(id); worst == Complete || worst == Partial && n.Tolerant {
		m.move(id, ready)
		m.ready.push(id)
	} else {
		m.settle(id, Blocked)
	}
}

func (m *Machine) worstUpstream(id StepID) (worst Outcome) {
	for _, up := range m.nodes[id].Upstream {
		worst = max(worst, m.nodes[up].outcome)
	}
	return worst
}

func (m *Machine) restart(id StepID) {
	m.nodes[id].outdated = false
	m.move(id, waiting)
	m.admit(id)
}

func (m *Machine) settle(id StepID, outcome Outcome) {
	n := &m.nodes[id]
	n.outcome = outcome
	m.move(id, settled)
	m.forgetIfUnread(id)
	for _, up := range n.Upstream {
		m.nodes[up].readers--
		m.forgetIfUnread(up)
	}
	for _, down := range n.downstream {
		m.nodes[down].unsettled--
		m.admit(down)
	}
	if n.redo {
		n.redo = false
		m.redoing--
		m.endTurnIfDone()
	}
}

func (m *Machine) forgetIfUnread(id StepID) {
	if n := &m.nodes[id]; n.readers == 0 && n.outcome == Complete {
		m.due = append(m.due, Forget{Step: id})
	}
}
