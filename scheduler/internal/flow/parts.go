package flow

import (
	"cmp"
	"slices"
)

// WantsWorker returns the step that [Machine.Start] would give a worker, if any.
func (m *Machine) WantsWorker() (_ StepID, ok bool) {
	if len(m.startable) == 0 {
		return 0, false
	}
	return m.startable[0], true
}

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
	return Attempt{Step: id, Part: p.index}
}

func (m *Machine) begin(e Leased) {
	m.move(e.Step, running)
	parts := make([]part, len(e.Costs))
	for i, cost := range e.Costs {
		parts[i] = part{index: i, cost: cost}
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.cost, a.cost) })
	if !m.stopped && len(parts) > 0 {
		at, _ := slices.BinarySearch(m.startable, e.Step)
		m.nodes[e.Step].parts, m.startable = parts, slices.Insert(m.startable, at, e.Step)
	}
	m.commitIfIdle(e.Step)
}

func (m *Machine) end(e Ended) {
	m.nodes[e.Step].active--
	m.commitIfIdle(e.Step)
}

func (m *Machine) commitIfIdle(id StepID) {
	if n := &m.nodes[id]; n.active == 0 && len(n.parts) == 0 {
		n.parts = nil
		m.move(id, committing)
		m.due = append(m.due, Commit{Step: id})
	}
}
