// Package arrivals indexes the journal of logs by request hour, so that
// planning an hour costs that hour and not all history. The index is kept with
// the run state, and is rebuilt from the journal if that is lost.
package arrivals

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"

	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
)

var schema = sqldb.Schema{Name: "arrivals", Migrations: []string{`
CREATE TABLE IF NOT EXISTS log_segments (
	request_hour BIGINT NOT NULL,
	arrival      BIGINT NOT NULL,
	ordinal      INTEGER NOT NULL,
	standing     INTEGER NOT NULL,
	store_key    {text} NOT NULL,
	size         BIGINT NOT NULL,
	records      BIGINT NOT NULL,
	placements   BIGINT NOT NULL,
	id_bytes     BIGINT NOT NULL,
	moved_file   {text} NOT NULL,
	moved_offset BIGINT NOT NULL,
	moved_length BIGINT NOT NULL,
	PRIMARY KEY (request_hour, arrival, ordinal)
) {clustered};
CREATE TABLE IF NOT EXISTS log_hours (
	request_hour BIGINT NOT NULL PRIMARY KEY,
	records      BIGINT NOT NULL,
	last_arrival BIGINT NOT NULL,
	last_change  BIGINT NOT NULL,
	loose_files  BIGINT NOT NULL,
	bytes        BIGINT NOT NULL
) {table};
CREATE TABLE IF NOT EXISTS log_imports (
	arrival      BIGINT NOT NULL PRIMARY KEY,
	imported_at  BIGINT NOT NULL,
	name         {text} NOT NULL,
	records      BIGINT NOT NULL,
	first_hour   BIGINT NOT NULL,
	last_hour    BIGINT NOT NULL,
	withdrawn_at BIGINT NOT NULL,
	reason       {text} NOT NULL
) {table};
CREATE TABLE IF NOT EXISTS log_retired (
	store_key    {key} NOT NULL PRIMARY KEY,
	retired_at   BIGINT NOT NULL
) {clustered};
CREATE TABLE IF NOT EXISTS log_cursor (
	id         {id},
	arrival    BIGINT NOT NULL,
	arrival_id {key} NOT NULL,
	frozen     BIGINT NOT NULL
) {table};
REPLACE INTO log_cursor VALUES (1, 0, '', 0);
` + serversSchema}}

// Index is safe for concurrent use, by several processes too.
type Index struct {
	db    *sqldb.DB
	files store.Store
}

// OpenHome opens a home's index.
func OpenHome(ctx context.Context, settings config.Config, files store.Store) (*Index, error) {
	return Open(ctx, sqldb.StateOf(settings), files)
}

// Open opens the index, in a database, of the journal in a store.
func Open(ctx context.Context, source sqldb.Source, files store.Store) (*Index, error) {
	db, err := sqldb.Open(ctx, source, schema)
	if err != nil {
		return nil, err
	}
	return &Index{db: db, files: files}, nil
}

// Close closes the database.
func (x *Index) Close() error { return x.db.Close() }

// cursor is the last arrival that the index holds.
type cursor struct {
	number int64
	id     string
}

// Sync takes in every arrival that the journal has now.
func (x *Index) Sync(ctx context.Context) error {
	for {
		done, err := x.advance(ctx)
		if err != nil {
			return fmt.Errorf("index the journal of logs: %w", err)
		}
		if done {
			return nil
		}
	}
}

// CatchUp is Sync for readers. If nothing has arrived it reads no file, and so
// does not check that the journal is the one that was indexed.
func (x *Index) CatchUp(ctx context.Context) error {
	last, err := x.Position(ctx)
	if err != nil {
		return err
	}
	if current, err := journal.IsLast(ctx, x.files, last); err != nil || current {
		return err
	}
	return x.Sync(ctx)
}

// Position returns the number of the last entry that the index holds.
func (x *Index) Position(ctx context.Context) (last int64, _ error) {
	err := x.db.QueryRowContext(ctx, `SELECT arrival FROM log_cursor`).Scan(&last)
	return last, err
}

// advance takes in one transaction's worth of arrivals, unless another process does so first.
func (x *Index) advance(ctx context.Context) (done bool, err error) {
	var from cursor
	if err := x.db.QueryRowContext(ctx, `SELECT arrival, arrival_id FROM log_cursor`).Scan(&from.number, &from.id); err != nil {
		return false, err
	}
	if from.number > 0 {
		last, err := journal.Entry(ctx, x.files, from.number)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		if last.ID != from.id { // going on would take billed records out of the tables
			return false, fmt.Errorf("entry %d has been counted, but is now missing or another: "+
				"restore the store's logs folder or, to go on without what is lost, delete the run state", from.number)
		}
	}

	const rowsPerTransaction = 20_000
	var arrivals []journal.Arrival
	var rows int
	for arrival, err := range journal.Entries(ctx, x.files, from.number) {
		if err != nil {
			return false, err
		}
		rows += 1 + len(arrival.Segments) + len(arrival.Moves)
		if arrivals = append(arrivals, arrival); rows >= rowsPerTransaction {
			break
		}
	}
	if len(arrivals) == 0 {
		return true, nil
	}
	return false, x.add(ctx, from, arrivals)
}

// add indexes arrivals and moves the cursor past them, if it is still at from.
func (x *Index) add(ctx context.Context, from cursor, arrivals []journal.Arrival) error {
	last := arrivals[len(arrivals)-1]
	return x.db.Write(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, `UPDATE log_cursor SET arrival = ?, arrival_id = ? WHERE arrival = ? AND arrival_id = ?`,
			last.Number, last.ID, from.number, from.id)
		if err != nil {
			return err
		}
		if moved, err := result.RowsAffected(); err != nil || moved == 0 {
			return err
		}
		if err := insertServers(ctx, tx, arrivals); err != nil {
			return err
		}
		return apply(ctx, tx, arrivals)
	})
}
