package digest

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/jobs/capacity"
	"example.com/sprocket/jobs/monitor"
)

// alertsListed is more than Listed, as each alert is someone's work.
const alertsListed = 20

// Subject is the digest in a line.
func (d Digest) Subject() string {
	subject := "Sprocket digest for " + d.Date
	if b := d.Business; b != nil {
		subject += fmt.Sprintf(": %s impressions, revenue %s", humanize.Comma(b.Day.Impressions), b.Day.Revenue.Rounded())
	}
	if len(d.Alerts) > 0 {
		subject += "; " + english.Plural(len(d.Alerts), "open alert", "")
	}
	return subject
}

// Text is the digest as lines that need no fixed width.
func (d Digest) Text() string {
	var text strings.Builder
	part := func(heading Part, lines []string) {
		if problem, failed := d.Problems[heading]; failed {
			lines = []string{"This could not be read: " + problem}
		} else if len(lines) == 0 {
			lines = []string{"None."}
		}
		fmt.Fprintf(&text, "\n%s\n", heading)
		for _, line := range lines {
			fmt.Fprintf(&text, "  %s\n", printer.OneLine(line))
		}
	}
	fmt.Fprintln(&text, d.Subject())
	if b := d.Business; b != nil {
		part(OfBusiness, b.lines())
		part("Top networks", each(b.Networks, Earner.line))
		part("Top line items", each(b.Lines, Earner.line))
	} else {
		part(OfBusiness, nil)
	}
	part(OfBehind, andMore(each(d.Behind.Worst, LateLine.line), d.Behind.Count, "pacing"))
	part(OfAlerts, andMore(each(d.Alerts[:min(len(d.Alerts), alertsListed)], Alert.line), len(d.Alerts), "alerts list"))
	part(OfCapacity, capacityLines(d.Capacity))
	part(OfQueries, d.queryLines())
	return text.String()
}

func each[T any](items []T, line func(T) string) (lines []string) {
	for _, item := range items {
		lines = append(lines, line(item))
	}
	return lines
}

func andMore(lines []string, total int, command string) []string {
	if more := total - len(lines); more > 0 {
		return append(lines, fmt.Sprintf("And %s more: see 'sprocket %s'.", humanize.Comma(int64(more)), command))
	}
	return lines
}

func (b Business) lines() []string {
	if b.Day == (Totals{}) && b.WeekBefore == (Totals{}) {
		return []string{"Nothing has been counted for this date."}
	}
	lines := []string{
		"Requests: " + compared(b.Day.Requests, b.WeekBefore.Requests, humanize.Comma),
		"Fill: " + b.Day.fill(),
		"Impressions: " + compared(b.Day.Impressions, b.WeekBefore.Impressions, humanize.Comma),
		"Revenue: " + compared(b.Day.Revenue, b.WeekBefore.Revenue, ad.Micros.Rounded),
	}
	if b.WeekBefore.Requests > 0 {
		lines[1] += fmt.Sprintf(" (%s a week before)", b.WeekBefore.fill())
	}
	if b.Open {
		lines = append(lines, "The day has yet to end for some networks.")
	}
	return lines
}

func compared[T ~int64](day, before T, spell func(T) string) string {
	if before == 0 {
		return spell(day) + " (none a week before)"
	}
	return fmt.Sprintf("%s (%+.1f%% on %s a week before)", spell(day), 100*float64(day-before)/float64(before), spell(before))
}

func (t Totals) fill() string {
	return fmt.Sprintf("%.1f%%", 100*float64(t.Filled)/float64(max(t.Requests, 1)))
}

func (e Earner) line() string {
	return fmt.Sprintf("%s (%d): %s from %s impressions", e.Name, e.ID, e.Revenue.Rounded(), humanize.Comma(e.Impressions))
}

func (l LateLine) line() string {
	return fmt.Sprintf("Line item %d of network %d: %s", l.ID, l.Network, l.Warning)
}

func (a Alert) line() string {
	return fmt.Sprintf("%s since %s: %s", a.Priority, monitor.Time(a.Since), a.Message)
}

// capacityLines names only the DAGs that are past half, or heading there.
func capacityLines(gauges []capacity.Gauge) (lines []string) {
	well := 0
	for _, g := range gauges {
		if g.Unit == capacity.PerSecond || g.State == capacity.PastHalf || g.HalfOn != "" {
			lines = append(lines, g.String())
		} else if g.State == capacity.OK {
			well++
		}
	}
	if well > 0 {
		lines = append(lines, fmt.Sprintf("Within half their time, and not growing toward it: %s.", english.Plural(well, "DAG", "")))
	}
	return lines
}

func (d Digest) queryLines() (lines []string) {
	for _, e := range d.SlowQueries {
		lines = append(lines, fmt.Sprintf("%v (%s, %s): %s", e.Took.Round(time.Millisecond), e.Source, e.Outcome, e.Brief()))
	}
	for _, r := range d.Slower {
		lines = append(lines, fmt.Sprintf("Slower in the benchmark, from %v to %v: %s",
			r.Before.Round(time.Millisecond), r.Median.Round(time.Millisecond), cmp.Or(r.Name, r.Brief())))
	}
	return lines
}
