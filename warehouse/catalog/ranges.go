package catalog

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"math"
	"slices"

	"example.com/sprocket/internal/sqldb"
)

const rangesMigration = `
CREATE TABLE IF NOT EXISTS catalog_ranges (
	name {key} NOT NULL, first_id BIGINT NOT NULL, version {key} NOT NULL, PRIMARY KEY (name, first_id)) {clustered};
`

// RangeRows is how many rows a range has when it is cut. It is cut again once it has more than twice as many.
const RangeRows = 1 << 16

// IDs are those from First to Last, inclusive.
type IDs struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// everyID is the one range of a small table.
var everyID = IDs{1, math.MaxInt64}

func (ids IDs) condition() string { return fmt.Sprintf("id BETWEEN %d AND %d", ids.First, ids.Last) }

// Range is a piece of a table, so that a copy of its names can be kept up a piece at a time.
type Range struct {
	IDs
	// Version is as [Catalog.Version], for the names of the rows with those ids.
	Version string
}

// Ranges returns in order those of a table that has [Catalog.Names]. Every id is in exactly one.
func (c *Catalog) Ranges(ctx context.Context, table Table) ([]Range, error) {
	return readRanges(ctx, c.db, table)
}

func readRanges(ctx context.Context, q sqldb.Querier, table Table) (ranges []Range, _ error) {
	// Until it is first written, a table has one range with the catalog's own version.
	const query = `SELECT coalesce(first_id, 1), coalesce(version, identity) FROM catalog_state LEFT JOIN catalog_ranges ON name = ? ORDER BY 1`
	next := Range{IDs: everyID}
	err := sqldb.Each(ctx, q, query, []any{string(table)}, []any{&next.First, &next.Version}, func() error {
		if len(ranges) > 0 {
			ranges[len(ranges)-1].Last = next.First - 1
		}
		ranges = append(ranges, next)
		return nil
	})
	return ranges, err
}

// noteName notes whether a row that is being stored brings a new [Name].
func (w *writer) noteName(c change) {
	t := c.to.table
	differs := func(column string) bool {
		return c.from == nil || c.from.values[t.index(column)] != c.to.values[t.index(column)]
	}
	if !w.renamed[t.name] && slices.ContainsFunc(nameColumns[t.name].columns, differs) {
		w.renamed[t.name] = true
	}
}

// advanceRanges gives a new version to each range in which the write has changed a row.
func (w *writer) advanceRanges(ctx context.Context, tally Tally) error {
	ranges, err := readRanges(ctx, w, tally.Table)
	if err != nil {
		return err
	}
	version := rand.Text()
	for len(ranges) > 0 {
		var changed sql.NullInt64
		query := fmt.Sprintf("SELECT min(id) FROM %s WHERE revision = ? AND id >= ?", tally.Table)
		if err := w.QueryRowContext(ctx, query, w.revision, ranges[0].First).Scan(&changed); err != nil || !changed.Valid {
			return err
		}
		ranges = ranges[slices.IndexFunc(ranges, func(r Range) bool { return changed.Int64 <= r.Last }):]
		firsts := []int64{ranges[0].First}
		if tally.Added+tally.Archived > 0 { // which may have been added as archived
			if firsts, err = w.cut(ctx, tally.Table, ranges[0].IDs); err != nil {
				return err
			}
		}
		for _, first := range firsts {
			if _, err := w.exec(ctx, `REPLACE INTO catalog_ranges VALUES (?, ?, ?)`, string(tally.Table), first, version); err != nil {
				return err
			}
		}
		ranges = ranges[1:]
	}
	return nil
}

// cut returns the first ids of the ranges that one should become.
func (w *writer) cut(ctx context.Context, table Table, rest IDs) (firsts []int64, _ error) {
	for {
		var next sql.NullInt64
		query := fmt.Sprintf("SELECT (SELECT id FROM %s WHERE %s ORDER BY id LIMIT 1 OFFSET %d)", table, rest.condition(), w.rangeRows)
		if err := w.QueryRowContext(ctx, query).Scan(&next); err != nil {
			return nil, err
		}
		if !next.Valid && len(firsts) > 0 { // the rest is too few for a range, and stays with the last
			return firsts, nil
		}
		if firsts = append(firsts, rest.First); !next.Valid {
			return firsts, nil
		}
		rest.First = next.Int64
	}
}
