package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"example.com/sprocket/internal/sqldb"
)

// Remove archives rows, with their parts: a line item's creatives, and a
// creative's renditions and trackers. It changes nothing if an id is unknown,
// or if a network still has live rows. An id that is archived already stays so.
func (c *Catalog) Remove(ctx context.Context, name Table, ids ...int64) (Summary, error) {
	at := slices.IndexFunc(tables, func(t *table) bool { return t.name == name })
	if at < 0 || len(ids) == 0 {
		return Summary{}, fmt.Errorf("nothing to remove from %q", name)
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	return c.write(ctx, func(w *writer) ([]Tally, error) {
		if err := w.checkRemoval(ctx, tables[at], ids); err != nil {
			return nil, fmt.Errorf("nothing was removed: %w", err)
		}
		if err := w.release(ctx, tables[at], ids); err != nil {
			return nil, err
		}
		tallies, err := w.archive(ctx, name, among("id", ids))
		if err != nil {
			return nil, err
		}
		tallies[0].Unchanged = int64(len(ids)) - tallies[0].Archived
		return tallies, nil
	})
}

func (w *writer) checkRemoval(ctx context.Context, t *table, ids []int64) error {
	records, err := w.actor.records(ctx, w, t, among("id", ids)+" ORDER BY id")
	if err != nil {
		return err
	}
	var faults []error
	for _, id := range ids {
		if at, exists := slices.BinarySearchFunc(records, id, func(r Record, id int64) int { return cmp.Compare(r.ID, id) }); !exists {
			faults = append(faults, fmt.Errorf("there is no %s %d", t.name.Noun(), id))
		} else if !records[at].Writable {
			return ErrForbidden
		}
	}
	if len(faults) > 0 && w.actor.Network != 0 { // what names a row that they cannot see is not for them to know
		return RefusedError{errors.Join(faults...)}
	}
	for dependent, c := range referencesTo(t.name) {
		if c.partOf {
			continue
		}
		var id, count, example int64
		query := fmt.Sprintf("SELECT %[1]s, count(*), min(id) FROM %[2]s WHERE archived = 0 AND %[3]s GROUP BY %[1]s ORDER BY %[1]s",
			c.name, dependent.table().byNetwork(), among(c.name, ids))
		if err := sqldb.Each(ctx, w, query, nil, []any{&id, &count, &example}, func() error {
			faults = append(faults, fmt.Errorf("%s %d is the %s of %s of the %s, such as %d: remove or move them first",
				t.name.Noun(), id, c.name, humanize.Comma(count), dependent, example))
			return nil
		}); err != nil {
			return err
		}
	}
	if len(faults) > 0 {
		return RefusedError{errors.Join(faults...)}
	}
	return nil
}

// release frees the keys of rows that are about to be archived, and unlists them.
func (w *writer) release(ctx context.Context, t *table, ids []int64) error {
	var keys []any
	var live []*row
	err := t.eachStored(ctx, w, among("id", ids), nil, func(r *row) error {
		if key := r.liveKey(); key != "" {
			keys, live = append(keys, key), append(live, r)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(w.freeKeys(ctx, t, keys), w.unlist(ctx, t, live))
}

// archive archives the live rows that meet a condition, and then their parts.
func (w *writer) archive(ctx context.Context, name Table, condition string) ([]Tally, error) {
	archived, err := w.exec(ctx, fmt.Sprintf("UPDATE %s SET revision = ?, archived = ? WHERE archived = 0 AND %s", name, condition), w.revision, w.revision)
	if err != nil {
		return nil, err
	}
	if err := w.auditArchived(ctx, name.table()); err != nil {
		return nil, err
	}
	tallies := []Tally{{Table: name, Archived: archived}}
	for dependent, c := range referencesTo(name) {
		if c.partOf {
			parts, err := w.archive(ctx, dependent, fmt.Sprintf("%s IN (SELECT id FROM %s WHERE revision = %d)", c.name, name, w.revision))
			if err != nil {
				return nil, err
			}
			if parts[0].Archived > 0 {
				tallies = append(tallies, parts...)
			}
		}
	}
	return tallies, nil
}
