package catalog

import (
	"context"
	"errors"
	"slices"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
)

// Rebookings says of which line items an earlier account no longer holds.
type Rebookings struct {
	all bool
	ids []int64
}

// Has reports whether a line item is among them.
func (r Rebookings) Has(id int64) bool {
	_, found := slices.BinarySearch(r.ids, id)
	return found || r.all
}

// Account is what a caller has worked out from the catalog before.
type Account interface {
	// Covers reports whether it holds for the seller's lines under an agreement as it is now.
	Covers(snapshot.Agreement) bool
	// Keeps reports whether it holds for a network's lines in a time zone.
	Keeps(network int64, zone string) bool
}

// CompileRebookings gives a builder a base with every site and agreement, no video, and the
// line items of which an account from some position no longer holds: those that have changed,
// and the sponsorships and guaranteed lines of sellers whose rights or clocks it lacks.
// If the position is another catalog's, that is all of them.
func (c *Catalog) CompileRebookings(ctx context.Context, to *snapshot.Builder, since snapshot.Position, account Account) (r Rebookings, err error) {
	ours, err := c.Includes(ctx, since)
	if err != nil {
		return r, err
	}
	err = c.compile(ctx, compiler{to: to}, func(job compiler) error {
		if err := inTurn(ctx, job.zones, job.sites, job.agreements); err != nil {
			return err
		}
		if r.all = !ours; r.all {
			return job.ads(ctx)
		}
		job.base = since
		changed, changedErr := job.changedLines(ctx)
		uncovered, uncoveredErr := job.uncoveredLines(ctx, account)
		if err := errors.Join(changedErr, uncoveredErr); err != nil {
			return err
		}
		r.ids = slices.Compact(slices.Sorted(slices.Values(append(changed, uncovered...))))
		return job.adsOf(ctx, r.ids)
	})
	return r, err
}

// uncoveredLines returns the ids of the promised lines of sellers whose rights or clocks an account lacks.
func (c compiler) uncoveredLines(ctx context.Context, account Account) ([]int64, error) {
	var sellers []int64
	for network, zone := range c.to.Header.Zones {
		if !account.Keeps(network, zone) {
			sellers = append(sellers, network)
		}
	}
	var a snapshot.Agreement
	err := sqldb.Each(ctx, c.tx, "SELECT owner_id, distributor_id, seller_id, inventory_share FROM agreements WHERE archived = 0 AND revision > ?",
		[]any{c.base.Revision}, []any{&a.Owner, &a.Distributor, &a.Seller, &a.InventoryShare}, func() error {
			if !account.Covers(a) {
				sellers = append(sellers, a.Seller)
			}
			return nil
		})
	if err != nil || len(sellers) == 0 {
		return nil, err
	}
	return sqldb.Column[int64](ctx, c.tx, "SELECT id FROM line_items WHERE priority IN (?, ?) AND "+among("network_id", sellers),
		ad.Sponsorship.String(), ad.Guaranteed.String())
}
