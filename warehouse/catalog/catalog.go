// Package catalog keeps what people book: networks, their sites and videos,
// the agreements between them, and line items with their creatives.
//
// Writes take turns and are all or nothing. One that changes anything advances
// the catalog's revision and marks the rows that it changed with it. Rows are
// archived, never deleted, so that old logs keep their meaning. Every change
// leaves an entry in the audit trail, under the name of its [Actor].
package catalog

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"

	"example.com/sprocket/internal/sqldb"
)

// Table is the name of one of the catalog's tables, and of its file.
type Table string

// The tables.
const (
	Networks   Table = "networks"
	Sites      Table = "sites"
	Videos     Table = "videos"
	Agreements Table = "agreements"
	LineItems  Table = "line_items"
	Creatives  Table = "creatives"
	Renditions Table = "renditions"
	Trackers   Table = "trackers"
)

// Catalog is an open catalog. It is safe for concurrent use.
type Catalog struct {
	db    *sqldb.DB
	actor Actor

	rangeRows int // [RangeRows], or fewer in tests
}

// Open opens a catalog, making an empty one if there is none.
func Open(ctx context.Context, source sqldb.Source) (*Catalog, error) {
	db, err := sqldb.Open(ctx, source, schema())
	if err != nil {
		return nil, err
	}
	c := &Catalog{db: db, actor: commandLine(), rangeRows: RangeRows}
	if err := c.ensureIdentity(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open catalog database: %w", err), db.Close())
	}
	return c, nil
}

// Close closes the database.
func (c *Catalog) Close() error { return c.db.Close() }

// ensureIdentity gives a new catalog its random parts. It reads first so that
// opening never waits for a writer.
func (c *Catalog) ensureIdentity(ctx context.Context) error {
	var made bool
	err := c.db.QueryRowContext(ctx, `SELECT identity IS NOT NULL FROM catalog_state`).Scan(&made)
	if err != nil || made {
		return err
	}
	var key [32]byte
	_, _ = rand.Read(key[:]) // never fails
	_, err = c.db.ExecContext(ctx, `UPDATE catalog_state SET viewer_key = ?, identity = ? WHERE identity IS NULL`, key[:], rand.Text())
	return err
}

// ViewerKey returns the secret under which viewer ids are hashed. It is made
// with the catalog and never changes.
func (c *Catalog) ViewerKey(ctx context.Context) ([32]byte, error) { return readViewerKey(ctx, c.db) }

func readViewerKey(ctx context.Context, q sqldb.Querier) ([32]byte, error) {
	var key []byte
	if err := q.QueryRowContext(ctx, `SELECT viewer_key FROM catalog_state`).Scan(&key); err != nil {
		return [32]byte{}, err
	}
	if len(key) != 32 {
		return [32]byte{}, errors.New("the catalog's viewer key is damaged")
	}
	return [32]byte(key), nil
}

// Revision returns the catalog's revision, which is 0 until its first write.
func (c *Catalog) Revision(ctx context.Context) (uint32, error) {
	return readRevision(ctx, c.db)
}

// Version returns a token that changes whenever a row of the table does. It is
// random, so two catalogs, or a restored backup and its original, never reach
// one version with different rows.
func (c *Catalog) Version(ctx context.Context, table Table) (version string, err error) {
	err = c.db.QueryRowContext(ctx,
		`SELECT coalesce((SELECT version FROM catalog_versions WHERE name = ?), identity) FROM catalog_state`,
		string(table)).Scan(&version)
	return version, err
}

// maxAdvance leaves half of all revisions for writes, whatever a log claims.
const maxAdvance = 1 << 31

// AdvancePast raises the catalog's revision above one that an imported log
// carries, so that whatever is stamped from now on counts as newer.
func (c *Catalog) AdvancePast(ctx context.Context, revision uint32) error {
	current, err := c.Revision(ctx)
	if err != nil || current > revision {
		return err
	}
	if revision > max(current, maxAdvance) {
		return fmt.Errorf("catalog revision %d is past the limit of %d", revision, maxAdvance)
	}
	return c.exclusively(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE catalog_state SET revision = ? WHERE revision <= ?`, int64(revision)+1, revision)
		return err
	})
}

// exclusively runs fn in a transaction, after any other writer has finished.
func (c *Catalog) exclusively(ctx context.Context, fn func(*sql.Tx) error) error {
	return c.db.Write(ctx, func(tx *sql.Tx) error {
		if !c.db.MySQL() {
			return fn(tx) // SQLite has one writer at a time
		}
		// As long as SQLite waits: the default of 50 seconds is less than a large import.
		if _, err := tx.ExecContext(ctx, `SET innodb_lock_wait_timeout = 600`); err != nil {
			return err
		}
		// Before any plain read, which would fix the transaction's view too early.
		if err := tx.QueryRowContext(ctx, `SELECT id FROM catalog_state WHERE id = 1 FOR UPDATE`).Scan(new(int)); err != nil {
			return err
		}
		return fn(tx)
	})
}

func readRevision(ctx context.Context, q sqldb.Querier) (revision uint32, err error) {
	err = q.QueryRowContext(ctx, `SELECT revision FROM catalog_state`).Scan(&revision)
	return revision, err
}
