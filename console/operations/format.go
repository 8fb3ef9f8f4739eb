package operations

import (
	"cmp"
	"strings"
	"time"

	"example.com/sprocket/console/ui"
	"example.com/sprocket/scheduler"
)

// states has those of runs, tasks and attempts, the most pressing first.
var states = []string{"failed", "retrying", "running", "interrupted", "cancelled", "stale", "waiting", "queued", "pending", "superseded", "success"}

var tones = map[string]ui.Tone{
	"success": ui.Good, "failed": ui.Bad, "running": ui.Info, "queued": ui.Info,
	"retrying": ui.Warn, "interrupted": ui.Warn, "cancelled": ui.Warn, "stale": ui.Warn, "waiting": ui.Warn,
}

func toneOf(state string) ui.Tone { return cmp.Or(tones[state], ui.Quiet) }

func badge(state string) ui.Cell {
	return ui.Cell{Text: ui.Label(cmp.Or(state, "no run")), Tone: toneOf(state)}
}

// span writes an interval briefly, on a DAG's clock.
func span(interval scheduler.Interval, zone *time.Location) string {
	start, end := interval.Start.In(zone), interval.End.In(zone)
	switch {
	case interval == scheduler.Always:
		return "All time"
	case start.YearDay() == end.YearDay() && start.Year() == end.Year():
		return start.Format("2 Jan 2006, 15:04") + end.Format("–15:04 MST")
	}
	return start.Format("2 Jan 2006, 15:04") + end.Format(" – 2 Jan, 15:04 MST")
}

func clock(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return ui.None
	}
	return t.In(zone).Format("2\u00a0Jan,\u00a015:04:05")
}

func duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	switch {
	case d <= 0:
		return ui.None
	case d > time.Minute:
		return d.Round(time.Second).String()
	}
	return d.Round(time.Millisecond).String()
}

func joinFilled(texts ...string) string {
	return strings.Trim(strings.Join(texts, ": "), ": ")
}
