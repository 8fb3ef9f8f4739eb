package statement

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/query"
)

// debtsSQL sums what each seller owes each other network, by month. A network
// that is both owner and distributor has one debt, and sees each ad once.
const debtsSQL = `
WITH shared AS MATERIALIZED (
  SELECT network_id, owner_id, distributor_id, date, sum(impressions) AS impressions,
    sum(owed_to_owner) AS owed_to_owner, sum(owed_to_distributor) AS owed_to_distributor
  FROM sales WHERE date <= {last} AND (owner_id <> network_id OR distributor_id <> network_id)
    AND {scope} IN (0, network_id, owner_id, distributor_id) GROUP BY ALL)
SELECT network_id, creditor, min(date), max(date), sum(impressions)::BIGINT, (sum(owed) * 1000000)::BIGINT
FROM (
  SELECT network_id, date, impressions, owner_id AS creditor,
    owed_to_owner + if(distributor_id = owner_id, owed_to_distributor, 0) AS owed
  FROM shared WHERE owner_id <> network_id AND {scope} IN (0, network_id, owner_id)
  UNION ALL
  SELECT network_id, date, impressions, distributor_id, owed_to_distributor
  FROM shared WHERE distributor_id NOT IN (network_id, owner_id) AND {scope} IN (0, network_id, distributor_id))
GROUP BY network_id, creditor, date_trunc('month', date)`

// salesSQL sums each line item's billed events by month, apart from those past its
// goal. The day on which the goal is met is divided in proportion, in whole micros.
const salesSQL = `
WITH goals AS (SELECT unnest('{lines}'::BIGINT[]) AS line_item_id, unnest('{goals}'::BIGINT[]) AS goal),
days AS (
  SELECT network_id, line_item_id, price_model, date, sum(billed_events) AS events, (sum(gross_revenue) * 1000000)::HUGEINT AS gross
  FROM sales WHERE date <= {last} AND billed_events > 0 AND {scope} IN (0, network_id) GROUP BY ALL),
counted AS (
  SELECT days.*, least(events, greatest(0,
    sum(events) OVER (PARTITION BY network_id, line_item_id ORDER BY date, price_model ROWS UNBOUNDED PRECEDING) - goal)) AS past
  FROM days LEFT JOIN goals USING (line_item_id)),
divided AS (SELECT *, gross * past // events AS past_gross FROM counted),
parts AS (
  SELECT network_id, line_item_id, price_model, date, 'sale' AS kind, events - past AS quantity, gross - past_gross AS amount
  FROM divided WHERE past < events
  UNION ALL
  SELECT network_id, line_item_id, price_model, date, 'past_goal', past, past_gross FROM divided WHERE past > 0)
SELECT network_id, line_item_id, price_model, kind, min(date), max(date), sum(quantity)::BIGINT, sum(amount)::BIGINT
FROM parts GROUP BY network_id, line_item_id, price_model, kind, date_trunc('month', date)`

// readWarehouse visits each network's totals on every account up to the end of the month.
func (d *draft) readWarehouse(ctx context.Context, visit func(network int64, l Line)) error {
	session, err := query.OpenWith(ctx, node.New(d.config, d.files), query.Options{Views: []string{"sales"}, Party: d.scope, To: d.month.Last()})
	if err != nil {
		return err
	}
	defer session.Close()
	if err := d.readDebts(ctx, session, visit); err != nil {
		return fmt.Errorf("sum the debts between networks: %w", err)
	}
	if err := d.readSales(ctx, session, d.scope, visit); err != nil {
		return fmt.Errorf("sum the sales: %w", err)
	}
	return nil
}

// fill puts dates and numbers into a query. With parameters DuckDB would bind it
// twice, and look at every file each time.
func (d *draft) fill(sql string, others ...string) string {
	return strings.NewReplacer(append(others, "{last}", fmt.Sprintf("DATE '%s'", d.month.Last()), "{scope}", fmt.Sprint(d.scope))...).Replace(sql)
}

func listOf(numbers []int64) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ",") }

func (d *draft) readDebts(ctx context.Context, session *query.Session, visit func(int64, Line)) error {
	var (
		seller      int64
		first, last time.Time
		l           = Line{Account: Account{Kind: Payable}}
	)
	return session.Each(ctx, d.fill(debtsSQL), nil,
		[]any{&seller, &l.Partner, &first, &last, &l.Quantity, &l.Amount}, func() {
			d.date(&l, seller, first, last)
			l.Party = d.networks[l.Partner].Name
			visit(seller, l)
			visit(l.Partner, Statement{Network: seller, Name: d.networks[seller].Name}.mirrored(l))
		})
}

// readSales goes by the line items that one network has now, or [All].
func (d *draft) readSales(ctx context.Context, session *query.Session, holder int64, visit func(int64, Line)) error {
	bookings, err := d.catalog.Bookings(ctx, holder)
	if err != nil {
		return err
	}
	limited, goals := []int64{}, []int64{}
	for id, booking := range bookings {
		if booking.Goal > 0 {
			limited, goals = append(limited, id), append(goals, booking.Goal)
		}
	}
	type sale struct {
		Line
		seller      int64
		first, last time.Time
	}
	sales, err := query.All(ctx, session, func(s *sale) []any {
		return []any{&s.seller, &s.LineItem, &s.PriceModel, &s.Kind, &s.first, &s.last, &s.Quantity, &s.Amount}
	}, d.fill(salesSQL, "{lines}", listOf(limited), "{goals}", listOf(goals)))
	if err != nil {
		return err
	}
	if holder != All && slices.ContainsFunc(sales, func(s sale) bool { return bookings[s.LineItem].Seller != holder }) {
		return d.readSales(ctx, session, All, visit) // a line that it sold is another's by now
	}
	for _, s := range sales {
		d.date(&s.Line, s.seller, s.first, s.last)
		s.Party, s.LineItemName = bookings[s.LineItem].Advertiser, bookings[s.LineItem].Name
		visit(s.seller, s.Line)
	}
	return nil
}

func (d *draft) date(l *Line, seller int64, first, last time.Time) {
	l.Month, l.From, l.To, l.Zone = MonthOf(first), first.Format(time.DateOnly), last.Format(time.DateOnly), d.networks[seller].Zone.String()
}
