package traffic

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/formats/sheet"
)

// History is a series as a file gives it.
type History struct {
	Series
	// offsets holds each point's offset from UTC, if the file gives them.
	offsets []time.Duration
	// phase is how far into its hour or day the last timestamp lies.
	phase    time.Duration
	dateOnly bool
}

// Format spells a time as the series' last was.
func (h *History) Format(t time.Time) string {
	switch t = t.Add(h.phase); {
	case h.dateOnly:
		return t.Format(time.DateOnly)
	case h.offsets == nil:
		return t.Format("2006-01-02T15:04:05")
	}
	offset := h.offsets[len(h.offsets)-1]
	return t.Add(-offset).In(time.FixedZone("", int(offset.Seconds()))).Format(time.RFC3339)
}

// In returns the series on a zone's clock. Dates, and times without an offset, are taken to be on it already.
func (h *History) In(zone *time.Location) Series {
	if h.offsets == nil || h.Step == Day {
		return h.Series
	}
	s := Series{Name: h.Name, Step: h.Step}
	for i, p := range h.Points {
		s.Points = append(s.Points, Point{Wall(p.Time.Add(h.phase-h.offsets[i]), zone).Truncate(time.Hour), p.Value})
	}
	slices.SortStableFunc(s.Points, func(a, b Point) int { return a.Time.Compare(b.Time) })
	return s
}

// Wall returns what a zone's clocks show at an instant, held as UTC.
func Wall(instant time.Time, zone *time.Location) time.Time {
	_, offset := instant.In(zone).Zone()
	return instant.UTC().Add(time.Duration(offset) * time.Second)
}

const (
	seriesColumn = iota
	timestampColumn
	valueColumn
)

type reading struct {
	sheet.Moment
	value float64
	line  int
}

// ReadHistory reads a file of series, timestamp and value, in any order. Series
// come in order of first mention. One is daily unless it has values for two hours of a day.
func ReadHistory(source io.Reader, name string) ([]History, error) {
	reader, err := sheet.NewReader(source, name, []sheet.Column{
		{Name: "series", Required: true}, {Name: "timestamp", Required: true}, {Name: "value", Required: true},
	})
	if err != nil {
		return nil, err
	}
	var names []string
	var values sheet.Tallies
	readings := map[string][]reading{}
	for row, err := range reader.Rows() {
		if err != nil {
			return nil, err
		}
		if row.Cell(valueColumn).Empty() { // a missing point
			continue
		}
		series, r, err := readPoint(row, &values)
		if err != nil {
			return nil, err
		}
		if readings[series] == nil {
			series = strings.Clone(series)
			names = append(names, series)
		}
		readings[series] = append(readings[series], r)
	}
	if err := values.Check(); err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s has no values", name)
	}
	histories := make([]History, len(names))
	for i, series := range names {
		var problem *sheet.Problem
		if histories[i], problem = historyOf(series, readings[series]); problem != nil {
			problem.File = reader.Name()
			return nil, problem
		}
	}
	return histories, nil
}

func readPoint(row *sheet.Row, values *sheet.Tallies) (series string, r reading, err error) {
	if series, err = row.Cell(seriesColumn).Key(); err != nil || series == "" {
		return "", r, row.Problem(seriesColumn, cmp.Or(err, sheet.ErrEmpty))
	}
	if r.Moment, err = row.Cell(timestampColumn).Moment(); err != nil {
		return "", r, row.Problem(timestampColumn, err)
	}
	r.line = row.Line
	r.value, err = values.Read(row, valueColumn)
	return series, r, err
}

func historyOf(name string, readings []reading) (History, *sheet.Problem) {
	// The hour that the end of summer time repeats has two offsets, the greater first.
	slices.SortStableFunc(readings, func(a, b reading) int { return cmp.Or(a.Clock.Compare(b.Clock), cmp.Compare(b.Offset, a.Offset)) })
	readings = slices.CompactFunc(readings, func(a, b reading) bool { return a.Clock.Equal(b.Clock) && a.Offset == b.Offset && a.value == b.value })
	step, problem := stepOf(readings)
	if problem != nil {
		return History{}, problem
	}
	last := readings[len(readings)-1].Clock
	h := History{Series: Series{Name: name, Step: step}, phase: last.Sub(last.Truncate(step)), dateOnly: true}
	for _, r := range readings {
		// Rounded, since a day that is stamped in UTC starts an hour earlier in summer.
		h.Points, h.dateOnly = append(h.Points, Point{r.Clock.Add(-h.phase).Round(step), r.value}), h.dateOnly && !r.HasTime
		if r.HasOffset {
			h.offsets = append(h.offsets, r.Offset)
		}
	}
	return h, nil
}

// stepOf tells hours from days, and refuses a series of anything else. The readings are in order.
func stepOf(readings []reading) (time.Duration, *sheet.Problem) {
	const shortestDay = 23 * time.Hour
	refuse := func(i int, format string) (time.Duration, *sheet.Problem) {
		return 0, &sheet.Problem{Line: readings[i].line, Column: "timestamp", Cause: fmt.Errorf(format, readings[i-1].line)}
	}
	step, weekly := Day, len(readings) >= LeastDays
	for i := 1; i < len(readings); i++ {
		r, before := readings[i], readings[i-1]
		gap := r.Clock.Sub(before.Clock)
		switch weekly = weekly && gap >= week*shortestDay; {
		case r.HasOffset != before.HasOffset:
			return refuse(i, "either this or line %d gives an offset from UTC: give one throughout a series, or none")
		case gap == 0 && r.Offset == before.Offset && (r.HasOffset || !mayComeTwice(r.Clock)):
			return refuse(i, "line %d has another value for this series and time: keep one")
		case gap < shortestDay && gap%time.Hour != 0:
			return refuse(i, "it is not whole hours after line %d: sum the series to hours or days")
		case gap < shortestDay && r.Clock.Truncate(Day).Equal(before.Clock.Truncate(Day)):
			step = time.Hour
		}
	}
	if weekly {
		return refuse(1, "it is a week or more after line %d, and so are all the series' values apart: give hours or days")
	}
	return step, nil
}

// mayComeTwice reports whether an hour is one that clocks repeat when summer time ends, in either hemisphere.
func mayComeTwice(t time.Time) bool {
	return t.Weekday() == time.Sunday && 1 <= t.Hour() && t.Hour() <= 3 && slices.Contains([]time.Month{time.April, time.October, time.November}, t.Month())
}
