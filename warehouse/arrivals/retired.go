package arrivals

import (
	"context"
	"database/sql"
	"time"

	"golang.org/x/sync/errgroup"
)

// smallFile is the size below which a file is worth merging with others.
const smallFile = 512 << 10

// Collect deletes the files that were replaced or expired before a time, and returns how many.
// A reader that was told of them before then has had until now to finish.
func (x *Index) Collect(ctx context.Context, before time.Time) (deleted int, _ error) {
	const batch = 2000
	for after := ""; ; {
		keys, err := all(ctx, x, whole[string], `SELECT store_key FROM log_retired WHERE store_key > ? AND retired_at < ? ORDER BY 1 LIMIT ?`,
			after, before.UnixMilli(), batch)
		if err != nil || len(keys) == 0 {
			return deleted, err
		}
		if err := x.Delete(ctx, keys); err != nil {
			return deleted, err
		}
		after, deleted = keys[len(keys)-1], deleted+len(keys)
	}
}

// Delete deletes some retired files at once.
func (x *Index) Delete(ctx context.Context, keys []string) error {
	var deletions errgroup.Group
	deletions.SetLimit(16)
	for _, key := range keys {
		deletions.Go(func() error { return x.files.Delete(ctx, key) })
	}
	if err := deletions.Wait(); err != nil {
		return err
	}
	return x.db.Write(ctx, func(tx *sql.Tx) error {
		for _, key := range keys {
			if _, err := tx.ExecContext(ctx, `DELETE FROM log_retired WHERE store_key = ?`, key); err != nil {
				return err
			}
		}
		return nil
	})
}
