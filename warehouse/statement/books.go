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

// List returns the closed statements of a network or of [All], and of a month unless that is 0. The latest month comes first.
func (b *Books) List(ctx context.Context, network int64, month Month) ([]Summary, error) {
	closings, err := b.closingsOf(ctx, month)
	if err != nil {
		return nil, err
	}
	return b.summarize(ctx, closings, network)
}

// Latest is [Books.List] for each network's last statement. It also counts their earlier ones.
func (b *Books) Latest(ctx context.Context) (latest []Summary, earlier int, _ error) {
	closings, err := b.closingsOf(ctx, 0)
	if err != nil {
		return nil, 0, err
	}
	var standing []closing
	var reached Month // by every network of the closings that are yet to be looked at
	for _, c := range slices.Backward(closings) {
		if earlier += c.count(); c.Month >= reached {
			standing = append(standing, c)
		}
		if c.All {
			reached = max(reached, c.Month)
		}
	}
	list, err := b.summarize(ctx, standing, All)
	listed := map[int64]bool{}
	for _, s := range list {
		if !listed[s.Network] {
			listed[s.Network], latest = true, append(latest, s)
		}
	}
	return latest, earlier - len(latest), err
}

func (b *Books) summarize(ctx context.Context, closings []closing, network int64) (list []Summary, _ error) {
	for _, c := range closings {
		sections, err := c.sections(ctx, b.files, network)
		if err != nil {
			return nil, err
		}
		for _, s := range sections {
			list = append(list, Summary{s.Network, c.Month, c.Closed, c.By, s.Totals})
		}
	}
	slices.SortFunc(list, func(a, b Summary) int {
		return cmp.Or(cmp.Compare(b.Month, a.Month), cmp.Compare(a.Network, b.Network))
	})
	return list, nil
}

// closingsOf returns those of a month, or all for 0, oldest first.
func (b *Books) closingsOf(ctx context.Context, month Month) ([]closing, error) {
	closings, err := b.closings.Read(ctx)
	return slices.DeleteFunc(slices.Clone(closings), func(c closing) bool { return month != 0 && c.Month != month }), err
}

// Show returns a month's closed statements, of a network or of [All]. There may be none.
func (b *Books) Show(ctx context.Context, network int64, month Month) (statements []Statement, _ error) {
	closings, err := b.closingsOf(ctx, month)
	if err != nil {
		return nil, err
	}
	for _, c := range closings {
		sections, err := c.sections(ctx, b.files, network)
		if err == nil {
			err = c.read(ctx, b.files, sections, func(s Statement) { statements = append(statements, s) })
		}
		if err != nil {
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
