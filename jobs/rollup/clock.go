package rollup

import (
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/facts"
	"example.com/sprocket/formats/table"
)

const (
	quarterHour = time.Hour / facts.QuartersPerHour
	// MaxOffset is more than any zone's clock has been from UTC.
	MaxOffset = 15 * time.Hour
)

// Day returns, in UTC, when a date begins and ends in a zone. It reads the
// clock instead of asking for midnight, which some days lack and some have
// twice. A date that the zone skipped is empty.
func Day(date table.Date, zone *time.Location) (start, end time.Time) {
	midnight := date.Midnight()
	start, end = midnight.Add(-MaxOffset), midnight.Add(24*time.Hour+MaxOffset)
	_, seconds := start.In(zone).Zone()
	_, change := start.In(zone).ZoneBounds()
	if offset := time.Duration(seconds) * time.Second; offset%quarterHour == 0 && (change.IsZero() || change.After(end)) { // as on nearly all days
		return midnight.Add(-offset), midnight.Add(24*time.Hour - offset)
	}
	for start.Before(end) && table.DateOf(start.In(zone)) != date {
		start = start.Add(quarterHour)
	}
	for start.Before(end) && table.DateOf(end.Add(-quarterHour).In(zone)) != date {
		end = end.Add(-quarterHour)
	}
	return start, end
}

// localQuarter is a quarter of a UTC hour on a network's clock.
type localQuarter struct {
	date table.Date
	hour table.Timestamp // when the local hour began
}

func localQuarters(hour adlog.Hour, zone *time.Location) (quarters [facts.QuartersPerHour]localQuarter) {
	for q := range quarters {
		local := hour.Start().Time().Add(time.Duration(q) * quarterHour).In(zone)
		hourStart := local.Add(-time.Duration(local.Minute()) * time.Minute)
		quarters[q] = localQuarter{date: table.DateOf(local), hour: table.Timestamp(hourStart.UnixMicro())}
	}
	return quarters
}
