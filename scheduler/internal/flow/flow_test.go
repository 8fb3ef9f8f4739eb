package flow

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// drain describes all that the machine wants done, given some free workers.
func drain(m *Machine, workers int) string {
	var actions []any
	for action := m.Next(); action != nil; action = m.Next() {
		if _, forget := action.(Forget); !forget {
			actions = append(actions, action)
		}
	}
	for ; workers > 0 && wantsWorker(m); workers-- {
		actions = append(actions, m.Start())
	}
	var words []string
	for _, action := range actions {
		words = append(words, strings.TrimPrefix(fmt.Sprintf("%T%v", action, action), "flow."))
	}
	return strings.Join(words, " ")
}

func wantsWorker(m *Machine) bool {
	_, wants := m.WantsWorker()
	return wants
}

func TestTranscripts(t *testing.T) {
	type exchange struct {
		event Event // nil at the start
		want  string
	}
	after := func(ids ...StepID) Step { return Step{Upstream: ids} }
	tolerating := func(ids ...StepID) Step { return Step{Upstream: ids, Tolerant: true} }
	for name, c := range map[string]struct {
		steps     []Step
		exchanges []exchange
		outcomes  []Outcome
	}{
		"dearest part first, and one commit": {[]Step{{}}, []exchange{
			{nil, "Prepare{0 false}"},
			{Leased{0, []int64{1, 9, 5}}, "Attempt{0 1} Attempt{0 2}"},
			{Ended{0}, "Attempt{0 0}"},
			{Ended{0}, ""},
			{Ended{0}, "Commit{0}"},
			{Finished{0, Complete}, ""},
		}, []Outcome{Complete}},
		"later steps are surveyed, and a dependant overtakes them": {[]Step{{}, after(0), {}, {}, {}}, []exchange{
			{nil, "Prepare{0 false} Prepare{2 false} Prepare{3 true}"},
			{Finished{3, Complete}, "Prepare{4 true}"},
			{Surveyed{4}, ""},
			{Finished{0, Complete}, "Prepare{1 false}"},
			{Finished{1, Complete}, "Prepare{4 false}"},
		}, nil},
		"a lower priority waits its turn, and loose steps are not surveyed": {[]Step{{Priority: 1}, {Loose: true}, {Loose: true}}, []exchange{
			{nil, "Prepare{0 false}"},
			{Busy{0}, "Await{0} Prepare{1 false} Prepare{2 false}"},
			{Leased{0, []int64{1}}, "Attempt{0 0}"},
		}, nil},
		"the turn does not wait for a loose step": {[]Step{{}, {Upstream: []StepID{0}, Loose: true}}, []exchange{
			{nil, "Prepare{0 false}"},
			{Finished{0, Complete}, "Prepare{1 false}"},
			{Outdated{1, []StepID{0}}, "TakeTurn{}"},
			{TurnTaken{}, "Prepare{0 false}"},
			{Finished{0, Complete}, "EndTurn{} Prepare{1 false}"},
		}, nil},
		"failed parts block all but the tolerant": {[]Step{{}, after(0), tolerating(0), tolerating(1), after(2)}, []exchange{
			{nil, "Prepare{0 false}"},
			{Finished{0, Partial}, "Prepare{2 false}"},
			{Finished{2, Complete}, ""},
		}, []Outcome{Partial, Blocked, Partial, Blocked, Blocked}},
		"a busy step is awaited and planned again": {[]Step{{}}, []exchange{
			{nil, "Prepare{0 false}"},
			{Busy{0}, "Await{0}"},
			{Again{0}, "Prepare{0 false}"},
		}, nil},
		"what was built on an outdated step is redone in turn": {[]Step{{}, after(0), tolerating(0, 1)}, []exchange{
			{nil, "Prepare{0 false}"},
			{Finished{0, Complete}, "Prepare{1 false}"},
			{Finished{1, Complete}, "Prepare{2 false}"},
			{Outdated{2, []StepID{0}}, "TakeTurn{}"},
			{TurnTaken{}, "Prepare{0 false}"},
			{Finished{0, Complete}, "Prepare{1 false}"},
			{Finished{1, Complete}, "Prepare{2 false}"},
			{Finished{2, Complete}, "EndTurn{}"},
		}, []Outcome{Complete, Complete, Complete}},
	} {
		t.Run(name, func(t *testing.T) {
			m := New(c.steps, 2)
			for i, e := range c.exchanges {
				m.Handle(e.event)
				assert.Equal(t, e.want, drain(m, 2), "exchange %d", i)
			}
			for id, want := range c.outcomes {
				outcome, settled := m.Outcome(StepID(id))
				assert.True(t, settled, id)
				assert.Equal(t, want, outcome, id)
			}
		})
	}
}

func TestStopCommitsWhatIsLeased(t *testing.T) {
	m := New(make([]Step, 3), 2)
	drain(m, 0)
	m.Handle(Leased{0, []int64{1, 1}})
	assert.Equal(t, "Attempt{0 0}", drain(m, 1))
	m.Stop()
	m.Handle(Surveyed{2})
	m.Handle(Leased{1, []int64{1}})
	assert.Equal(t, "Commit{1}", drain(m, 1))
	m.Handle(Ended{0})
	assert.Equal(t, "Commit{0}", drain(m, 1))
}
