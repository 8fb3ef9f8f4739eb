package catalog

import (
	"context"
	"database/sql"
	"time"

	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
)

// Position returns how far the catalog's history has come. It is cheap enough to poll.
func (c *Catalog) Position(ctx context.Context) (snapshot.Position, error) {
	return readPosition(ctx, c.db)
}

func readPosition(ctx context.Context, q sqldb.Querier) (p snapshot.Position, err error) {
	err = q.QueryRowContext(ctx,
		`SELECT revision, coalesce((SELECT mark FROM catalog_history ORDER BY revision DESC LIMIT 1), '') FROM catalog_state`).Scan(&p.Revision, &p.Mark)
	return p, err
}

// Includes reports whether the catalog is at a position or has come through
// it. It has not if it is another catalog, or an older copy.
func (c *Catalog) Includes(ctx context.Context, p snapshot.Position) (included bool, err error) {
	err = c.db.QueryRowContext(ctx, `SELECT revision >= ? AND
		coalesce((SELECT mark FROM catalog_history WHERE revision <= ? ORDER BY revision DESC LIMIT 1) = ?, 0) FROM catalog_state`,
		p.Revision, p.Revision, p.Mark).Scan(&included)
	return included, err
}

// ChangedAfter returns when the catalog first went past a revision, or zero if it has not.
func (c *Catalog) ChangedAfter(ctx context.Context, revision uint32) (time.Time, error) {
	var written sql.NullInt64
	err := c.db.QueryRowContext(ctx, `SELECT (SELECT written FROM catalog_history WHERE revision > ? ORDER BY revision LIMIT 1)`, revision).Scan(&written)
	if !written.Valid {
		return time.Time{}, err
	}
	return time.Unix(written.Int64, 0), err
}

// RevisionOf returns the revision of a catalog that is not open, such as a replica.
func RevisionOf(ctx context.Context, db *sqldb.Reader) (uint32, error) {
	at, err := readPosition(ctx, db)
	return at.Revision, err
}

// ChangedRows counts the rows that have changed since a revision, but stops at a limit.
func (c *Catalog) ChangedRows(ctx context.Context, since uint32, limit int64) (total int64, err error) {
	for _, t := range tables {
		var count int64
		query := "SELECT count(*) FROM (SELECT 1 FROM " + string(t.name) + " WHERE revision > ? LIMIT ?) changed"
		if err := c.db.QueryRowContext(ctx, query, since, limit-total).Scan(&count); err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

// Pushed reports whether a snapshot of the catalog has ever been published.
func (c *Catalog) Pushed(ctx context.Context) (pushed bool, err error) {
	err = c.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM catalog_pushed)`).Scan(&pushed)
	return pushed, err
}

// MarkPushed records that one has. It is no change of the catalog's content.
func (c *Catalog) MarkPushed(ctx context.Context) error {
	_, err := c.db.ExecContext(ctx, `REPLACE INTO catalog_pushed VALUES (1)`)
	return err
}
