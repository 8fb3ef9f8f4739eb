package forecast

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/forecast/sample"
	"example.com/sprocket/jobs/forecast/traffic"
	"example.com/sprocket/warehouse/catalog"
)

// counts is the requests of the days that have logs.
type counts struct {
	tallies map[table.Date]sample.Tally
	// busy holds the hours with requests. Nothing is known outside the first and the last.
	busy        map[adlog.Hour]bool
	first, last adlog.Hour
}

func (j Job) readCounts(ctx context.Context, days []Day) (c counts, err error) {
	c.tallies, c.busy = map[table.Date]sample.Tally{}, map[adlog.Hour]bool{}
	for _, day := range days {
		if c.tallies[day.Date], err = get[sample.Tally](ctx, j.Files, day.Tally); err != nil {
			return c, err
		}
		for _, hours := range c.tallies[day.Date].Requests {
			for i, requests := range hours {
				if requests > 0 {
					c.busy[day.Date.FirstHour()+adlog.Hour(i)] = true
				}
			}
		}
	}
	if hours := slices.Sorted(maps.Keys(c.busy)); len(hours) > 0 {
		c.first, c.last = hours[0], hours[len(hours)-1]
	}
	return c, nil
}

// turnover measures how fast viewers come and go, in those of the last four weeks that have logs on every day.
func (c counts) turnover(asOf table.Date) float64 {
	const week = 7
	var weeks [][]sample.Audience
	for start := asOf - 4*week; start < asOf; start += week {
		var days []sample.Audience
		for date := start; date < start+week && len(c.tallies[date].Requests) > 0; date++ {
			days = append(days, c.tallies[date].Audience)
		}
		if len(days) == week {
			weeks = append(weeks, days)
		}
	}
	return sample.Turnover(weeks)
}

// wallHour returns the hour on a zone's clock in which a UTC hour begins.
func wallHour(hour adlog.Hour, zone *time.Location) time.Time {
	return traffic.Wall(hour.Start().Time(), zone).Truncate(time.Hour)
}

var quietDay [24]int64

// of returns a network's hourly requests from its first on. Days on which nobody has logs are missing.
func (c counts) of(network catalog.Network) (points []traffic.Point) {
	for date := table.DateOf(c.first.Start().Time()); date.FirstHour() <= c.last; date++ {
		tally := c.tallies[date].Requests
		if len(tally) == 0 {
			continue
		}
		for i, requests := range cmp.Or(tally[network.ID], &quietDay) {
			if hour := date.FirstHour() + adlog.Hour(i); hour <= c.last && (requests > 0 || points != nil) {
				points = append(points, traffic.Point{Time: wallHour(hour, network.Zone), Value: float64(requests)})
			}
		}
	}
	return points
}

// history returns a network's traffic in the window before a forecast: what was logged, and before that its seed.
func (c counts) history(network catalog.Network, seeds map[string]traffic.Series, asOf table.Date) traffic.Series {
	s := traffic.Series{Name: seriesOf(network.ID), Step: time.Hour, Points: c.of(network)}
	seed, isSeeded := seeds[s.Name]
	if !isSeeded {
		return s
	}
	end := wallHour(asOf.FirstHour(), network.Zone)
	start := end.Add(-traffic.Window * traffic.Day)
	if len(s.Points) > 0 {
		end = s.Points[0].Time
	}
	seeded := slices.DeleteFunc(toHours(seed, s.Points), func(p traffic.Point) bool { return p.Time.Before(start) || !p.Time.Before(end) })
	s.Points = append(seeded, s.Points...)
	return s
}

// toHours spreads a daily series over the day as some hourly points are, or evenly if those lack an hour.
func toHours(s traffic.Series, like []traffic.Point) (points []traffic.Point) {
	if s.Step == time.Hour {
		return slices.Clone(s.Points)
	}
	var sums, seen, shares [24]float64
	for _, p := range like {
		sums[p.Time.Hour()] += p.Value
		seen[p.Time.Hour()]++
	}
	var total float64
	for hour := range shares {
		if shares[hour] = 1; !slices.Contains(seen[:], 0) {
			shares[hour] = sums[hour] / seen[hour]
		}
		total += shares[hour]
	}
	for _, day := range s.Points {
		for hour, share := range shares {
			points = append(points, traffic.Point{Time: day.Time.Add(time.Duration(hour) * time.Hour), Value: day.Value * share / total})
		}
	}
	return points
}
