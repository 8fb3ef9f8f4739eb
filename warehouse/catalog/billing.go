package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/internal/sqldb"
)

// NetworkOf returns the network that a site, video or line item belongs to, archived or not.
func (c *Catalog) NetworkOf(ctx context.Context, table Table, id int64) (network int64, found bool, err error) {
	err = c.db.QueryRowContext(ctx, "SELECT network_id FROM "+string(table)+" WHERE id = ?", id).Scan(&network)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, false, nil
	}
	return network, err == nil, err
}

// Agreement is how some parties divide their ads on some dates of the owner's.
type Agreement struct {
	ID int64
	Parties
	daypart.Dates
	Shares Shares
}

// AgreementsOf returns the live agreements over an owner's videos, in order of id.
func (c *Catalog) AgreementsOf(ctx context.Context, owner int64) (found []Agreement, _ error) {
	all, err := readAgreements(ctx, c.db)
	for parties, agreements := range all {
		for _, a := range agreements {
			if parties.Owner == owner {
				found = append(found, Agreement{a.id, parties, a.Dates, a.shares})
			}
		}
	}
	slices.SortFunc(found, func(a, b Agreement) int { return cmp.Compare(a.ID, b.ID) })
	return found, err
}

// Booking is what a statement says of a line item.
type Booking struct {
	Seller           int64
	Name, Advertiser string
	// Goal is how many billable events were bought, or 0 if that has no limit.
	Goal int64
}

// Bookings returns a seller's line items by id, archived ones too. Seller 0 is every network.
func (c *Catalog) Bookings(ctx context.Context, seller int64) (map[int64]Booking, error) {
	var (
		all = map[int64]Booking{}
		id  int64
		b   Booking
	)
	err := sqldb.Each(ctx, c.db, `SELECT id, network_id, name, advertiser, CASE WHEN priority <> ? THEN coalesce(goal, 0) ELSE 0 END
		FROM line_items WHERE ? IN (0, network_id)`, []any{sponsorship, seller}, []any{&id, &b.Seller, &b.Name, &b.Advertiser, &b.Goal},
		func() error {
			b.Goal /= goalUnit
			all[id] = b
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("read the line items: %w", err)
	}
	return all, nil
}
