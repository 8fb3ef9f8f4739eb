package ad

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Micros is money in millionths of the installation's currency.
type Micros int64

// MaxPrice is the highest price that a line item or a log record may carry.
const MaxPrice Micros = 1_000_000_000 * 1_000_000

// String returns the amount in whole currency units, without trailing zeros.
func (m Micros) String() string { return formatFixed(int64(m), 6) }

// Fixed returns the amount with all six decimals, as the tables show it.
func (m Micros) Fixed() string {
	whole, fraction, _ := strings.Cut(m.String(), ".")
	return whole + "." + fraction + "000000"[len(fraction):]
}

// Rounded returns the amount for people: rounded half away from zero to two places, with its thousands marked.
func (m Micros) Rounded() string {
	const cent = 10_000
	sign, cents := "", int64(max(m, -m)+cent/2)/cent
	if m < 0 && cents > 0 {
		sign = "-"
	}
	return fmt.Sprintf("%s%s.%02d", sign, humanize.Comma(cents/100), cents%100)
}

// Share is a part of an ad's gross, in millionths: a percentage to four decimals.
type Share uint32

// WholeShare is 100%.
const WholeShare Share = 1_000_000

// String returns the share as a percentage, without trailing zeros.
func (s Share) String() string { return formatFixed(int64(s), 4) }

// Of returns the share of a non-negative amount, rounded down.
func (s Share) Of(amount Micros) Micros {
	hi, lo := bits.Mul64(uint64(amount), uint64(s))
	if hi == 0 {
		return Micros(lo / uint64(WholeShare)) // by a constant: much the faster
	}
	part, _ := bits.Div64(hi, lo, uint64(WholeShare))
	return Micros(part)
}

// PriceModel says what a price buys.
type PriceModel uint8

// The price models.
const (
	CPM  PriceModel = iota // a thousand impressions
	CPC                    // a click
	CPCV                   // a completed view
)

// PriceModelNames holds each model's name at its number.
var PriceModelNames = [...]string{"cpm", "cpc", "cpcv"}

func (m PriceModel) String() string { return PriceModelNames[m] }

// BilledEvent returns the event that the model charges for.
func (m PriceModel) BilledEvent() Event {
	return [...]Event{CPM: Impression, CPC: Click, CPCV: Complete}[m]
}

// Terms is what an ad costs and how its parties divide that. The shares total
// at most [WholeShare].
type Terms struct {
	Price            Micros
	OwnerShare       Share
	DistributorShare Share
	Model            PriceModel
}

// Revenue is an ad's gross and each role's part of it.
type Revenue struct {
	Gross, Owner, Distributor, Seller Micros
}

// Revenue returns what an ad earned, given the events that counted for it.
func (t Terms) Revenue(counted EventSet) Revenue {
	if !counted.Has(t.Model.BilledEvent()) {
		return Revenue{}
	}
	gross := t.Price
	if t.Model == CPM {
		gross = (gross + 500) / 1000
	}
	owner, distributor := t.OwnerShare.Of(gross), t.DistributorShare.Of(gross)
	return Revenue{Gross: gross, Owner: owner, Distributor: distributor, Seller: gross - owner - distributor}
}

func formatFixed(n int64, decimals int) string {
	digits, negative := strings.CutPrefix(strconv.FormatInt(n, 10), "-")
	digits = strings.Repeat("0", max(0, decimals+1-len(digits))) + digits
	point := len(digits) - decimals
	text := strings.TrimSuffix(strings.TrimRight(digits[:point]+"."+digits[point:], "0"), ".")
	if negative {
		return "-" + text
	}
	return text
}
