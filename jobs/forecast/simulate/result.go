package simulate

import (
	"cmp"
	"math"
	"slices"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
)

// MostTakers is how many takers a line's result names.
const MostTakers = 10

// Outcome is what some ads are expected to bring.
type Outcome struct {
	fleet.Counts
	// Gross is what advertisers pay, and Revenue what of that is the seller's in all its roles, in micros.
	Gross, Revenue float64
}

func (o *Outcome) add(other Outcome, times float64) {
	o.Add(other.Counts, times)
	o.Gross, o.Revenue = o.Gross+other.Gross*times, o.Revenue+other.Revenue*times
}

// Day is a line's outcome on a date of its seller's.
type Day struct {
	Day daypart.Day
	Outcome
}

// Taker is a line, of the same rank or higher, that got requests for which another was eligible.
// The ads of a pod divide its request among them.
type Taker struct {
	LineItem int64
	Requests float64
}

// Course is how a line fared.
type Course struct {
	ID   int64
	Days []Day // in order, and only those with ads
	// Supply is the requests for which it was eligible, goals and caps aside.
	Supply float64
	Takers []Taker // the greatest first
}

// Part is the result of one [Run]. It can be sent as a gob.
type Part struct {
	Lines []Course // every line of the snapshot, by id
}

// Line is the forecast of a line item.
type Line struct {
	Course
	Booking snapshot.Booking
	// Total is the sum of its days.
	Total Outcome
	// Delivered is its billable events before the simulation's start.
	Delivered float64
	// Shortfall is the billable events by which a guaranteed line will miss its
	// goal, or else its daily goals. Past the horizon, it is taken to go on as before.
	Shortfall float64
}

// Merge returns each line's forecast, by id, from all the parts of an input in their order.
func Merge(in Input, parts []Part) []Line {
	booked := in.Snapshot.Lines()
	lines := make([]Line, len(booked))
	today := make([]float64, len(booked))
	for cell, counts := range in.Delivered.Ads {
		if i, found := slices.BinarySearchFunc(booked, cell.Line, func(l snapshot.Line, id int64) int { return cmp.Compare(l.ID, id) }); found {
			billed := counts.Billed(booked[i].Model)
			if lines[i].Delivered += billed; in.Snapshot.Clock(cell.Seller, cell.Minute.Time()).Day == in.Snapshot.Clock(cell.Seller, in.start()).Day {
				today[i] += billed
			}
		}
	}
	for i := range lines {
		line := &lines[i]
		line.ID, line.Booking = booked[i].ID, booked[i].Booking
		for _, part := range parts {
			line.add(part.Lines[i], 1/float64(len(parts)))
		}
		line.Takers = greatest(line.Takers, MostTakers)
		if line.Booking.Priority == ad.Guaranteed {
			line.Shortfall = math.Round(max(0, in.shortfall(line, today[i])))
		}
	}
	return lines
}

func (l *Line) add(c Course, times float64) {
	l.Supply += c.Supply * times
	for _, day := range c.Days {
		i, found := slices.BinarySearchFunc(l.Days, day.Day, func(d Day, day daypart.Day) int { return cmp.Compare(d.Day, day) })
		if !found {
			l.Days = slices.Insert(l.Days, i, Day{Day: day.Day})
		}
		l.Days[i].add(day.Outcome, times)
		l.Total.add(day.Outcome, times)
	}
	for _, taker := range c.Takers {
		i := slices.IndexFunc(l.Takers, func(t Taker) bool { return t.LineItem == taker.LineItem })
		if i < 0 {
			i, l.Takers = len(l.Takers), append(l.Takers, Taker{LineItem: taker.LineItem})
		}
		l.Takers[i].Requests += taker.Requests * times
	}
}

// shortfall is told what the line has had on the day of the start, before it.
func (in *Input) shortfall(line *Line, today float64) float64 {
	b := line.Booking
	start, end := in.Snapshot.Clock(b.Seller, in.start()).Days(), in.Snapshot.Clock(b.Seller, in.end()).Days()
	first, last := max(start, float64(b.Flight.First)), float64(b.Flight.Last)+1
	if first >= end {
		return 0 // nothing is known of it
	}
	projected := line.Total.Billed(b.Model)
	if last > end {
		projected *= (last - first) / (end - first)
	}
	if b.Goal > 0 {
		return float64(b.Goal) - line.Delivered - projected
	}
	return float64(b.DailyGoal)*(last-math.Floor(first)) - today - projected
}
