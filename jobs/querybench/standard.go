package querybench

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/query"
	"example.com/sprocket/warehouse/querylog"
	"example.com/sprocket/warehouse/report"
)

// standardDays is the length of a standard report.
const standardDays = 30

var standard = []struct {
	name string
	report.Request
}{
	{"by day", report.Request{By: []report.Dimension{report.Day}, Totals: true}},
	{"by hour", report.Request{By: []report.Dimension{report.Hour}, Totals: true}},
	{"by site", report.Request{By: []report.Dimension{report.Site}, Totals: true}},
	{"by seller", report.Request{By: []report.Dimension{report.Seller}, Totals: true}},
	{"by line item", report.Request{By: []report.Dimension{report.LineItem}, Totals: true}},
	{"by country and device", report.Request{By: []report.Dimension{report.Country, report.Device}, Totals: true}},
	{"top videos", report.Request{By: []report.Dimension{report.Video}, Sort: report.Revenue, Limit: 100}},
	{"reach by campaign", report.Request{By: []report.Dimension{report.Campaign}, Measures: []report.Measure{report.Reach, report.Frequency}}},
}

// standardReports returns those of the busiest network's latest days, less any by a dimension that it omits.
func standardReports(ctx context.Context, reporter *report.Reporter) (chosen []querylog.Result, _ error) {
	id, last, err := busiest(ctx, reporter)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	network, err := reporter.Network(ctx, id)
	if err != nil {
		return nil, err
	}
	offered := report.Dimensions(network.Omit)
	for _, s := range standard {
		if !slices.ContainsFunc(s.By, func(d report.Dimension) bool { return !slices.Contains(offered, d) }) {
			s.Network, s.From, s.To = id, last-standardDays+1, last
			chosen = append(chosen, querylog.Result{Name: s.name, Query: s.Logged()})
		}
	}
	return chosen, nil
}

// busiest returns the network with the most requests and ads in the node's last week of data, and the last date of that.
func busiest(ctx context.Context, reporter *report.Reporter) (network int64, last table.Date, _ error) {
	rollups, err := query.OpenRollups(ctx, reporter.Node(), 0, math.MaxInt32)
	if err != nil {
		return 0, 0, err
	}
	defer rollups.Close()
	for date := range rollups.Days {
		last = max(last, date)
	}
	ranking := fmt.Sprintf("SELECT network_id FROM %s GROUP BY ALL ORDER BY sum(requests + served + impressions) DESC, network_id LIMIT 1",
		rollups.Table(table.ByHour, last-6, last))
	err = rollups.QueryRow(ctx, ranking).Scan(&network)
	return network, last, err
}
