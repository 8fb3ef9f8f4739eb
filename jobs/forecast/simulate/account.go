package simulate

import (
	"time"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
)

// account is what a line has had in a run.
//
// One sampled request may stand for more than pacing allows a line in days,
// whereas the real ones come singly. So what a line takes beyond its allowance
// is saved, and delivered as later rounds allow. Meanwhile it takes no more.
type account struct {
	line    snapshot.Line
	hasGoal bool
	today   Day // apart from the others, to be in the cache with the rest
	days    []Day
	allowed float64 // ads, in what is left of the round
	saved   Outcome
}

// open starts a line's round.
func (r *run) open(a *account) {
	a.allowed = r.pacer.Standing(a.line).Wanted
	if ads := min(a.allowed, a.saved.Served); ads > 0 {
		saved, part := a.saved, ads/a.saved.Served
		a.saved = Outcome{}
		a.saved.add(saved, 1-part)
		a.allowed -= ads
		r.pacer.Charge(a.line, max(ads, 1)) // an allowance is never less
		r.deliver(a, saved, part, r.round.Start)
	}
}

// take gives a line so many times one ad.
func (r *run) take(a *account, one Outcome, ads float64, at time.Time) {
	if a.hasGoal {
		beyond := max(0, ads-max(1, a.allowed))
		a.saved.add(one, beyond)
		ads -= beyond
		a.allowed -= ads
	}
	r.deliver(a, one, ads, at)
}

func (r *run) deliver(a *account, o Outcome, times float64, at time.Time) {
	if a.hasGoal {
		r.ledger.AddFinal(r.Snapshot, fleet.Cell{Line: a.line.ID, Seller: a.line.Seller, Minute: fleet.MinuteOf(at)}, o.Counts, times)
	}
	if day := r.Snapshot.Clock(a.line.Seller, at).Day; day > a.today.Day {
		a.closeDay()
		a.today.Day = day
	}
	a.today.add(o, times)
}

func (a *account) closeDay() {
	if a.today.Served > 0 {
		a.days = append(a.days, a.today)
	}
	a.today = Day{}
}

func (r *run) result() (part Part) {
	for _, line := range r.Snapshot.Lines() {
		a := r.accounts[line.ID]
		a.closeDay()
		result := Course{ID: line.ID, Days: a.days}
		result.Supply, result.Takers = r.probes.takersOf(line)
		part.Lines = append(part.Lines, result)
	}
	return part
}
