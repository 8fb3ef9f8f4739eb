// Package overview is the console's first page: how today is going, and what needs attention.
package overview

import (
	"fmt"
	"time"

	"example.com/sprocket/console/access"
	"example.com/sprocket/console/chart"
	"example.com/sprocket/console/daily"
	"example.com/sprocket/console/outlook"
	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/dags"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/report"
)

// Sources is what the page is made from.
type Sources struct {
	Pipeline *dags.Pipeline
	Reporter *report.Reporter
	Outlook  *outlook.Outlook
}

// Routes returns the package's part of the route table.
func (s Sources) Routes() []web.Route { return []web.Route{web.View("/", access.Viewer, s.load, show)} }

const (
	daysShown  = 14
	linesShown = 8

	filledRequests report.Measure = "filled_requests"
)

type overview struct {
	// Days ends with today, on the network's clock.
	Days        []day          `json:"days"`
	Through     time.Time      `json:"through,omitzero"`
	LinesAtRisk int            `json:"lines_at_risk"`
	AtRisk      []outlook.Line `json:"at_risk"`
	Alerts      []alert        `json:"alerts"`
}

type day struct {
	Date        table.Date `json:"date"`
	Requests    int64      `json:"requests"`
	Filled      int64      `json:"filled_requests"`
	Impressions int64      `json:"impressions"`
	Revenue     web.Money  `json:"revenue"`
}

func (s Sources) load(r *web.Request) (o overview, err error) {
	o.Days, o.AtRisk = []day{}, []outlook.Line{}
	if r.Network.ID != 0 {
		today := table.DateOf(r.Today())
		request := report.Request{
			Network: r.Network.ID, From: today - daysShown + 1, To: today,
			Measures: []report.Measure{report.Requests, filledRequests, report.Impressions, report.Revenue},
		}
		days, freshness, err := daily.Read(r.Context(), s.Reporter, request)
		if err != nil {
			return o, err
		}
		for date := request.From; date <= today; date++ {
			sums := days[date]
			o.Days = append(o.Days, day{date, sums[report.Requests], sums[filledRequests], sums[report.Impressions], web.Money(sums[report.Revenue])})
		}
		o.Through = freshness.Through
		if o.AtRisk, o.LinesAtRisk, err = s.Outlook.AtRisk(r, linesShown); err != nil {
			return o, err
		}
	}
	o.Alerts, err = s.alerts(r)
	return o, err
}

func show(r *web.Request, o overview) ui.Page {
	shown := ui.Page{Title: "Overview"}
	for _, a := range o.Alerts {
		shown.Body = append(shown.Body, a.notice(r))
	}
	if r.Network.ID == 0 {
		shown.Body = append(shown.Body, ui.Empty{
			Title: "Welcome to Sprocket", Text: "Begin with a network: a company that owns videos, runs sites or sells ads. Or upload a whole catalog.",
			Action: ui.Button{Text: "New network", URL: "/networks/new", Primary: true},
		})
		return shown
	}
	shown.Subtitle = r.Today().Format("Monday 2 January") + ". No logs have been counted yet."
	if !o.Through.IsZero() {
		shown.Subtitle = r.Today().Format("Monday 2 January") + ". Counted up to " + ui.Time(o.Through, r.Network.Zone) + "."
	}
	if r.Can(access.Trafficker) {
		shown.Actions = []ui.Button{{Text: "Check avails", URL: r.Link("/avails")}, {Text: "New line item", URL: r.Link("/line_items/new"), Primary: true}}
	}
	var stats ui.Stats
	for _, figure := range []struct {
		label string
		of    func(day) string
	}{
		{"Requests today", func(d day) string { return ui.Count(d.Requests) }},
		{"Fill today", func(d day) string { return ui.Percent(float64(d.Filled), float64(d.Requests)) }},
		{"Impressions today", func(d day) string { return ui.Count(d.Impressions) }},
		{"Revenue today", func(d day) string { return d.Revenue.String() }},
	} {
		stats = append(stats, ui.Stat{Label: figure.label, Value: figure.of(o.Days[daysShown-1]), Note: "Yesterday " + figure.of(o.Days[daysShown-2])})
	}
	risky := outlook.LineTable(o.AtRisk)
	if risky.Empty = (ui.Empty{Title: "No line item is at risk", Text: "One shows here when it falls behind its goal, or is forecast to miss it."}); o.LinesAtRisk > linesShown {
		risky.Note = fmt.Sprintf("The first %d of %s.", linesShown, ui.Count(int64(o.LinesAtRisk)))
	}
	shown.Body = append(shown.Body, stats, charts(o.Days),
		ui.Card{Title: "Lines at risk", Actions: []ui.Button{{Text: "All pacing", URL: r.Link("/pacing")}}, Body: []ui.Block{risky}})
	return shown
}

// charts starts at the first day on which anything was counted.
func charts(days []day) ui.Columns {
	for len(days) > 0 && days[0] == (day{Date: days[0].Date}) {
		days = days[1:]
	}
	var labels []string
	var revenue, filled, unfilled []float64
	for _, d := range days {
		labels, revenue = append(labels, daily.Label(d.Date)), append(revenue, float64(d.Revenue)/1e6)
		filled, unfilled = append(filled, float64(d.Filled)), append(unfilled, float64(d.Requests-d.Filled))
	}
	card := func(title string, series ...chart.Series) ui.Card {
		return ui.CardOf(title, ui.Chart{Chart: chart.Chart{Title: title, Labels: labels, Series: series}})
	}
	return ui.Columns{
		card("Requests by day", chart.Series{Name: "Filled", Values: filled, Style: chart.Bars}, chart.Series{Name: "Not filled", Values: unfilled, Style: chart.Bars}),
		card("Revenue by day", chart.Series{Name: "This network's share", Values: revenue, Style: chart.Bars}),
	}
}
