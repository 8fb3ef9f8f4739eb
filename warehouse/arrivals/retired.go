package arrivals

import (
	"context"
	"database/sql"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sprocket/internal/sqldb"
)

// SmallFile is the size below which a file is worth merging with others.
const SmallFile = 512 << 10

// Needed returns the files of all segments that are kept and not withdrawn.
func (x *Index) Needed(ctx context.Context) ([]string, error) {
	return sqldb.Column[string](ctx, x.db, `SELECT DISTINCT `+fileOfRow+` FROM log_segments WHERE standing <> ?`, withdrawn)
}

// Retired returns the files that were replaced or expired before a time, and have yet to be deleted.
func (x *Index) Retired(ctx context.Context, before time.Time) ([]string, error) {
	return sqldb.Column[string](ctx, x.db, `SELECT store_key FROM log_retired WHERE retired_at < ? ORDER BY 1`, before.UnixMilli())
}

// Delete deletes some retired files.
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

// IsRetired reports whether a file is among those of [Index.Retired].
func (x *Index) IsRetired(ctx context.Context, key string) (retired bool, _ error) {
	err := x.db.QueryRowContext(ctx, `SELECT count(*) > 0 FROM log_retired WHERE store_key = ?`, key).Scan(&retired)
	return retired, err
}
