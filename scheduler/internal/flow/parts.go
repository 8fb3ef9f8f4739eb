package flow

import (
	"cmp"
	"slices"
)

// WantsWorker reports whether a part is waiting for [Machine.Start].
func (m *Machine) WantsWorker() bool { return len(m.startable) > 0 }

// Start gives a worker the dearest part of the first step that has any.
// Workers belong to the caller, who may share them among many runs.
func (m *Machine) Start() Attempt {
	id := m.startable[0]
	n := &m.nodes[id]
	p := n.parts[0]
	if n.parts = n.parts[1:]; len(n.parts) == 0 {
		m.startable = slices.Delete(m.startable, 0, 1)
	}
	n.active++
	return Attempt{Step: id, Part: p.index, Try: p.tries + 1}
}

func (m *Machine) begin(e Leased) {
	m.move(e.Step, running)
	parts := make([]part, len(e.Costs))
	for i, cost := range e.Costs {
		parts[i] = part{index: i, cost: cost}
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.cost, a.cost) })
	m.enqueue(e.Step, parts...)
	m.commitIfIdle(e.Step)
}

func (m *Machine) end(e Ended) {
	n := &m.nodes[e.Step]
	n.active--
	if e.Failed && e.Try <= n.Retries {
		m.enqueue(e.Step, part{index: e.Part, tries: e.Try})
	}
	m.commitIfIdle(e.Step)
}

func (m *Machine) enqueue(id StepID, parts ...part) {
	if m.stopped || len(parts) == 0 {
		return
	}
	m.nodes[id].parts = append(m.nodes[id].parts, parts...)
	if at, found := slices.BinarySearch(m.startable, id); !found {
		m.startable = slices.Insert(m.startable, at, id)
	}
}

func (m *Machine) commitIfIdle(id StepID) {
	if n := &m.nodes[id]; n.active == 0 && len(n.parts) == 0 {
		n.parts = nil
		m.move(id, committing)
		m.due = append(m.due, Commit{Step: id})
	}
}
