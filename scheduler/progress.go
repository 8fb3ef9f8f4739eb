package scheduler

// meter estimates a run's work. A step that has not been planned is taken to
// cost what those of its task that had work did, or else those of any task.
// Planning counts as one, so that a run with nothing to do still advances.
type meter struct {
	tasks   map[*task]*taskMeter
	left    map[*node]int64 // the cost of what is yet to run, for each planned step
	overall sample
	done    int64
	known   int64 // the sum of left
}

type taskMeter struct {
	sample
	unplanned int64
}

// sample is the steps that had work.
type sample struct{ steps, cost int64 }

func (s *sample) add(cost int64) { s.steps, s.cost = s.steps+1, s.cost+cost }

func newMeter(g graph) *meter {
	m := &meter{tasks: map[*task]*taskMeter{}, left: make(map[*node]int64, len(g))}
	for _, n := range g {
		if m.tasks[n.task] == nil {
			m.tasks[n.task] = new(taskMeter)
		}
		m.tasks[n.task].unplanned++
	}
	return m
}

// expect records the costs of the parts that a step has left to run.
func (m *meter) expect(n *node, costs []int64) {
	var cost int64
	for _, part := range costs {
		cost += part
	}
	before, planned := m.left[n]
	if t := m.tasks[n.task]; !planned {
		t.unplanned--
		m.done++
		if cost > 0 {
			t.add(cost)
			m.overall.add(cost)
		}
	}
	m.left[n], m.known = cost, m.known+cost-before
}

// advance records that a part has run.
func (m *meter) advance(n *node, cost int64) {
	m.left[n] -= cost
	m.known -= cost
	m.done += cost
}

func (m *meter) total() int64 {
	total := m.done + m.known
	for _, t := range m.tasks {
		like := t.sample
		if like.steps == 0 {
			like = m.overall
		}
		total += t.unplanned * (1 + like.cost/max(like.steps, 1))
	}
	return total
}
