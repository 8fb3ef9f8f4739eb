// Package cron works out when a cron schedule fires in a time zone.
//
// Where clocks change, a schedule for every hour follows elapsed time: it fires
// whenever the clock shows a time that matches. Any other fires when the clock
// first reaches or passes such a time, so a time that is skipped fires at the
// end of the gap, and one that is repeated fires once.
package cron

import (
	"math"
	"math/bits"
	"sort"
	"time"

	robfig "github.com/robfig/cron/v3"
)

// Schedule is an endless series of instants, safe for concurrent use.
type Schedule struct {
	spec string
	// wall runs in UTC, which stands for the face of the zone's clock: the
	// library is wrong wherever an offset changes.
	wall      *robfig.SpecSchedule
	zone      *time.Location
	everyHour bool
}

const day = 24 * 60 * 60

// String returns the schedule as it was written.
func (s *Schedule) String() string { return s.spec }

// AtMostDaily reports whether the schedule names just one time of day.
func (s *Schedule) AtMostDaily() bool {
	return bits.OnesCount64(s.wall.Hour) == 1 && bits.OnesCount64(s.wall.Minute) == 1
}

// Next returns the first firing after t, in UTC.
func (s *Schedule) Next(t time.Time) time.Time {
	return time.Unix(s.next(t.Unix()), 0).UTC()
}

// Latest returns the last firing at or before t, in UTC.
func (s *Schedule) Latest(t time.Time) time.Time {
	now := t.Unix()
	back := int64(60)
	for s.next(now-back) > now {
		back *= 2
	}
	// The firing is the first instant whose next firing is still to come.
	from := now - back
	found := sort.Search(int(back), func(i int) bool { return s.next(from+int64(i)) > now })
	return time.Unix(from+int64(found), 0).UTC()
}

// next walks the periods in which the zone's offset is constant. Instants and
// readings of the clock are both in seconds since 1970.
func (s *Schedule) next(after int64) int64 {
	p := s.periodAt(after)
	passed := after + p.offset // no reading up to this one can fire any more
	if !s.everyHour && after-day < p.start {
		passed = max(passed, p.start-1+s.periodAt(p.start-1).offset)
	}
	for {
		if firing := max(s.nextReading(passed)-p.offset, p.start); firing < p.end {
			return firing
		}
		following := s.periodAt(p.end)
		following.start = p.end
		if s.everyHour {
			passed = p.end - 1 + following.offset
		} else {
			passed = max(passed, p.end-1+p.offset)
		}
		p = following
	}
}

// nextReading returns the first matching reading of a clock after another.
func (s *Schedule) nextReading(after int64) int64 {
	// The library would step through the rest of the minute by seconds.
	from := time.Unix(after, 0).UTC().Truncate(time.Minute).Add(59 * time.Second)
	for {
		if reading := s.wall.Next(from); !reading.IsZero() {
			return reading.Unix()
		}
		from = from.AddDate(4, 0, 0) // it gives up after five years, and leap days can be eight apart
	}
}

// period is a time, from start up to end, in which clocks do not change.
type period struct{ start, end, offset int64 }

func (s *Schedule) periodAt(instant int64) period {
	local := time.Unix(instant, 0).In(s.zone)
	_, offset := local.Zone()
	p := period{start: math.MinInt64, end: math.MaxInt64, offset: int64(offset)}
	start, end := local.ZoneBounds()
	if !start.IsZero() {
		p.start = start.Unix()
	}
	if !end.IsZero() {
		p.end = end.Unix()
	}
	if p.end <= instant { // where a zone follows a rule, Go ends a leap year a day early
		p.end += day
	}
	return p
}
