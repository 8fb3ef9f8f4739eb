package decision

import (
	"fmt"
	"time"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/snapshot"
)

// Explanation says whether a line item could be a request's first ad, and why.
type Explanation struct {
	LineItem int64
	Eligible bool
	Reason   string
}

// Explain judges every live line item as [Decide] would, in order of id. It
// draws nothing: a line is eligible if some seed lets it compete.
func Explain(s *snapshot.Snapshot, request *Request) ([]Explanation, error) {
	var r Response
	if err := r.begin(s, request); err != nil {
		return nil, err
	}
	sellers := map[int64]*seller{}
	for i := range r.sellers {
		sellers[r.sellers[i].id] = &r.sellers[i]
	}
	var explanations []Explanation
	for _, line := range s.Lines() {
		by := sellers[line.Seller]
		verdict := r.judge(line, by)
		explanations = append(explanations, Explanation{line.ID, verdict == eligible, r.describe(verdict, line, by)})
	}
	return explanations, nil
}

func (r *Response) describe(v verdict, line snapshot.Line, by *seller) string {
	switch v {
	case paused:
		return "paused"
	case ownerUnknown:
		return fmt.Sprintf("rights: the video is unknown and may be another's, since network %d distributes for others", r.Context.Distributor)
	case noRights:
		return fmt.Sprintf("rights: no agreement among owner %d, distributor %d and seller %d is in force", r.Context.Owner, r.Context.Distributor, line.Seller)
	case noInventory:
		return "rights: the seller's inventory share is 0%"
	case nothingToPlay:
		return "creative: none has a rendition or a wrapper_url"
	case notStarted:
		return fmt.Sprintf("flight: starts on %s, and the seller's date is %s", line.Flight.First, by.clock.Day)
	case ended:
		return fmt.Sprintf("flight: ended on %s, and the seller's date is %s", line.Flight.Last, by.clock.Day)
	case outsideDayparts:
		return "daypart: none includes the seller's time, " + timeOfWeek(by.clock)
	case notTargeted:
		return "targeting: does not match the request"
	case held:
		return r.pacer.Standing(line).describe(line)
	case tooLong:
		return "duration: every creative is longer than max_duration"
	case capped:
		return "frequency cap: " + r.describeCap(line)
	}
	reason := "competes at priority " + line.Priority.String()
	if line.Priority == ad.PricePriority {
		reason += " with an effective CPM of " + effectiveCPM(line.Booking).String()
	}
	if line.Priority == ad.Sponsorship && line.Share < ad.WholeShare {
		reason += fmt.Sprintf(" with a goal of %s%% of requests", line.Share)
	}
	if line.Cap.Count > 0 {
		reason += " (" + r.describeCap(line) + ")"
	}
	if by.inventoryShare < ad.WholeShare {
		reason += fmt.Sprintf(", for %s%% of requests", by.inventoryShare)
	}
	return reason
}

// describe says why a line is held.
func (s Standing) describe(line snapshot.Line) string {
	events := EventsOf(line.Model)
	switch {
	case line.Goal > 0 && s.Delivered >= float64(line.Goal):
		return fmt.Sprintf("goal: met, with %.0f of %d %s", s.Delivered, line.Goal, events)
	case line.DailyGoal > 0 && s.Today >= float64(line.DailyGoal):
		return fmt.Sprintf("daily goal: met, with %.0f of %d %s on the seller's date", s.Today, line.DailyGoal, events)
	case s.Room <= 0:
		return "goal: ads that were just served may yet meet it"
	}
	return fmt.Sprintf("pacing: on schedule, with %.0f %s today and %.0f due by now", s.Today, events, s.Due)
}

// EventsOf names the events in which a price model's goals are counted.
func EventsOf(model ad.PriceModel) string { return model.BilledEvent().String() + "s" }

func timeOfWeek(clock daypart.Clock) string {
	aSunday := time.Date(2006, time.January, 1, 0, 0, 0, 0, time.UTC)
	return aSunday.Add(time.Duration(clock.Minute) * time.Minute).Format("Mon 15:04")
}
