package statement

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/register"
)

// All stands for every network, in place of one's id.
const All int64 = 0

// Books is an installation's statements. It is safe for concurrent use, by several processes too.
type Books struct {
	config   config.Config
	files    store.Store
	catalog  *catalog.Catalog
	closings *register.Register[closing]
}

// Open returns a home's books.
func Open(settings config.Config, files store.Store, source *catalog.Catalog) *Books {
	return &Books{settings, files, source, register.New[closing](files, "billing/closings")}
}

// Summary is a closed statement without its lines.
type Summary struct {
	Network int64
	Month   Month
	Closed  time.Time
	By      string
	Totals
}

// List returns the closed statements of a network or of [All], the latest month first.
func (b *Books) List(ctx context.Context, network int64) (list []Summary, _ error) {
	closings, err := b.closings.Read(ctx)
	for _, c := range closings {
		for _, s := range c.Sections {
			if network == All || s.Network == network {
				list = append(list, Summary{s.Network, c.Month, c.Closed, c.By, s.Totals})
			}
		}
	}
	slices.SortFunc(list, func(a, b Summary) int {
		return cmp.Or(cmp.Compare(b.Month, a.Month), cmp.Compare(a.Network, b.Network))
	})
	return list, err
}

// Show returns a month's closed statements, of a network or of [All]. There may be none.
func (b *Books) Show(ctx context.Context, network int64, month Month) (statements []Statement, _ error) {
	closings, err := b.closings.Read(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range closings {
		wanted := func(s section) bool { return c.Month == month && (network == All || s.Network == network) }
		if err := c.read(ctx, b.files, wanted, func(s Statement) { statements = append(statements, s) }); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(statements, func(a, b Statement) int { return cmp.Compare(a.Network, b.Network) })
	return statements, nil
}

// Preview returns what closing a month would state now, for a network or for
// [All] that have yet to close it.
func (b *Books) Preview(ctx context.Context, network int64, month Month) ([]Statement, error) {
	d, err := b.begin(ctx, network, month)
	if err != nil {
		return nil, err
	}
	return d.statements(ctx)
}
