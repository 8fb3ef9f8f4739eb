// Package statement says who owes whom, for each network and month.
//
// Advertisers owe the seller the gross, and the seller owes the owner and the
// distributor their parts. Every amount comes from the seller's own rows of the
// sales table, so it is dated on the seller's clock on both sides of the debt.
//
// A statement is the cumulative total up to the end of its month, less all that
// the network has stated before. So whatever changes after a month is closed
// reaches the next statement as an adjustment, and nothing is lost or stated twice.
//
// Between two networks, the first to close a month fixes their cumulative total
// for it, and the second states that same total whatever the warehouse says by
// then. So the two agree however far apart they close.
package statement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/formats/ad"
)

// Kind says who owes whom on a line.
type Kind string

// The kinds of line.
const (
	Sale       Kind = "sale"       // an advertiser owes the network
	PastGoal   Kind = "past_goal"  // the same, for delivery beyond what it bought
	Receivable Kind = "receivable" // another network owes this one
	Payable    Kind = "payable"    // this network owes another
)

// Account is what a line is about. Totals are kept by it from statement to statement.
type Account struct {
	// Month is that of the delivery, on the seller's clock.
	Month Month `json:"month"`
	Kind  Kind  `json:"kind"`
	// Partner is the other network, on a receivable or a payable.
	Partner int64 `json:"partner,omitzero"`
	// LineItem and PriceModel are those of a sale, which only its seller sees.
	LineItem   int64  `json:"line_item,omitzero"`
	PriceModel string `json:"price_model,omitzero"`
}

// Line is one debt. Its names are those of the time when it was stated.
type Line struct {
	Account
	// From and To are the first and last date with delivery, or the ends of the
	// month for an adjustment. Zone is the seller's.
	From string `json:"from"`
	To   string `json:"to"`
	Zone string `json:"zone"`
	// Party names the advertiser or the partner.
	Party        string `json:"party"`
	LineItemName string `json:"line_item_name,omitzero"`
	// Quantity counts a sale's billed events, and the impressions of the rest.
	Quantity int64 `json:"quantity"`
	// Amount is negative only for an adjustment that lessens the debt.
	Amount ad.Micros `json:"amount"`
}

// Unit says what the quantity counts.
func (l Line) Unit() string {
	switch l.PriceModel {
	case ad.CPC.String():
		return "clicks"
	case ad.CPCV.String():
		return "completes"
	}
	return "impressions"
}

// Statement is one network's month.
type Statement struct {
	Network int64  `json:"network"`
	Name    string `json:"name"`
	Month   Month  `json:"month"`
	// Previous is the month of the network's statement before this one, if any.
	Previous Month `json:"previous,omitzero"`
	// Closed and By are zero in a preview.
	Closed time.Time `json:"closed,omitzero"`
	By     string    `json:"by,omitzero"`
	Lines  []Line    `json:"lines"`
}

// Adjusts reports whether a line is an adjustment for an earlier month.
func (s Statement) Adjusts(l Line) bool { return l.Month < s.Month }

// Unstated lists the earlier months that are on the statement in full, as
// adjustments, because the network had closed neither them nor a later one.
func (s Statement) Unstated() string {
	var months []string
	for _, l := range slices.Backward(s.Lines) {
		if s.Adjusts(l) && l.Month > s.Previous {
			months = append(months, l.Month.Name())
		}
	}
	return strings.Join(slices.Compact(months), ", ")
}

// Totals sums a statement's lines, adjustments included.
type Totals struct {
	Sales      ad.Micros `json:"sales"`
	PastGoal   ad.Micros `json:"past_goal"`
	Receivable ad.Micros `json:"receivable"`
	Payable    ad.Micros `json:"payable"`
	// Adjustments is how much of the net is for earlier months.
	Adjustments ad.Micros `json:"adjustments"`
}

// Net is what the network keeps once everyone has paid.
func (t Totals) Net() ad.Micros { return t.Sales + t.PastGoal + t.Receivable - t.Payable }

// Totals sums the lines.
func (s Statement) Totals() (t Totals) {
	for _, l := range s.Lines {
		net := t.Net()
		switch l.Kind {
		case Sale:
			t.Sales += l.Amount
		case PastGoal:
			t.PastGoal += l.Amount
		case Receivable:
			t.Receivable += l.Amount
		case Payable:
			t.Payable += l.Amount
		}
		if s.Adjusts(l) {
			t.Adjustments += t.Net() - net
		}
	}
	return t
}

// mirrored returns a line between networks as the partner sees it.
func (s Statement) mirrored(l Line) Line {
	l.Partner, l.Party = s.Network, s.Name
	if l.Kind == Payable {
		l.Kind = Receivable
	} else {
		l.Kind = Payable
	}
	return l
}

// compareLines puts the statement's own month first, and keeps a line item's lines together.
func compareLines(a, b Line) int {
	section := func(l Line) int {
		switch l.Kind {
		case Receivable:
			return 1
		case Payable:
			return 2
		}
		return 0
	}
	return cmp.Or(cmp.Compare(b.Month, a.Month), cmp.Compare(section(a), section(b)), cmp.Compare(a.Party, b.Party),
		cmp.Compare(a.Partner, b.Partner), cmp.Compare(a.LineItem, b.LineItem), cmp.Compare(a.PriceModel, b.PriceModel),
		cmp.Compare(b.Kind, a.Kind)) // a sale before its delivery past the goal
}

// RefusalError says, in words for the person who asked, why something cannot be done as things stand.
type RefusalError string

func (r RefusalError) Error() string { return string(r) }

func refusef(format string, args ...any) error { return RefusalError(fmt.Sprintf(format, args...)) }
