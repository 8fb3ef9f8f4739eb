package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
)

// Name is what reports show beside an id. What its table lacks is empty.
type Name struct {
	ID                                             int64
	Name, Key, Series, Genre, Advertiser, Campaign string
}

// nameColumns holds, for each table with names, the columns that make a Name.
var nameColumns = map[Table]struct {
	columns []string
	name    func(cells []string) Name
}{
	Networks:  {[]string{"name"}, func(c []string) Name { return Name{Name: c[0]} }},
	Sites:     {[]string{"name", "key"}, func(c []string) Name { return Name{Name: c[0], Key: c[1]} }},
	Creatives: {[]string{"name"}, func(c []string) Name { return Name{Name: c[0]} }},
	Videos: {
		[]string{"title", "key", "series", "genre"},
		func(c []string) Name { return Name{Name: c[0], Key: c[1], Series: c[2], Genre: c[3]} },
	},
	LineItems: {
		[]string{"name", "advertiser", "campaign"},
		func(c []string) Name { return Name{Name: c[0], Advertiser: c[1], Campaign: c[2]} },
	},
}

var errStopped = errors.New("the caller wants no more rows")

// Names streams the names of a table's rows in order of id, archived ones too,
// from one consistent view. Agreements, renditions and trackers have none.
func (c *Catalog) Names(ctx context.Context, table Table) iter.Seq2[Name, error] {
	return c.NamesIn(ctx, table, everyID)
}

// NamesIn is [Catalog.Names] for a range of ids.
func (c *Catalog) NamesIn(ctx context.Context, table Table, ids IDs) iter.Seq2[Name, error] {
	return func(yield func(Name, error) bool) {
		source, ok := nameColumns[table]
		if !ok {
			yield(Name{}, fmt.Errorf("%s have no names", table))
			return
		}
		err := c.db.Read(ctx, func(tx *sql.Tx) error {
			return c.scanRange(ctx, tx, table, ids, source.columns, func(id int64, cells []string) error {
				name := source.name(cells)
				name.ID = id
				if !yield(name, nil) {
					return errStopped
				}
				return nil
			})
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(Name{}, fmt.Errorf("read the names of %s: %w", table, err))
		}
	}
}

// Shelves tells the series and genre of those of some videos that there are.
func (c *Catalog) Shelves(ctx context.Context, videos []int64, tell func(video int64, series, genre string)) error {
	err := c.db.Read(ctx, func(tx *sql.Tx) error {
		return scanAmong(ctx, tx, Videos, []string{"series", "genre"}, videos, func(id int64, cells []string) error {
			tell(id, cells[0], cells[1])
			return nil
		})
	})
	if err != nil {
		return fmt.Errorf("read the series and genres of videos: %w", err)
	}
	return nil
}

// FillKeys gives the ids in a map the keys of their sites or videos.
func (c *Catalog) FillKeys(ctx context.Context, of Table, keys map[int64]string) error {
	ids := slices.Collect(maps.Keys(keys))
	err := c.db.Read(ctx, func(tx *sql.Tx) error {
		return scanAmong(ctx, tx, of, []string{"key"}, ids, func(id int64, cells []string) error {
			keys[id] = cells[0]
			return nil
		})
	})
	if err != nil {
		return fmt.Errorf("read the keys of %s: %w", of, err)
	}
	return nil
}
