package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"
	"time"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/internal/sqldb"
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
	id int64
	daypart.Dates
	shares Shares
}

// storedDates reads two date columns, of which an empty one is left open.
func storedDates(start, end string) (daypart.Dates, error) {
	first, startErr := storedDay(start, daypart.Always)
	last, endErr := storedDay(end, daypart.Forever)
	return daypart.Dates{First: first, Last: last}, errors.Join(startErr, endErr)
}

func storedDay(text string, open daypart.Day) (daypart.Day, error) {
	if text == "" {
		return open, nil
	}
	t, err := time.Parse(time.DateOnly, text)
	return daypart.ClockOf(t).Day, err
}

// readAgreements returns the live agreements, each triple's by first day.
func readAgreements(ctx context.Context, q sqldb.Querier) (map[Parties][]agreement, error) {
	var (
		all        = map[Parties][]agreement{}
		p          Parties
		a          agreement
		start, end string
	)
	columns := quoted("id", "owner_id", "distributor_id", "seller_id", "owner_share", "distributor_share", "start", "end")
	err := sqldb.Each(ctx, q, "SELECT "+columns+" FROM agreements WHERE archived = 0", nil,
		[]any{&a.id, &p.Owner, &p.Distributor, &p.Seller, &a.shares.Owner, &a.shares.Distributor, &start, &end}, func() (err error) {
			a.Dates, err = storedDates(start, end)
			all[p] = append(all[p], a)
			return err
		})
	for _, agreements := range all {
		slices.SortFunc(agreements, func(a, b agreement) int {
			return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.id, b.id))
		})
	}
	return all, err
}

// inForce returns the shares on a day, from agreements in order that do not overlap.
func inForce(agreements []agreement, on daypart.Day) (Shares, bool) {
	i := sort.Search(len(agreements), func(i int) bool { return agreements[i].Last >= on })
	if i == len(agreements) || agreements[i].First > on {
		return Shares{}, false
	}
	return agreements[i].shares, true
}
