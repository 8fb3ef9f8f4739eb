package catalog

import (
	"context"
	"fmt"

	"example.com/sprocket/formats/sheet"
)

// matchByKey gives each row the id of the live row with its key, or else a new
// one, and returns the stored rows that they would replace.
func (b *batch) matchByKey(ctx context.Context, rows []*row) (map[int64]*row, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	keys := make([]any, len(rows))
	for i, r := range rows {
		keys[i] = r.values[b.table.key]
	}
	stored, ids := map[int64]*row{}, make(map[string]int64, len(rows))
	err := b.table.eachStored(ctx, b.w, "`key` IN ("+repeated("?", len(keys))+") AND archived <= 0", keys, func(old *row) error {
		stored[old.id()], ids[old.key()] = old, old.id()
		return nil
	})
	if err != nil {
		return nil, err
	}
	var fresh []string
	for _, r := range rows {
		if _, known := ids[r.key()]; !known {
			ids[r.key()], fresh = 0, append(fresh, r.key())
		}
	}
	given, err := b.w.giveIDs(ctx, b.table, len(fresh))
	for i, id := range given {
		ids[fresh[i]] = id
	}
	for _, r := range rows {
		r.values[0] = ids[r.key()]
		if r.isFaulty(b.table.key) {
			r.faulty |= 1
		}
	}
	return stored, err
}

// giveIDs returns n ids that the table has never held.
func (w *writer) giveIDs(ctx context.Context, t *table, n int) (ids []int64, err error) {
	if n == 0 {
		return nil, nil
	}
	var last int64
	if err := w.QueryRowContext(ctx, `SELECT last_given_id FROM catalog_state`).Scan(&last); err != nil {
		return nil, err
	}
	for len(ids) < n {
		var id int64
		taken := map[int64]bool{}
		query := fmt.Sprintf("SELECT id FROM %s WHERE id > ? AND id <= ?", t.name)
		if err := eachRow(ctx, w, query, []any{last, last + batchRows}, []any{&id}, func() error {
			taken[id] = true
			return nil
		}); err != nil {
			return nil, err
		}
		for end := last + batchRows; last < end && len(ids) < n; {
			if last++; !taken[last] {
				ids = append(ids, last)
			}
		}
	}
	_, err = w.exec(ctx, `UPDATE catalog_state SET last_given_id = ?`, last)
	return ids, err
}

// settleKeys makes parked rows live, or reports those whose keys are still taken.
func (im *tableImport) settleKeys(ctx context.Context) error {
	if !im.parked {
		return nil
	}
	var (
		id       int64
		key      string
		holder   int64
		clashing bool
	)
	// A key's holder is the live row with it, or else the parked one with the lowest id.
	query := fmt.Sprintf("SELECT id, `key`, (SELECT b.id FROM %[1]s b WHERE b.`key` = a.`key` AND b.archived <= 0"+
		" ORDER BY b.archived DESC LIMIT 1) FROM %[1]s a WHERE revision = ? AND archived < 0", im.table.name)
	err := eachRow(ctx, im.w, query, []any{im.w.revision}, []any{&id, &key, &holder}, func() error {
		if holder != id {
			clashing = true
			at, _ := im.places.find(id)
			im.problems.report(at, "key", fmt.Errorf("%s is also the key of %s", sheet.Quote(key), im.describe(holder, at)))
		}
		return nil
	})
	if err != nil || clashing {
		return err
	}
	_, err = im.w.exec(ctx, fmt.Sprintf("UPDATE %s SET archived = 0 WHERE revision = ? AND archived < 0", im.table.name), im.w.revision)
	return err
}

// describe names a row, with its place if it is part of the import.
func (im *tableImport) describe(id int64, from place) string {
	if at, ok := im.places.find(id); ok {
		return fmt.Sprintf("%s %d, on %s", im.table.name.noun(), id, at.seenFrom(from))
	}
	return fmt.Sprintf("%s %d in the catalog", im.table.name.noun(), id)
}
