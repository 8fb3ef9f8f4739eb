package catalog

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sort"
	"time"

	"example.com/sprocket/formats/ad"
)

// Parties are the networks that share an ad's revenue.
type Parties struct {
	Owner, Distributor, Seller int64
}

// Shares are the owner's and the distributor's parts. The seller has the rest.
type Shares struct {
	Owner, Distributor ad.Share
}

type agreement struct {
	id          int64
	first, last day
	shares      Shares
}

// day is a date, in days since 1970.
type day int64

// dayOf returns the date that t's own clock shows.
func dayOf(t time.Time) day {
	_, offset := t.Zone()
	return day(math.Floor(float64(t.Unix()+int64(offset)) / (24 * 60 * 60)))
}

// storedDay reads a date column, whose empty value stands for unbounded.
func storedDay(text string, unbounded day) (day, error) {
	if text == "" {
		return unbounded, nil
	}
	t, err := time.Parse(time.DateOnly, text)
	return dayOf(t), err
}

// readAgreements returns the live agreements, each triple's by first day.
func readAgreements(ctx context.Context, q querier) (map[Parties][]agreement, error) {
	var (
		all        = map[Parties][]agreement{}
		p          Parties
		a          agreement
		start, end string
	)
	columns := quoted("id", "owner_id", "distributor_id", "seller_id", "owner_share", "distributor_share", "start", "end")
	err := eachRow(ctx, q, "SELECT "+columns+" FROM agreements WHERE archived = 0", nil,
		[]any{&a.id, &p.Owner, &p.Distributor, &p.Seller, &a.shares.Owner, &a.shares.Distributor, &start, &end}, func() error {
			var startErr, endErr error
			a.first, startErr = storedDay(start, math.MinInt64)
			a.last, endErr = storedDay(end, math.MaxInt64)
			all[p] = append(all[p], a)
			return errors.Join(startErr, endErr)
		})
	for _, agreements := range all {
		slices.SortFunc(agreements, func(a, b agreement) int {
			return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.id, b.id))
		})
	}
	return all, err
}

// inForce returns the shares on a day, from agreements in order that do not overlap.
func inForce(agreements []agreement, on day) (Shares, bool) {
	i := sort.Search(len(agreements), func(i int) bool { return agreements[i].last >= on })
	if i == len(agreements) || agreements[i].first > on {
		return Shares{}, false
	}
	return agreements[i].shares, true
}
