package daypart

import (
	"math"
	"time"
)

// Day is a date, in days since 1970.
type Day int32

// The ends of dates that are left open.
const (
	Always  Day = math.MinInt32
	Forever Day = math.MaxInt32
)

func (d Day) String() string {
	return time.Unix(int64(d)*minutesPerDay*60, 0).UTC().Format(time.DateOnly)
}

// Dates is a run of days, both ends included.
type Dates struct{ First, Last Day }

// Has reports whether a day is among the dates.
func (d Dates) Has(day Day) bool { return d.First <= day && day <= d.Last }

// Clock is what a wall clock and the calendar beside it show. Flights and
// dayparts are compared with it and never turned into instants, so days of 23
// and 25 hours need no special care.
type Clock struct {
	Day    Day
	Minute int32 // of the week, as in a [Span]
}

// MinuteOfDay returns the minutes since midnight.
func (c Clock) MinuteOfDay() int32 { return c.Minute % minutesPerDay }

// Days returns the reading in days since 1970, with a fraction for the time of day.
func (c Clock) Days() float64 { return float64(c.Day) + float64(c.MinuteOfDay())/minutesPerDay }

// ClockOf reads the clock of t's own zone.
func ClockOf(t time.Time) Clock {
	const thursday = 4 // the first day of 1970
	_, offset := t.Zone()
	minute, _ := floorDivide(t.Unix()+int64(offset), 60)
	day, _ := floorDivide(minute, minutesPerDay)
	_, ofWeek := floorDivide(minute+thursday*minutesPerDay, minutesPerWeek)
	return Clock{Day(day), int32(ofWeek)}
}

func floorDivide(n, by int64) (quotient, remainder int64) {
	remainder = (n%by + by) % by
	return (n - remainder) / by, remainder
}
