package decision

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"example.com/sprocket/formats/snapshot"
)

// Pacer holds one snapshot's lines to their goals on one server. Time passes in
// rounds: [Pacer.Plan] gives each line an allowance of ads, and [Decide] spends it.
//
// Requests may use it concurrently with each other and with Plan. Its methods
// are for one goroutine.
type Pacer struct {
	snapshot *snapshot.Snapshot
	lines    []snapshot.Line  // those with goals
	slots    []lineSlot       // theirs, in order of id, which outlast the snapshot
	zones    []*time.Location // their sellers', each once
	zoneOf   []uint16         // by line
	open     *snapshot.Gate

	// By slot.
	left      []atomic.Int64 // an allowance
	given     []int64        // what the round has allowed in all
	marks     []int64
	standings []Standing      // nil in a server
	plans     []followed      // nil without a plan, as weights is
	weights   []atomic.Uint64 // the bits of a float64

	planned atomic.Bool // some line has a weight
	marked  bool
}

type lineSlot struct {
	id   int64
	slot int
}

// allowance is a number of ads, in fixed point because requests may have weights.
type allowance int64

func allowanceOf(ads float64) allowance {
	const perAd, most = 1 << 10, 1 << 50
	return allowance(min(ads, most) * perAd)
}

// Round is a stretch of time for which allowances are given.
type Round struct {
	Start  time.Time
	Length time.Duration
	// Share is this server's part of what the fleet should serve: 1 if it is alone.
	Share float64
	// Lagging says that the ledger lacks what other servers did in the round before.
	Lagging bool
	Seed    uint64
}

// NewPacer returns a pacer that lets no line with a goal serve until the first
// round. Once the snapshot is released, it can only be succeeded.
func NewPacer(s *snapshot.Snapshot) *Pacer {
	p := NewServingPacer(s)
	p.standings = make([]Standing, s.Slots())
	return p
}

// NewServingPacer is [NewPacer] for a caller that needs neither [Pacer.Standing]
// nor [Explain]. It decides alike in far less memory.
func NewServingPacer(s *snapshot.Snapshot) *Pacer {
	p := &Pacer{
		snapshot: s, open: s.NewGate(),
		lines: slices.DeleteFunc(s.Lines(), func(line snapshot.Line) bool { return !hasGoal(line) }),
		left:  make([]atomic.Int64, s.Slots()), marks: make([]int64, s.Slots()), given: make([]int64, s.Slots()),
	}
	p.slots, p.zoneOf = make([]lineSlot, len(p.lines)), make([]uint16, len(p.lines))
	for i, line := range p.lines {
		zone := s.Zone(line.Seller)
		if !slices.Contains(p.zones, zone) {
			p.zones = append(p.zones, zone)
		}
		p.slots[i], p.zoneOf[i] = lineSlot{line.ID, line.Slot()}, uint16(slices.Index(p.zones, zone))
	}
	p.Follow(s.Plan())
	return p
}

// Mark is for a caller that serves while it counts. It says that the ledger of
// the next Plan will lack the ads chosen from now on, which are then charged to that round.
func (p *Pacer) Mark() {
	for slot := range p.left {
		p.marks[slot] = p.left[slot].Load()
	}
	p.marked = true
}

// Plan starts a round.
func (p *Pacer) Plan(l *Ledger, round Round) {
	if !p.marked {
		p.Mark()
	}
	p.marked = false
	l.advance(round.Start)
	dice := rand.New(rand.NewPCG(round.Seed, uint64(round.Start.UnixNano())))
	calendars, planned := make([]calendar, len(p.zones)), false
	for i, zone := range p.zones {
		calendars[i] = calendarIn(zone, round.Start, round.horizon())
	}
	for i, line := range p.lines {
		slot, standing := line.Slot(), Standing{}
		if c := &calendars[p.zoneOf[i]]; line.Flight.Has(c.today) {
			c.shape = l.traffic.shapeOf(line.Seller, p.zones[p.zoneOf[i]])
			course := p.courseOf(line, c)
			standing = l.stand(line, c, course.share())
			standing.Weight = course.corrected(line, standing, c)
			if p.weights != nil {
				p.weights[slot].Store(math.Float64bits(standing.Weight))
			}
			planned = planned || standing.Weight > 0
		}
		if p.standings != nil {
			p.standings[slot] = standing
		}
		p.given[slot] = int64(allowanceOf(round.ownPart(standing.Wanted, dice)))
		p.open.Set(line, p.left[slot].Add(p.given[slot]-p.marks[slot]) > 0)
	}
	p.planned.Store(planned)
}

// Succeed makes the round that was just planned the rest of another snapshot's
// pacer's round, and leaves that pacer nothing to spend. Together they allow a
// line no more than the larger of their allowances, so a switch passes no goal.
func (p *Pacer) Succeed(earlier *Pacer) {
	rest := earlier.slots
	for _, line := range p.lines {
		for len(rest) > 0 && rest[0].id < line.ID {
			rest = rest[1:]
		}
		if len(rest) == 0 || rest[0].id != line.ID {
			continue
		}
		before := rest[0].slot
		slot, spent := line.Slot(), earlier.given[before]-earlier.left[before].Swap(0)
		planned := p.given[slot]
		p.given[slot] = min(planned+spent, max(planned, earlier.given[before]))
		p.open.Set(line, p.left[slot].Add(p.given[slot]-spent-planned) > 0)
		earlier.given[before] = spent
	}
}

// lagRounds is how many rounds a fleet spreads what it wants over. A quarter is
// the most that can be taken, round after round, of a remainder that is a round
// out of date, without ever passing it.
const lagRounds = 4

// horizon is how far ahead to look, so that spreading leaves no line behind its curve.
func (r Round) horizon() time.Duration {
	if r.Lagging {
		return lagRounds * r.Length
	}
	return r.Length
}

// ownPart returns how many whole ads this server may serve of those that the fleet should.
func (r Round) ownPart(wanted float64, dice *rand.Rand) float64 {
	ads := wanted * r.Share
	switch {
	case ads <= 0:
		return 0
	case r.Share < 1 && ads < 1 && ads < dice.Float64(): // or sixty servers would each serve the last ad
		return 0
	case r.Lagging:
		ads /= lagRounds
	}
	return max(1, math.Floor(ads))
}

// Standing returns what the round's plan made of a line. It is zero unless the
// line has a goal and is in flight.
func (p *Pacer) Standing(line snapshot.Line) Standing { return p.standings[line.Slot()] }

// Charge takes ads that no decision chose out of a line's allowance for the round.
func (p *Pacer) Charge(line snapshot.Line, ads float64) { p.spend(line, allowanceOf(ads)) }

// The methods below are those of a request, whose pacer may be nil.

func (p *Pacer) gate() *snapshot.Gate {
	if p == nil {
		return nil
	}
	return p.open
}

func (p *Pacer) holds(line snapshot.Line) bool {
	return p != nil && hasGoal(line) && p.left[line.Slot()].Load() <= 0
}

// spend charges an ad to a line, and reports whether it had any allowance left.
func (p *Pacer) spend(line snapshot.Line, cost allowance) bool {
	if p == nil || !hasGoal(line) {
		return true
	}
	left := &p.left[line.Slot()]
	for n := left.Load(); n > 0; n = left.Load() {
		if left.CompareAndSwap(n, n-int64(cost)) {
			if n <= int64(cost) {
				p.open.Set(line, false)
			}
			return true
		}
	}
	return false
}

// refund undoes spend.
func (p *Pacer) refund(line snapshot.Line, cost allowance) {
	if p != nil && hasGoal(line) && p.left[line.Slot()].Add(int64(cost)) > 0 {
		p.open.Set(line, true)
	}
}
