package digest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/query"
)

// Business is one date on each network's own clock, so that it is the sum of their reports.
type Business struct {
	Day        Totals `json:"day"`
	WeekBefore Totals `json:"week_before"`
	// Open says that the date has yet to end for some network.
	Open bool `json:"open,omitzero"`
	// Networks are by their own parts of the revenue, and Lines by the gross.
	Networks []Earner `json:"top_networks"`
	Lines    []Earner `json:"top_lines"`
}

// Totals count a request once, on its distributor's clock, and an ad once, on its seller's.
type Totals struct {
	Requests    int64     `json:"requests"`
	Filled      int64     `json:"filled_requests"`
	Impressions int64     `json:"impressions"`
	Revenue     ad.Micros `json:"revenue_micros"`
}

// Earner is a network or a line item.
type Earner struct {
	ID          int64     `json:"id"`
	Name        string    `json:"name"`
	Impressions int64     `json:"impressions"`
	Revenue     ad.Micros `json:"revenue_micros"`
}

const (
	totalsSQL = `SELECT
		sum(requests) FILTER (network_id = distributor_id) AS requests,
		sum(filled_requests) FILTER (network_id = distributor_id) AS filled_requests,
		sum(impressions) FILTER (network_id = seller_id) AS impressions,
		(1000000 * sum(gross_revenue) FILTER (network_id = seller_id))::HUGEINT AS revenue_micros
	FROM %s`
	// Its arguments are the id, the money, the rows, how many to keep, and the names.
	earnersSQL = `SELECT top.*, names.name FROM (
		SELECT %s AS id, sum(impressions) AS impressions, (1000000 * sum(%s))::HUGEINT AS revenue_micros FROM %s
		GROUP BY 1 HAVING sum(impressions) > 0 OR sum(%[2]s) > 0 ORDER BY 3 DESC, 2 DESC, 1 LIMIT %[4]d
	) top LEFT JOIN %s names USING (id) ORDER BY revenue_micros DESC, impressions DESC, id`
)

// ReadBusiness reads the summaries of a date, and of that a week before.
func ReadBusiness(ctx context.Context, n *node.Node, date table.Date, now time.Time) (*Business, error) {
	r, err := query.OpenRollups(ctx, n, date-7, date)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if len(r.Lacks) > 0 {
		return nil, r.Lacks
	}
	b := &Business{Open: slices.ContainsFunc(r.Days[date], func(p generation.Partition) bool { return p.End.After(now) })}
	sites, sold := r.Table(table.BySite, date, date), r.Table(table.ByLine, date, date)+" WHERE network_id = seller_id"
	err = errors.Join(
		r.Decode(ctx, fmt.Sprintf(totalsSQL, sites), &[]*Totals{&b.Day}),
		r.Decode(ctx, fmt.Sprintf(totalsSQL, r.Table(table.BySite, date-7, date-7)), &[]*Totals{&b.WeekBefore}),
		r.Decode(ctx, fmt.Sprintf(earnersSQL, "network_id", "revenue", sites, Listed, r.Names(table.Networks)), &b.Networks),
		r.Decode(ctx, fmt.Sprintf(earnersSQL, "line_item_id", "gross_revenue", sold, Listed, r.Names(table.LineItems)), &b.Lines))
	if err != nil {
		return nil, err
	}
	return b, nil
}
