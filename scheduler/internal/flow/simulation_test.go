package flow

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// world is runs of one random DAG that share run state and workers. What is
// under way ends in random order.
type world struct {
	t       *testing.T
	random  *rand.Rand
	steps   []Step
	records []record
	turn    *simulatedRun
	workers int
	// restless makes every plan stale, as if inputs never stopped arriving.
	restless bool
	failing  map[StepID]bool
	underWay []func()
}

type record struct {
	version int
	from    []int // the versions of upstream that made it
	holder  *simulatedRun
}

type simulatedRun struct {
	*world
	machine *Machine
	seen    []record // what each step settled on, or is being made from
	commits []int
}

func newWorld(t *testing.T, seed uint64) *world {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &world{t: t, random: random, workers: 1 + random.IntN(4), restless: seed%2 == 1, failing: map[StepID]bool{}}
	order := random.Perm(2 + random.IntN(25)) // ids need not follow dependencies
	w.steps, w.records = make([]Step, len(order)), make([]record, len(order))
	for i, id := range order {
		for _, up := range order[:i] {
			if random.IntN(i) < 2 {
				w.steps[id].Upstream = append(w.steps[id].Upstream, StepID(up))
			}
		}
		w.steps[id].Priority = random.IntN(2)
		w.failing[StepID(id)] = seed%3 == 0 && random.IntN(10) == 0
	}
	return w
}

func (r *simulatedRun) later(event func() Event) {
	r.underWay = append(r.underWay, func() {
		if e := event(); e != nil {
			r.machine.Handle(e)
		}
	})
}

// once answers as soon as a condition holds.
func (r *simulatedRun) once(condition func() bool, event func() Event) {
	r.later(func() Event {
		if condition() {
			return event()
		}
		r.once(condition, event)
		return nil
	})
}

func (r *simulatedRun) act() {
	for action := r.machine.Next(); action != nil; action = r.machine.Next() {
		switch a := action.(type) {
		case Prepare:
			r.prepare(a)
		case Await:
			r.once(func() bool { return r.records[a.Step].holder == nil }, func() Event { return Again(a) })
		case Commit:
			r.later(func() Event { return r.commit(a.Step) })
		case TakeTurn:
			r.once(func() bool { return r.turn == nil }, func() Event { r.turn = r; return TurnTaken{} })
		case EndTurn:
			require.Same(r.t, r, r.turn)
			r.turn = nil
		}
	}
	for r.workers > 0 && wantsWorker(r.machine) {
		r.workers--
		attempt := r.machine.Start()
		require.Same(r.t, r, r.records[attempt.Step].holder)
		r.later(func() Event { r.workers++; return Ended{attempt.Step} })
	}
}

func (r *simulatedRun) upstreamSeen(id StepID) (versions []int) {
	for _, up := range r.steps[id].Upstream {
		outcome, settled := r.machine.Outcome(up)
		require.True(r.t, settled && outcome == Complete, "step %d has no usable upstream %d", id, up)
		versions = append(versions, r.seen[up].version)
	}
	return versions
}

func (r *simulatedRun) prepare(a Prepare) {
	id, read, from := a.Step, r.records[a.Step], r.upstreamSeen(a.Step)
	r.later(func() Event {
		now := &r.records[id]
		switch {
		case read.holder != nil:
			return Busy{id}
		case !r.restless && read.version > 0 && slices.Equal(read.from, from):
			r.seen[id] = read
			return Finished{id, Complete}
		case a.Survey:
			return Surveyed{id}
		case now.holder != nil || now.version != read.version:
			return Again{id}
		}
		var outdated []StepID
		for i, up := range r.steps[id].Upstream {
			if r.records[up].version != from[i] {
				outdated = append(outdated, up)
			}
		}
		if outdated != nil {
			return Outdated{id, outdated}
		}
		now.holder, r.seen[id] = r, record{version: read.version + 1, from: from}
		return Leased{id, make([]int64, r.random.IntN(4))}
	})
}

func (r *simulatedRun) commit(id StepID) Event {
	if r.failing[id] {
		r.records[id].holder = nil
		return Finished{id, Partial}
	}
	r.records[id] = r.seen[id]
	r.commits[id]++
	return Finished{id, Complete}
}

func TestRandomRunsEndConsistent(t *testing.T) {
	for seed := range uint64(600) {
		w := newWorld(t, seed)
		runs := make([]*simulatedRun, 1+w.random.IntN(3))
		for i := range runs {
			size := len(w.steps)
			runs[i] = &simulatedRun{w, New(w.steps, 1+w.random.IntN(4)), make([]record, size), make([]int, size)}
		}
		for events := 0; ; events++ {
			require.Less(t, events, 200_000, "seed %d never ends", seed)
			for _, i := range w.random.Perm(len(runs)) {
				runs[i].act()
			}
			if len(w.underWay) == 0 {
				break
			}
			i := w.random.IntN(len(w.underWay))
			end := w.underWay[i]
			w.underWay = slices.Delete(w.underWay, i, i+1)
			end()
		}
		w.check(seed, runs)
	}
}

func (w *world) check(seed uint64, runs []*simulatedRun) {
	require.Nil(w.t, w.turn, "seed %d", seed)
	for i := range w.steps {
		id, commits := StepID(i), 0
		require.Nil(w.t, w.records[id].holder, "seed %d", seed)
		for _, r := range runs {
			outcome, settled := r.machine.Outcome(id)
			require.True(w.t, settled, "seed %d", seed)
			require.Equal(w.t, w.expected(id), outcome, "seed %d", seed)
			if outcome == Complete {
				require.Equal(w.t, r.upstreamSeen(id), r.seen[id].from, "seed %d", seed)
			}
			commits += r.commits[id]
		}
		if w.expected(id) == Complete && (!w.restless || len(runs) == 1) {
			require.Equal(w.t, 1, commits, "seed %d", seed)
		}
	}
}

func (w *world) expected(id StepID) Outcome {
	switch {
	case slices.ContainsFunc(w.steps[id].Upstream, func(up StepID) bool { return w.expected(up) != Complete }):
		return Blocked
	case w.failing[id]:
		return Partial
	}
	return Complete
}
