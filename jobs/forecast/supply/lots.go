package supply

import (
	"cmp"
	"math"
)

// stratum groups holdings. The lots drawn from them are scaled to add up to what the holdings do.
type stratum struct {
	Class
	focused bool
}

// tally is what a stratum's holdings come to, and its lots.
type tally struct {
	held, drawn float64
	lots        []int
}

// addLots makes lots of the stock, and returns where each class's start. A holding
// of less than unit importance becomes a lot by that chance, and is enlarged to
// make up for the others. The draw is systematic within each period.
func (m *Market) addLots(scope Scope) (starts []uint32) {
	const goldenRatio = 0.6180339887498949 // so that periods do not all draw the same classes
	chances := make([]float64, m.calendar.periods())
	for period := range chances {
		_, chances[period] = math.Modf(float64(period) * goldenRatio)
	}
	w, tallies := m.weigh(scope), map[stratum]*tally{}
	tallyOf := func(s stratum) *tally {
		if tallies[s] == nil {
			tallies[s] = new(tally)
		}
		return tallies[s]
	}
	starts = make([]uint32, 1, len(m.inventory.Classes)+1)
	for number, class := range m.inventory.Classes {
		if w.lines[number] > 0 {
			draws, outside, inside := m.calendar.drawsOf(class.Parties), tallyOf(stratum{class, false}), tallyOf(stratum{class, true})
			for _, held := range m.stock.of(uint32(number)) {
				importance, to := w.general[number], outside
				if w.focused[number] > 0 && w.first <= int(held.period) && int(held.period) < w.end {
					importance, to = importance+w.focused[number], inside
				}
				m.draw(held, importance*float64(held.once)/w.unit, draws.in(held.period), &chances[held.period], to)
			}
		}
		starts = append(starts, uint32(len(m.Lots)))
	}
	for _, t := range tallies {
		for _, i := range t.lots {
			lot := &m.Lots[i]
			lot.Once, lot.Free = lot.Once*t.held/t.drawn, lot.Free*t.held/t.drawn
		}
	}
	return starts
}

// draw makes a lot of a holding for each draw of sellers at which a running sum of chances passes 1.
func (m *Market) draw(held holding, importance float64, draws []draw, sum *float64, t *tally) {
	once, room := float64(held.once), float64(held.room)
	for _, d := range draws {
		chance := importance * d.chance
		if chance >= 1 {
			m.Lots = append(m.Lots, Lot{once * d.chance, room * d.chance, held.period, d.sellers})
			continue
		}
		t.held += once * d.chance
		if *sum += chance; *sum >= 1 {
			*sum--
			t.drawn, t.lots = t.drawn+once/importance, append(t.lots, len(m.Lots))
			m.Lots = append(m.Lots, Lot{once / importance, room / importance, held.period, d.sellers})
		}
	}
}

// weighing says how important an impression of each class is: the largest part
// that it is of any one line's supply, to the power of the scope's
// narrowness, in units that fit a market's edges.
type weighing struct {
	general, focused []float64 // by class; the latter counts in the focus's periods alone
	lines            []float64 // by class: how many are in flight, on average
	first, end       int       // the focus's periods
	unit             float64
}

func (m *Market) weigh(scope Scope) *weighing {
	count, total := len(m.inventory.Classes), m.stock.total
	w := &weighing{general: make([]float64, count), focused: make([]float64, count), lines: make([]float64, count)}
	var classes []uint32
	var focusSpan float64
	for _, c := range m.Claims {
		first, end := c.periodsOf(c.Days)
		span, supply, to := float64(end-first)/float64(m.calendar.periods()), 0.0, w.general
		if c.ID == scope.Focus {
			w.first, w.end, focusSpan, to = first, end, span, w.focused
		}
		classes = c.Classes.appendTo(classes[:0])
		for _, class := range classes {
			supply += total[class]
		}
		if supply == 0 {
			continue
		}
		part := 1 / (supply * span)
		if c.ID != scope.Focus {
			part = math.Pow(part, scope.Narrowness)
		}
		for _, class := range classes {
			if w.lines[class] += span; part > to[class] {
				to[class] = part
			}
		}
	}

	var whole float64
	for class, importance := range w.general {
		whole += importance * total[class]
	}
	whole = cmp.Or(whole, 1)
	for class := range w.focused {
		w.focused[class] *= whole
	}
	edges := func(unit float64) (edges float64) {
		for class, lines := range w.lines {
			lots := (w.general[class] + w.focused[class]*focusSpan) * total[class] / unit
			edges += lines * min(lots, float64(len(m.stock.of(uint32(class)))))
		}
		return edges
	}
	// So fine a unit leaves every holding a lot of its own, where the edges allow.
	const finest, steps = 1e-13, 12
	low, high := finest*whole, whole
	for range steps {
		if middle := math.Sqrt(low * high); edges(middle) > float64(scope.Edges) {
			low = middle
		} else {
			high = middle
		}
	}
	w.unit = high
	return w
}
