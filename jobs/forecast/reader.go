package forecast

import (
	"context"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/query"
)

// Reader answers from the latest forecast. Each method takes a network, or
// [AllNetworks], and fails with [ErrUnknown] if that has too little history.
type Reader struct {
	Record
	session *query.Session
}

// Open fails with [ErrUnknown] if no forecast has run.
func Open(ctx context.Context, n *node.Node) (_ *Reader, err error) {
	r := new(Reader)
	if r.Record, err = Latest(ctx, n.Store); err != nil {
		return nil, err
	}
	only := query.Options{Views: []string{"forecast_traffic", "forecast_lines", "forecast_contention", "forecast_delivery"}}
	if r.session, err = query.OpenWith(ctx, n, only); err != nil {
		return nil, err
	}
	return r, nil
}

// Close ends the reading.
func (r *Reader) Close() error { return r.session.Close() }

// Parts of queries, whose arguments are a network and a line item.
const (
	ofNetwork = ` WHERE $1 IN (0, network_id)`
	ofLine    = ofNetwork + ` AND $2 IN (0, line_item_id)`
	date      = `date - DATE '1970-01-01'`
	money     = `(gross_revenue * 1000000::HUGEINT)::BIGINT, (revenue * 1000000::HUGEINT)::BIGINT`
)

// TrafficDay is the requests that are expected on a network's sites in one of
// its days. Four days in five should fall from Low to High.
type TrafficDay struct {
	Network             int64
	Date                table.Date
	Requests, Low, High int64
}

// Traffic returns the days to come, by network.
func (r *Reader) Traffic(ctx context.Context, network int64) ([]TrafficDay, error) {
	if err := r.KnowsTraffic(network); err != nil {
		return nil, err
	}
	return query.All(ctx, r.session, func(d *TrafficDay) []any { return []any{&d.Network, &d.Date, &d.Requests, &d.Low, &d.High} },
		`SELECT network_id, `+date+`, requests, low, high FROM forecast_traffic`+ofNetwork+` ORDER BY ALL`, network)
}

// Line sums up a line item's prospects. Its counts are of billable events.
type Line struct {
	Network, ID    int64
	Name, Priority string
	End            table.Date
	// Goal is 0 if there is none. Delivered is from before the forecast, and Projected within it.
	Goal, Delivered, Projected, Shortfall int64
	// Gross is what the advertiser pays, and Revenue what of that is the network's.
	Gross, Revenue ad.Micros
	// Supply is the requests for which it is eligible. Rivals take some, the greatest first.
	Supply int64
	Rivals []Rival
}

// Rival is a line item that is expected to serve where another could have.
type Rival struct {
	// ID is 0 for all other networks' lines together, which are never named.
	ID    int64
	Name  string
	Taken int64 // requests
}

// Lines returns the booked lines in order of network and id: all of them, if line is 0.
func (r *Reader) Lines(ctx context.Context, network, line int64) ([]Line, error) {
	if err := r.KnowsDelivery(network); err != nil {
		return nil, err
	}
	lines, err := query.All(ctx, r.session, func(l *Line) []any {
		return []any{&l.Network, &l.ID, &l.Name, &l.Priority, &l.End, &l.Goal, &l.Delivered, &l.Projected, &l.Shortfall, &l.Gross, &l.Revenue, &l.Supply}
	}, `SELECT network_id, line_item_id, coalesce(line_item, ''), priority, end_`+date+`, coalesce(goal, 0), delivered, projected, shortfall, `+money+`, supply
		FROM forecast_lines`+ofLine+` ORDER BY ALL`, network, line)
	if err != nil {
		return nil, err
	}
	type contention struct {
		line int64
		Rival
	}
	rows, err := query.All(ctx, r.session, func(c *contention) []any { return []any{&c.line, &c.ID, &c.Name, &c.Taken} },
		`SELECT line_item_id, coalesce(rival_id, 0), coalesce(rival, ''), taken FROM forecast_contention`+ofLine+` ORDER BY taken DESC, rival_id`, network, line)
	rivals := map[int64][]Rival{}
	for _, c := range rows {
		rivals[c.line] = append(rivals[c.line], c.Rival)
	}
	for i := range lines {
		lines[i].Rivals = rivals[lines[i].ID]
	}
	return lines, err
}

// LineDay is what a line item is expected to deliver in one of its seller's days.
type LineDay struct {
	Network, Line                 int64
	Date                          table.Date
	Served, Impressions, Billable int64
	Gross, Revenue                ad.Micros
}

// Days returns the days to come of a line item's flight: of all lines', if line is 0.
func (r *Reader) Days(ctx context.Context, network, line int64) ([]LineDay, error) {
	if err := r.KnowsDelivery(network); err != nil {
		return nil, err
	}
	return query.All(ctx, r.session, func(d *LineDay) []any {
		return []any{&d.Network, &d.Line, &d.Date, &d.Served, &d.Impressions, &d.Billable, &d.Gross, &d.Revenue}
	}, `SELECT network_id, line_item_id, `+date+`, served, impressions, billable, `+money+` FROM forecast_delivery`+ofLine+` ORDER BY ALL`, network, line)
}
