package capacity

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/monitor"
)

// State is how a gauge stands to the rule.
type State string

// The states.
const (
	OK       State = "ok"
	PastHalf State = "past half"
	// NoSpare is that of a tier of one site, without it. That is a choice, and no news.
	NoSpare State = "no spare"
	Unknown State = "unknown"
)

// The units of gauges.
const (
	PerSecond = "requests/s"
	Seconds   = "s"
)

// The gauges of the ad tier. A DAG's is "dag NAME".
const (
	WholeTier      = "ad tier"
	WithoutLargest = "ad tier without its largest site"
)

// horizon is how many days ahead a trend is followed.
const horizon = 5 * 365

// Gauge is a peak against its limit. Either is 0 if it is not known.
type Gauge struct {
	Name  string  `json:"name"`
	Peak  float64 `json:"peak"`
	Limit float64 `json:"limit"`
	Unit  string  `json:"unit"`
	State State   `json:"state"`
	// HalfOn is the date on which the trend takes the peak past half. If it is empty while all is OK, Outlook says why.
	HalfOn  string `json:"half_on,omitzero"`
	Outlook string `json:"outlook,omitzero"`
	// Basis says what the limit is, or why there is none.
	Basis string `json:"basis"`
}

// Used returns the peak as a percentage of the limit, if both are known.
func (g Gauge) Used() (percent float64, known bool) {
	return 100 * g.Peak / g.Limit, g.State == OK || g.State == PastHalf
}

// Assess notes the present, and returns the gauges of the ad tier and then of each DAG.
func (h *History) Assess(p Present) []Gauge {
	h.Note(p)
	today := dateOf(p.Now)
	gauges := h.tierGauges(h.tier(p), today)
	for _, d := range p.DAGs {
		g := Gauge{Name: "dag " + d.Name, Limit: d.Deadline.Seconds(), Unit: Seconds, Basis: "the time until its next run"}
		if d.Stated {
			g.Basis = "its deadline"
		}
		runs := h.series(func(day *Day) float64 { return day.Runs[d.Name] })
		if dates := slices.Sorted(maps.Keys(runs)); len(dates) > 0 {
			g.judge(runs, dates[max(0, len(dates)-2):], today) // the last may have just begun
		} else {
			g.State, g.Outlook = Unknown, "it has not run"
		}
		gauges = append(gauges, g)
	}
	return gauges
}

func (h *History) tierGauges(t tier, today table.Date) []Gauge {
	peaks := h.series(func(day *Day) float64 { return float64(max(day.Posted, day.Logged)) / time.Minute.Seconds() })
	var lastWeek []table.Date
	for date := today - week; date <= today; date++ {
		lastWeek = append(lastWeek, date)
	}
	whole := Gauge{Name: WholeTier, Unit: PerSecond, State: Unknown}
	whole.Peak, _ = peaks.highest(lastWeek)
	switch {
	case len(t.servers) == 0:
		whole.Basis = "no ad server is running"
	case len(t.measures) == 0:
		whole.Basis = fmt.Sprintf("no ad server has had the %d requests in a minute that measure it", fewestRequests)
	}
	spare := whole
	if spare.Name = WithoutLargest; whole.Basis != "" {
		return []Gauge{whole, spare}
	}

	whole.Limit = t.capacity(func(Server) bool { return false })
	whole.Basis = fmt.Sprintf("%s, measured with %s requests in a minute", english.Plural(len(t.servers), "server", ""), humanize.Comma(t.usual.Busy.Requests))
	whole.judge(peaks, lastWeek, today)
	if site, left := t.withoutLargest(); site != "" {
		spare.Limit, spare.Basis = left, "without "+site
		spare.judge(peaks, lastWeek, today)
	} else {
		spare.State, spare.Basis = NoSpare, "there is only one"
	}
	return []Gauge{whole, spare}
}

// judge takes the highest figure of some dates for the peak, and follows the trend from there.
func (g *Gauge) judge(figures series, dates []table.Date, today table.Date) {
	var on table.Date
	if g.Peak, on = figures.highest(dates); g.Peak > g.Limit/2 {
		g.State = PastHalf
		return
	}
	g.State = OK
	perDay, known := figures.growth(today)
	switch days := (g.Limit/2 - g.Peak) / perDay; {
	case !known:
		g.Outlook = "too little history"
	case perDay == 0:
		g.Outlook = "no growth"
	case days > horizon:
		g.Outlook = "not within 5 years"
	default:
		g.HalfOn = max(on+table.Date(math.Floor(days))+1, today+1).String()
	}
}

// String says in a sentence how the gauge stands.
func (g Gauge) String() string {
	switch used, known := g.Used(); {
	case !known && g.Outlook != "":
		return fmt.Sprintf("%s: %s.", g.Name, g.Outlook)
	case !known:
		return fmt.Sprintf("%s: %s, as %s.", g.Name, g.State, g.Basis)
	default:
		outlook := g.Outlook
		if g.State == PastHalf {
			outlook = "that is past half"
		} else if g.HalfOn != "" {
			outlook = "past half by " + g.HalfOn
		}
		return fmt.Sprintf("%s: at its peak %s of %s %s (%s), or %.1f%%; %s.", g.Name, figure(g.Peak), figure(g.Limit), g.Unit, g.Basis, used, outlook)
	}
}

// figure spells a number for people, with decimals only if it is small.
func figure(n float64) string {
	if n < 100 {
		return humanize.FtoaWithDigits(n, 2)
	}
	return humanize.Comma(int64(math.Round(n)))
}

// Findings returns one for each gauge that is past half.
func Findings(gauges []Gauge) (found []monitor.Finding) {
	for _, g := range gauges {
		if g.State == PastHalf {
			subject := strings.ReplaceAll(g.Name, " ", "-")
			found = append(found, monitor.Finding{Kind: "past-half", Subject: subject, Priority: monitor.P3, Message: "The " + g.String()})
		}
	}
	return found
}
