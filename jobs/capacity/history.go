// Package capacity applies the 50% rule: it sets the ad tier's peak against what
// its servers can answer, and each DAG's run time against its deadline.
//
// Nothing is loaded to be measured. A server's capacity follows from the CPU time
// that its real requests took. An hourly task keeps a small [History] of that and of
// each day's peaks, which [Assess] reads with what has happened since.
package capacity

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"time"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
)

const (
	version = 1

	histories store.Series = "capacity"

	// keptDays is the past that a trend is drawn through.
	keptDays = 56
	// measuredDays is how long a server's measure stands: long enough to hold a daily peak,
	// and short enough to follow a change of the catalog.
	measuredDays = 2
)

// History is the figures of the latest UTC days.
type History struct {
	Version int                 `json:"version"`
	Days    map[table.Date]*Day `json:"days"`

	number int64
}

// Day is the highest figures of one day.
type Day struct {
	// Posted and Logged are the ad requests of the busiest minute, by the servers' word
	// and by the warehouse's. The first has robots and shed requests; the second has
	// imported logs, and servers that left before they were heard.
	Posted int64 `json:"posted,omitzero"`
	Logged int64 `json:"logged,omitzero"`
	// LoggedOf is how many requests the warehouse had when Logged was found.
	LoggedOf int64 `json:"logged_of,omitzero"`
	// Runs is each DAG's longest, in seconds.
	Runs    map[string]float64 `json:"runs,omitempty"`
	Servers map[string]Measure `json:"servers,omitempty"`
}

// Read returns the stored history, which is empty at first.
func Read(ctx context.Context, files store.Store) (*History, error) {
	number, text, err := histories.Last(ctx, files)
	h := &History{Days: map[table.Date]*Day{}, number: number}
	if err != nil || number == 0 {
		return h, err
	}
	if err := frame.DecodeJSON(text, version, h); err != nil {
		return nil, fmt.Errorf("%s: %w", histories.Key(number), err)
	}
	return h, nil
}

// Write stores the history in place of the one that it was read from, less what is too old to matter.
func (h *History) Write(ctx context.Context, files store.Store, now time.Time) error {
	today := dateOf(now)
	maps.DeleteFunc(h.Days, func(date table.Date, _ *Day) bool { return date < today-keptDays })
	for date, day := range h.Days {
		if date <= today-measuredDays {
			day.Servers = nil
		}
	}
	h.Version = version
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if err := histories.Add(ctx, files, h.number+1, text); errors.Is(err, fs.ErrExist) {
		return nil // another process has just noted the same things
	} else if err != nil {
		return err
	}
	h.number++
	return histories.Trim(ctx, files, h.number-1) // the one before stays for a backup that has listed it
}

func dateOf(t time.Time) table.Date { return table.DateOf(t.UTC()) }

// day returns a date's figures, to be changed.
func (h *History) day(date table.Date) *Day {
	if h.Days[date] == nil {
		h.Days[date] = new(Day)
	}
	return h.Days[date]
}

// series returns one figure of each day that has it.
func (h *History) series(figure func(*Day) float64) series {
	s := series{}
	for date, day := range h.Days {
		if value := figure(day); value > 0 {
			s[date] = value
		}
	}
	return s
}

// DAG is one that runs on a schedule.
type DAG struct {
	Name string
	// Deadline is the DAG's own if Stated, and else the time until it next fires.
	Deadline time.Duration
	Stated   bool
	// Runs are some of its latest that succeeded.
	Runs []Run
}

// Run is when a DAG worked on its latest interval.
type Run struct{ Started, Ended time.Time }

// Present is what can be seen now, without the history.
type Present struct {
	Now     time.Time
	Servers []Server
	DAGs    []DAG
}

// Note takes in the present. Noting the same again changes nothing.
func (h *History) Note(p Present) {
	h.noteServers(p.Servers)
	for _, d := range p.DAGs {
		for _, run := range d.Runs {
			day := h.day(dateOf(run.Started))
			if day.Runs == nil {
				day.Runs = map[string]float64{}
			}
			day.Runs[d.Name] = max(day.Runs[d.Name], run.Ended.Sub(run.Started).Seconds(), time.Millisecond.Seconds())
		}
	}
}
