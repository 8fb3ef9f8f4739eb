package outlook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"example.com/sprocket/console/chart"
	"example.com/sprocket/console/daily"
	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/forecast"
	"example.com/sprocket/warehouse/report"
)

const (
	historyShown = 28 // days
	linesShown   = 100
)

// prospect is a network's forecast. Either half may be unknown, and then says why.
type prospect struct {
	Traffic        []trafficDay   `json:"traffic"`
	TrafficUnknown string         `json:"traffic_unknown,omitzero"`
	Lines          []prospectLine `json:"lines"`
	LinesUnknown   string         `json:"lines_unknown,omitzero"`
	Note           string         `json:"note,omitzero"`
	past           daily.Days
}

type trafficDay struct {
	Date     table.Date `json:"date"`
	Requests int64      `json:"requests"`
	Low      int64      `json:"low"`
	High     int64      `json:"high"`
}

type prospectLine struct {
	ID        int64      `json:"id"`
	Name      string     `json:"name"`
	Priority  string     `json:"priority"`
	End       table.Date `json:"end"`
	Goal      int64      `json:"goal,omitzero"`
	Delivered int64      `json:"delivered"`
	Projected int64      `json:"projected"`
	Shortfall int64      `json:"shortfall"`
	Revenue   web.Money  `json:"revenue"`
}

func (o *Outlook) forecast(r *web.Request) (p prospect, err error) {
	ctx, network := r.Context(), r.Network.ID
	p.Traffic, p.Lines = []trafficDay{}, []prospectLine{}
	unknown, err := o.readForecast(r, network, func(reader *forecast.Reader) error { return p.read(ctx, reader, network) })
	if unknown != "" {
		p.TrafficUnknown, p.LinesUnknown = unknown, unknown
	}
	if err != nil || len(p.Traffic) == 0 {
		return p, err
	}
	p.past, _, err = daily.Read(ctx, o.reporter, report.Request{
		Network: network, From: p.Traffic[0].Date - historyShown, To: p.Traffic[0].Date - 1, Measures: []report.Measure{report.Requests},
		Where: []report.Filter{{Dimension: report.Distributor, Values: []string{strconv.FormatInt(network, 10)}}},
	})
	return p, err
}

func (p *prospect) read(ctx context.Context, reader *forecast.Reader, network int64) error {
	days, err := reader.Traffic(ctx, network)
	if p.TrafficUnknown, err = whyUnknown(err); err != nil {
		return err
	}
	for _, d := range days {
		p.Traffic = append(p.Traffic, trafficDay{d.Date, d.Requests, d.Low, d.High})
	}
	lines, err := reader.Lines(ctx, network, 0)
	if p.LinesUnknown, err = whyUnknown(err); err != nil {
		return err
	}
	for _, l := range lines {
		p.Lines = append(p.Lines, prospectLine{l.ID, l.Name, l.Priority, l.End, l.Goal, l.Delivered, l.Projected, l.Shortfall, web.Money(l.Revenue)})
	}
	p.Note = reader.Note(network)
	return nil
}

func showForecast(r *web.Request, p prospect) ui.Page {
	shown := ui.Page{Title: "Forecast", Subtitle: p.Note, Actions: []ui.Button{{Text: "Check avails", URL: r.Link("/avails")}}}
	if p.TrafficUnknown != "" && p.LinesUnknown != "" {
		shown.Body = []ui.Block{ui.Empty{Title: "No forecast yet", Text: ui.Sentence(p.LinesUnknown)}}
		return shown
	}
	var requests, short int64
	var revenue ad.Micros
	for _, day := range p.Traffic {
		requests += day.Requests
	}
	lines := ui.Table{
		Columns: ui.Header("Line item", "Priority", "Ends", "#Goal", "#Delivered", "#To come", "#Short by", "#Revenue to come"),
		Empty:   ui.Empty{Title: "No line item is booked", Text: ui.Sentence(p.LinesUnknown)},
	}
	for i, l := range slices.SortedStableFunc(slices.Values(p.Lines), func(a, b prospectLine) int {
		return cmp.Or(cmp.Compare(b.Shortfall, a.Shortfall), cmp.Compare(b.Revenue, a.Revenue))
	}) {
		shortfall := ui.Cell{Text: countOrNone(l.Shortfall)}
		if revenue += ad.Micros(l.Revenue); l.Shortfall > 0 {
			shortfall.Tone, short = ui.Bad, short+1
		}
		if i < linesShown {
			lines.Rows = append(lines.Rows, slices.Concat([]ui.Cell{lineCell(l.ID, l.Name)},
				ui.Row(ui.Label(l.Priority), ui.Day(l.End.String()), countOrNone(l.Goal), ui.Count(l.Delivered), ui.Count(l.Projected)),
				[]ui.Cell{shortfall, {Text: l.Revenue.String()}}))
		}
	}
	if len(p.Lines) > linesShown {
		lines.Note = fmt.Sprintf("The first %d of %s, by shortfall and then revenue.", linesShown, ui.Count(int64(len(p.Lines))))
	}
	horizon := fmt.Sprintf("in the next %d days", forecast.Horizon)
	shown.Body = []ui.Block{
		ui.Stats{
			{Label: "Requests on your sites", Value: countOrNone(requests), Note: horizon},
			{Label: "Revenue from your lines", Value: ui.Money(revenue), Note: horizon},
			{Label: "Lines that fall short", Value: ui.Count(short), Note: "of " + ui.Count(int64(len(p.Lines)))},
		},
		ui.CardOf("Requests on your sites, by day", p.trafficChart()), ui.CardOf("Line items", lines),
	}
	return shown
}

func (p prospect) trafficChart() ui.Block {
	if len(p.Traffic) == 0 {
		return ui.Empty{Title: "No traffic is forecast", Text: ui.Sentence(p.TrafficUnknown)}
	}
	first := p.Traffic[0].Date
	for date := range p.past {
		first = min(first, date)
	}
	n := int(p.Traffic[len(p.Traffic)-1].Date-first) + 1
	counted, expected, low, high := chart.Gaps(n), chart.Gaps(n), chart.Gaps(n), chart.Gaps(n)
	for date, sums := range p.past {
		counted[date-first] = float64(sums[report.Requests])
	}
	for _, day := range p.Traffic {
		at := day.Date - first
		expected[at], low[at], high[at] = float64(day.Requests), float64(day.Low), float64(day.High)
	}
	return ui.Chart{Chart: chart.Chart{Title: "Requests by day, counted and forecast", Labels: daily.Labels(first, n), Series: []chart.Series{
		{Name: "Counted", Values: counted, Style: chart.Area}, {Name: "Forecast, with the range of four days in five", Values: expected, Low: low, High: high},
	}}}
}
