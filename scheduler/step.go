package scheduler

import (
	"cmp"
	"time"

	"example.com/sprocket/scheduler/internal/state"
)

// Interval is the time from Start up to, but not including, End, both in UTC
// and in whole seconds.
type Interval struct {
	Start, End time.Time
}

// Always is the one interval of a task that has nothing to do with time.
var Always = Interval{
	Start: time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC),
	End:   time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC),
}

// Overlaps reports whether the two intervals share an instant.
func (i Interval) Overlaps(other Interval) bool {
	return i.Start.Before(other.End) && other.Start.Before(i.End)
}

func (i Interval) contains(other Interval) bool {
	return !other.Start.Before(i.Start) && !other.End.After(i.End)
}

// String writes the interval as ISO 8601 does, to the minute.
func (i Interval) String() string {
	if i.isAlways() {
		return "always"
	}
	const layout = "2006-01-02T15:04Z07:00"
	return i.Start.Format(layout) + "/" + i.End.Format(layout)
}

func unixInterval(start, end int64) Interval {
	return Interval{time.Unix(start, 0).UTC(), time.Unix(end, 0).UTC()}
}

func (i Interval) isAlways() bool { return i.compare(Always) == 0 }

func (i Interval) compare(other Interval) int {
	return cmp.Or(i.Start.Compare(other.Start), i.End.Compare(other.End))
}

// Step is one task for one interval: what is leased and committed. It depends
// on every step of the tasks that it needs whose interval overlaps its own.
type Step struct {
	DAG, Task string
	Interval  Interval
}

// String names the step for people.
func (s Step) String() string {
	name := s.DAG + "." + s.Task
	if s.Interval.isAlways() {
		return name
	}
	return name + " " + s.Interval.String()
}

func (s Step) key() state.Key {
	return state.Key{DAG: s.DAG, Task: s.Task, Start: s.Interval.Start.Unix(), End: s.Interval.End.Unix()}
}
