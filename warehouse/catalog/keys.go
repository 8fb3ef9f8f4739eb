package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"

	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/internal/sqldb"
)

// givenIDsAfter is where the [schema] starts the ids of rows that come without one.
const givenIDsAfter = 9_000_000_000

func (t *table) keyTable() string { return t.name.stem() + "_keys" }

// matchByKey gives each row the id of the live row with its key, or else a new
// one, and returns the stored rows that they would replace.
func (b *batch) matchByKey(ctx context.Context, rows []*row) (map[int64]*row, error) {
	stored, err := b.readHolders(ctx, rows)
	if err != nil {
		return nil, err
	}
	ids := make(map[string]int64, len(stored))
	for id, old := range stored {
		ids[old.liveKey()] = id
	}
	var fresh []*row
	for _, r := range rows {
		if id, ok := ids[r.liveKey()]; ok {
			r.values[0] = id
		} else {
			fresh = append(fresh, r)
		}
	}
	given, err := b.w.giveIDs(ctx, b.table, len(fresh))
	for i, id := range given {
		fresh[i].values[0] = id
	}
	return stored, err
}

// readHolders returns the live rows that have the keys of some rows, which are
// in order. It looks up none of the batches that lie between two stored keys.
func (b *batch) readHolders(ctx context.Context, rows []*row) (map[int64]*row, error) {
	if first := rows[0].liveKey(); b.nextKey <= first {
		var next sql.NullString
		if err := b.w.QueryRowContext(ctx, fmt.Sprintf("SELECT min(`key`) FROM %s WHERE `key` >= ?", b.table.keyTable()), first).Scan(&next); err != nil {
			return nil, err
		}
		b.nextKey = cmp.Or(next.String, afterAllKeys)
	}
	if rows[len(rows)-1].liveKey() < b.nextKey {
		return nil, nil
	}
	keys := make([]any, len(rows))
	for i, r := range rows {
		keys[i] = r.liveKey()
	}
	stored := map[int64]*row{}
	holders := fmt.Sprintf("id IN (SELECT id FROM %s WHERE `key` IN (%s))", b.table.keyTable(), repeated("?", len(keys)))
	return stored, b.table.eachStored(ctx, b.w, holders, keys, func(old *row) error {
		stored[old.id()] = old
		return nil
	})
}

// afterAllKeys is a byte that UTF-8 never has.
const afterAllKeys = "\xff"

// giveIDs returns n ids that the table has never held.
func (w *writer) giveIDs(ctx context.Context, t *table, n int) (ids []int64, _ error) {
	last := w.lastGiven
	for len(ids) < n {
		var id int64
		taken := map[int64]bool{}
		query := fmt.Sprintf("SELECT id FROM %s WHERE id > ? AND id <= ?", t.name)
		if err := sqldb.Each(ctx, w, query, []any{last, last + batchRows}, []any{&id}, func() error {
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
	w.lastGiven = last
	return ids, nil
}

// freeKeys lets other rows take keys.
func (w *writer) freeKeys(ctx context.Context, t *table, keys []any) error {
	for some := range slices.Chunk(keys, batchRows) {
		if _, err := w.exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE `key` IN (%s)", t.keyTable(), repeated("?", len(some))), some...); err != nil {
			return err
		}
	}
	return nil
}

// enterKeys gives each key that is free to the row that now has it, or to the
// first by id if several do.
func (im *tableImport) enterKeys(ctx context.Context) error {
	return im.enterKeysOf(ctx, "revision = ? ORDER BY `key`, id")
}

// enterGivenKeys is [tableImport.enterKeys] for the rows that were given ids after
// some id. They got those in order of key, so they need no sorting.
func (im *tableImport) enterGivenKeys(ctx context.Context, after int64) error {
	// The + 0 keeps MariaDB off the index of revisions, through which it takes longer.
	return im.enterKeysOf(ctx, fmt.Sprintf("revision + 0 = ? AND id > %d AND id <= %d ORDER BY id", after, im.w.lastGiven))
}

func (im *tableImport) enterKeysOf(ctx context.Context, where string) error {
	if im.newKeys == 0 {
		return nil
	}
	entered, err := im.w.exec(ctx, fmt.Sprintf("%s INTO %s (`key`, id) SELECT `key`, id FROM %s WHERE %s",
		im.w.db.InsertIfNew(), im.table.keyTable(), im.table.name, where), im.w.revision)
	im.keysClash = im.keysClash || entered < im.newKeys
	im.newKeys = 0
	return err
}

// reportKeyClashes reports the imported rows whose keys are entered as another's.
func (im *tableImport) reportKeyClashes(ctx context.Context) error {
	var (
		id, holder int64
		key        string
		visible    bool
	)
	query := fmt.Sprintf("SELECT r.id, k.id, k.`key`, (SELECT %s FROM %s WHERE id = k.id) FROM %[2]s r JOIN %s k ON k.`key` = r.`key` WHERE r.revision = ? AND k.id <> r.id",
		im.table.visibleTo(im.w.actor.Network), im.table.name, im.table.keyTable())
	return sqldb.Each(ctx, im.w, query, []any{im.w.revision}, []any{&id, &holder, &key, &visible}, func() error {
		at, _ := im.places.find(id)
		if first, imported := im.places.find(holder); imported {
			im.problems.report(at, "key", errRepeated(sheet.Quote(key), first, at))
		} else if !visible {
			im.problems.report(at, "key", errKeyTaken(key))
		} else {
			cause := fmt.Errorf("%s is also the key of %s %d in the catalog", sheet.Quote(key), im.table.name.Noun(), holder)
			if givenIDsAfter < holder && holder <= im.w.lastGiven {
				cause = fmt.Errorf("%w, which came without an id: to replace it, leave this row's id empty", cause)
			}
			im.problems.report(at, "key", cause)
		}
		return nil
	})
}
