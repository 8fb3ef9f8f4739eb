package decision

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/snapshot"
)

// Stage is where a line with a goal stands.
type Stage string

// The stages.
const (
	NotStarted Stage = "not started"
	Paused     Stage = "paused"
	Delivering Stage = "delivering"
	AtRisk     Stage = "at risk"
	Met        Stage = "met"
	Ended      Stage = "ended"
)

// Progress is a line's delivery against its goals, in billable events.
type Progress struct {
	LineItem, Seller int64
	Priority         ad.Priority
	Pacing           ad.Pacing
	Model            ad.PriceModel
	Flight           daypart.Dates
	Stage            Stage

	// Goal and DailyGoal are 0 where there is none.
	Goal, Delivered  int64
	DailyGoal, Today int64
	// Expected is what even delivery would have reached by now: of the goal or,
	// without one, of today's. It is 0 unless the line is guaranteed.
	Expected int64
	// Warning says why a guaranteed line may miss its goal, or has.
	Warning string
}

// Progress reports on the lines that have goals, by id.
func (l *Ledger) Progress(s *snapshot.Snapshot, now time.Time) (report []Progress) {
	l.advance(now)
	for _, line := range s.Lines() {
		if hasGoal(line) {
			zone := s.Zone(line.Seller)
			c := calendarIn(zone, now, 0)
			c.shape = l.traffic.shapeOf(line.Seller, zone)
			report = append(report, l.progress(line, &c))
		}
	}
	return report
}

func (l *Ledger) progress(line snapshot.Line, c *calendar) Progress {
	standing := l.stand(line, c, 0)
	p := Progress{
		LineItem: line.ID, Seller: line.Seller, Priority: line.Priority, Pacing: line.Pacing, Model: line.Model, Flight: line.Flight,
		Goal: line.Goal, Delivered: int64(math.Round(standing.Delivered)), DailyGoal: line.DailyGoal, Today: int64(math.Round(standing.Today)),
	}
	if line.Priority == ad.Guaranteed {
		p.Expected = expected(line, c)
		p.Warning = p.warning(line, c, standing.Pending)
	}
	switch {
	case p.Goal > 0 && p.Delivered >= p.Goal:
		p.Stage = Met
	case c.today > line.Flight.Last:
		p.Stage = Ended
	case p.Warning != "":
		p.Stage = AtRisk
	case c.today < line.Flight.First:
		p.Stage = NotStarted
	case line.Paused:
		p.Stage = Paused
	default:
		p.Stage = Delivering
	}
	return p
}

func expected(line snapshot.Line, c *calendar) int64 {
	goal, days := line.Goal, line.Flight
	if goal == 0 && days.Has(c.today) {
		goal, days = line.DailyGoal, daypart.Dates{First: c.today, Last: c.today}
	}
	traffic := curve{c.shape, line.Dayparts()}
	start := traffic.until(startOf(days.First))
	elapsed := Ratio(traffic.until(c.now)-start, traffic.until(startOf(days.Last)+minutesPerDay)-start)
	return int64(math.Round(float64(goal) * min(max(elapsed, 0), 1)))
}

func (p *Progress) warning(line snapshot.Line, c *calendar, pending float64) string {
	events, reached, when := EventsOf(line.Model), p.Delivered, "by now"
	if p.Goal == 0 {
		reached, when = p.Today, "by now today"
	}
	traffic, first := curve{c.shape, line.Dayparts()}, max(c.today, line.Flight.First)
	owes := p.Goal - p.Delivered
	// Chance alone can leave a small goal a few events behind.
	tolerance := max(0.05*float64(p.Expected), math.Sqrt(float64(p.Expected)))

	switch most := float64(line.DailyGoal)*(float64(line.Flight.Last)-float64(first)+1) - float64(p.Today); {
	case p.Goal > 0 && owes <= 0, p.Goal == 0 && c.today > line.Flight.Last:
		return ""
	case c.today > line.Flight.Last:
		return fmt.Sprintf("ended %s %s short of its goal", humanize.Comma(owes), events)
	case line.Creatives() == 0:
		return "has no creative that can play"
	case p.Goal > 0 && Ratio(1, traffic.until(startOf(line.Flight.Last)+minutesPerDay)-traffic.until(max(c.now, startOf(first)))) == 0:
		return fmt.Sprintf("owes %s %s, and none of its dayparts is left in its flight", humanize.Comma(owes), events)
	case p.Goal > 0 && p.DailyGoal > 0 && most < float64(owes):
		return fmt.Sprintf("owes %s %s, and its daily goal allows only %s more", humanize.Comma(owes), events, humanize.Comma(int64(max(most, 0))))
	case float64(reached)+pending < float64(p.Expected)-tolerance:
		return fmt.Sprintf("has only %s of the %s %s expected %s", humanize.Comma(reached), humanize.Comma(p.Expected), events, when)
	}
	return ""
}
