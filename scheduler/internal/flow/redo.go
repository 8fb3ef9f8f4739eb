package flow

type turn uint8

const (
	noTurn turn = iota
	turnAsked
	turnHeld
)

// reopen takes back a settled step, and everything that was built on it.
func (m *Machine) reopen(id StepID) {
	n := &m.nodes[id]
	if n.phase != settled {
		return
	}
	m.withdraw(id)
	m.admit(id)
}

func (m *Machine) withdraw(id StepID) {
	n := &m.nodes[id]
	m.markRedo(id)
	m.move(id, waiting)
	for _, up := range n.Upstream {
		m.nodes[up].readers++
	}
	for _, down := range n.downstream {
		d := &m.nodes[down]
		d.unsettled++
		switch d.phase {
		case settled:
			m.withdraw(down)
		case waiting, ready, deferred:
			m.move(down, waiting)
		default: // its work is no older than what is committed, so let it finish
			d.outdated = true
			m.markRedo(down)
		}
	}
}

func (m *Machine) markRedo(id StepID) {
	n := &m.nodes[id]
	if n.Loose {
		return
	}
	if !n.redo {
		n.redo = true
		m.redoing++
	}
	if m.turn == noTurn {
		m.turn = turnAsked
		m.due = append(m.due, TakeTurn{})
	}
}

func (m *Machine) endTurnIfDone() {
	if m.turn == turnHeld && m.redoing == 0 {
		m.turn = noTurn
		m.due = append(m.due, EndTurn{})
	}
}
