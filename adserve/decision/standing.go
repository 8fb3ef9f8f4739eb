package decision

import (
	"math"
	"time"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
)

// Standing is how a line is doing. It counts the line's billable events.
type Standing struct {
	Delivered, Today float64
	// Pending is what the ads of the play window are still expected to bring.
	Pending float64
	// Yield is what one served ad brings, on average.
	Yield float64
	// Due is what pacing lets the line have today by the round's end. It is
	// infinite if the line is not paced.
	Due float64
	// Room is how many more ads cannot pass its goals even if they all play.
	Room float64
	// Wanted is how many ads the whole fleet should serve in the round.
	Wanted float64
	// Weight is the allocation plan's, as feedback has corrected it, or else 0.
	Weight float64
}

// lead is how much faster than it needs to a paced line runs, on a day that has
// some share of what is left to deliver. An even line's grows as the days run
// out, so that it finishes although its last hours are thinner than expected.
func lead(pacing ad.Pacing, share float64) float64 {
	if pacing == ad.Frontloaded {
		return 1.4
	}
	return 1.03 + 0.05*share
}

func hasGoal(line snapshot.Line) bool { return line.Goal > 0 || line.DailyGoal > 0 }

// isPaced is false where goals are mere ceilings.
func isPaced(line snapshot.Line) bool {
	return line.Priority == ad.Guaranteed && line.Pacing != ad.ASAP && hasGoal(line)
}

// calendar is what the lines of one seller share in a round.
type calendar struct {
	shape    *shape
	today    daypart.Day
	now, end wallTime // of the round
}

// calendarIn returns what all sellers of a zone share, which is all but the shape.
func calendarIn(zone *time.Location, now time.Time, length time.Duration) calendar {
	clock := daypart.ClockOf(now.In(zone))
	c := calendar{today: clock.Day}
	c.now = startOf(clock.Day) + wallTime(float64(clock.Minute%minutesPerDay)+now.Sub(now.Truncate(time.Minute)).Minutes())
	c.end = c.now + wallTime(length.Minutes())
	return c
}

var noAccount account

// stand is the controller. It has no state of its own: whatever went wrong
// before shows in the ledger, and is put right from there.
func (l *Ledger) stand(line snapshot.Line, c *calendar, plannedShare float64) Standing {
	a := l.accounts[line.ID]
	if a == nil {
		a = &noAccount
	}
	today := a.on(c.today)
	s := Standing{Delivered: a.total.Billed(line.Model), Today: today.Billed(line.Model), Due: math.Inf(1), Room: math.Inf(1)}
	var best float64
	s.Yield, best = a.yields(line.Model)
	s.Pending = owed(a.recent, line.Model, s.Yield)
	// Just after midnight, some of the recent ads are yesterday's.
	recentToday := a.recent
	if today.Served < recentToday.Served {
		recentToday = today
	}
	if line.Goal > 0 {
		s.Room = (float64(line.Goal) - s.Delivered - owed(a.recent, line.Model, best)) / best
	}
	if line.DailyGoal > 0 {
		s.Room = min(s.Room, (float64(line.DailyGoal)-s.Today-owed(recentToday, line.Model, best))/best)
	}
	if isPaced(line) {
		s.Due = due(line, c, s.Delivered-s.Today, plannedShare)
	}
	s.Wanted = max(0, min(s.Room, (s.Due-s.Today-owed(recentToday, line.Model, s.Yield))/s.Yield))
	return s
}

// owed returns the events that some ads have yet to bring at a yield.
func owed(c fleet.Counts, model ad.PriceModel, yield float64) float64 {
	return max(0, c.Served*yield-c.Billed(model))
}

// yields returns the events that a served ad is likely to bring, and the most
// that it may. Any ad may be watched, but to assume that each will be clicked
// would take days to reach a goal of clicks.
func (a *account) yields(model ad.PriceModel) (likely, best float64) {
	const doubt = 3 // events: what the assumption weighs against observation
	served, billed := max(0, a.total.Served-a.recent.Served), max(0, a.total.Billed(model)-a.recent.Billed(model))
	likely, best = min(1, (billed+doubt)/(served+doubt/assumedRate[model].Fraction())), 1
	if model == ad.CPC {
		best = min(1, (billed+2*math.Sqrt(billed)+doubt)/(served+doubt))
	}
	return likely, best
}

// due spreads what was left of the goal this morning over the traffic to come.
// So a lag is made up at once within a day, and gently over the rest of the flight.
// A plan may ask for a larger share today, where later supply is thin or another's.
func due(line snapshot.Line, c *calendar, beforeToday, plannedShare float64) float64 {
	traffic := curve{c.shape, line.Dayparts()}
	morning := traffic.until(startOf(c.today))
	day := traffic.until(startOf(c.today+1)) - morning
	share := max(plannedShare, Ratio(day, traffic.until(startOf(line.Flight.Last)+minutesPerDay)-morning))
	quota := (float64(line.Goal) - beforeToday) * share
	if daily := float64(line.DailyGoal); daily > 0 && (line.Goal == 0 || daily < quota) {
		quota, share = daily, 1
	}
	return lead(line.Pacing, share) * quota * min(1, Ratio(traffic.until(c.end)-morning, day))
}
