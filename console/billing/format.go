package billing

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/warehouse/statement"
)

// amount is money that the API spells as a decimal, with every digit.
type amount ad.Micros

func (a amount) MarshalJSON() ([]byte, error) { return json.Marshal(json.Number(ad.Micros(a).Fixed())) }

// String shows every digit too, so that a column adds up.
func (a amount) String() string {
	const unit = 1_000_000
	size := int64(max(a, -a))
	text := fmt.Sprintf("%s.%06d", ui.Count(size/unit), size%unit)
	if a < 0 {
		return "-" + text
	}
	return text
}

func cents(a amount) string { return ui.Money(ad.Micros(a)) }

// dates shows two dates, given as YYYY-MM-DD, with what they share said once.
func dates(from, to string) string {
	first, _ := time.Parse(time.DateOnly, from) // both were written by the program
	last, _ := time.Parse(time.DateOnly, to)
	const whole = "2 Jan 2006"
	layout := whole
	switch {
	case first.Equal(last):
		return last.Format(whole)
	case statement.MonthOf(first) == statement.MonthOf(last):
		layout = "2"
	case first.Year() == last.Year():
		layout = "2 Jan"
	}
	return first.Format(layout) + " – " + last.Format(whole)
}

func zoneName(zone string) string { return strings.ReplaceAll(zone, "_", " ") }

const pageRows = 200

// paged cuts a table to the page that a parameter names.
func paged(r *web.Request, parameter string, table ui.Table) ui.Table {
	all := len(table.Rows)
	if all <= pageRows {
		return table
	}
	page, _ := strconv.Atoi(r.Value(parameter))
	page = min(max(page, 1), (all-1)/pageRows+1)
	start, end := (page-1)*pageRows, min(page*pageRows, all)
	table.Rows = table.Rows[start:end]
	table.Note = fmt.Sprintf("Lines %s to %s of %s", ui.Count(int64(start+1)), ui.Count(int64(end)), ui.Count(int64(all)))
	if start > 0 {
		table.Pages = append(table.Pages, ui.Link{Text: "Previous", URL: r.URL("", parameter, strconv.Itoa(page-1))})
	}
	if end < all {
		table.Pages = append(table.Pages, ui.Link{Text: "Next", URL: r.URL("", parameter, strconv.Itoa(page+1))})
	}
	return table
}
