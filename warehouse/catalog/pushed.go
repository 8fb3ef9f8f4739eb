package catalog

import "context"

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
