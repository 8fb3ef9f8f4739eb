package statement

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/query"
)

// Tolerance is the percentage of our count by which an advertiser's may differ unflagged.
const Tolerance = 10

// Gap sets a month's count of one event on one line item beside the advertiser's own.
type Gap struct {
	LineItem   int64  `json:"line_item_id"`
	Name       string `json:"line_item"`
	Advertiser string `json:"advertiser"`
	Measure    string `json:"measure"`
	Ours       int64  `json:"ours"`
	Theirs     int64  `json:"theirs"`
}

// Flagged reports whether the counts differ by more than the [Tolerance].
func (g Gap) Flagged() bool { return max(g.Theirs-g.Ours, g.Ours-g.Theirs)*100 > g.Ours*Tolerance }

// Percent returns by how much their count is above ours, or nothing if ours is 0.
func (g Gap) Percent() string {
	if g.Ours == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f", 100*float64(g.Theirs-g.Ours)/float64(g.Ours))
}

// The columns of an advertiser's file. The first three are the measures.
const (
	measures       = 3
	lineItemColumn = measures
	dateColumn     = measures + 1
)

var countColumns = []sheet.Column{
	{Name: "impressions"}, {Name: "clicks"}, {Name: "completes"},
	lineItemColumn: {Name: "line_item_id", Required: true}, dateColumn: {Name: "date"},
}

const (
	maxCount    = 1e15 // a hundred times which still fits in 64 bits
	maxProblems = 20
)

type countKey struct {
	lineItem int64
	measure  int
}

const countsSQL = `SELECT line_item_id, sum(impressions)::BIGINT, sum(clicks)::BIGINT, sum(completes)::BIGINT FROM delivery_hourly
WHERE date BETWEEN $1::DATE AND $2::DATE AND network_id = seller_id AND $3 IN (0, network_id) GROUP BY ALL`

// Compare reads an advertiser's counts and returns, for each line item and measure
// in the file, how they differ from the warehouse's for a month on the seller's
// clock. The line items must be one network's, unless that is [All].
func (b *Books) Compare(ctx context.Context, network int64, month Month, file io.Reader, name string) ([]Gap, error) {
	bookings, err := b.catalog.Bookings(ctx, network)
	if err != nil {
		return nil, err
	}
	theirs, err := readCounts(file, name, month, bookings)
	if err != nil {
		return nil, err
	}
	session, err := query.OpenWith(ctx, node.New(b.config, b.files), query.Options{
		Views: []string{"delivery_hourly"}, Network: network, From: month.First(), To: month.Last(),
	})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if err := session.Kept.Lacks(table.DeliveryHourly, month.First()); err != nil {
		return nil, refusef("%s cannot be compared: %v", month, err)
	}
	var (
		ours     = map[int64][measures]int64{}
		lineItem int64
		counts   [measures]int64
	)
	err = session.Each(ctx, countsSQL, []any{month.First().String(), month.Last().String(), network},
		[]any{&lineItem, &counts[0], &counts[1], &counts[2]}, func() { ours[lineItem] = counts })
	if err != nil {
		return nil, fmt.Errorf("sum the month's counts: %w", err)
	}

	var gaps []Gap
	for _, k := range slices.SortedFunc(maps.Keys(theirs), func(a, b countKey) int {
		return cmp.Or(cmp.Compare(a.lineItem, b.lineItem), cmp.Compare(a.measure, b.measure))
	}) {
		booking := bookings[k.lineItem]
		gaps = append(gaps, Gap{k.lineItem, booking.Name, booking.Advertiser, countColumns[k.measure].Name, ours[k.lineItem][k.measure], theirs[k]})
	}
	return gaps, nil
}

// counter sums the rows of an advertiser's file.
type counter struct {
	month    Month
	bookings map[int64]catalog.Booking
	dated    bool
	counts   map[countKey]int64
}

func readCounts(file io.Reader, name string, month Month, bookings map[int64]catalog.Booking) (map[countKey]int64, error) {
	reader, err := sheet.NewReader(file, name, countColumns)
	if err != nil {
		return nil, err
	}
	c := counter{month, bookings, reader.Has(dateColumn), map[countKey]int64{}}
	var problems []error
	for row, err := range reader.Rows() {
		if err == nil {
			err = c.add(row)
		}
		if err != nil {
			if problems = append(problems, err); len(problems) == maxProblems {
				break
			}
		}
	}
	if len(problems) == 0 && len(c.counts) == 0 {
		return nil, &sheet.Problem{File: name, Line: 1, Cause: fmt.Errorf("the file has no impressions, clicks or completes for %s", month)}
	}
	return c.counts, errors.Join(problems...)
}

// isTotal finds the row with which most ad servers end a report.
func isTotal(cell sheet.Cell) bool {
	return slices.Contains([]string{"total", "totals", "grandtotal"}, sheet.Fold(cell.Text()))
}

func (c counter) add(row *sheet.Row) error {
	if isTotal(row.Cell(lineItemColumn)) || isTotal(row.Cell(dateColumn)) {
		return nil
	}
	if c.dated {
		day, err := row.Cell(dateColumn).Date()
		if err != nil {
			return row.Problem(dateColumn, err)
		}
		if MonthOf(day) != c.month {
			return nil
		}
	}
	lineItem, err := row.Cell(lineItemColumn).ID()
	if _, known := c.bookings[lineItem]; err == nil && !known { // the same words for another network's
		err = fmt.Errorf("there is no line item %d", lineItem)
	}
	if err != nil {
		return row.Problem(lineItemColumn, err)
	}
	for measure := range measures {
		if row.Cell(measure).Empty() {
			continue
		}
		key := countKey{lineItem, measure}
		count, err := row.Cell(measure).Count()
		if err == nil && count > maxCount-c.counts[key] {
			err = fmt.Errorf("the line item's total is past the limit of %d", int64(maxCount))
		}
		if err != nil {
			return row.Problem(measure, err)
		}
		c.counts[key] += count
	}
	return nil
}
