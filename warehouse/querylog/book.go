package querylog

import (
	"context"
	"database/sql"
	"encoding/json"
	"math/rand/v2"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
)

// The log holds the latest entries, and the slowest of the others, so that a busy
// console does not push out the queries that matter.
const (
	KeptFor     = 30 * 24 * time.Hour
	keptLatest  = 10_000
	keptSlowest = 1_000
)

// An entry's fingerprint is that of its text. The indexes cover all that choosing entries reads.
var schema = sqldb.Schema{Name: "queries", Migrations: []string{`
CREATE TABLE IF NOT EXISTS query_log (
	id          {id},
	at_us       BIGINT NOT NULL,
	took_us     BIGINT NOT NULL,
	fingerprint BIGINT NOT NULL,
	entry       {text} NOT NULL,
	UNIQUE (at_us, took_us, id),
	UNIQUE (took_us, at_us, fingerprint, id)
) {table};
CREATE TABLE IF NOT EXISTS query_benchmark (
	id     {id},
	result {text} NOT NULL
) {table};
`}}

// Book is the stored log. It is for the operator alone, as it has every network's queries.
type Book struct{ db *sqldb.DB }

// Open connects to a home's log.
func Open(ctx context.Context, settings config.Config) (*Book, error) {
	db, err := sqldb.Open(ctx, sqldb.StateOf(settings), schema)
	if err != nil {
		return nil, err
	}
	return &Book{db}, nil
}

// Close disconnects.
func (b *Book) Close() error { return b.db.Close() }

// Add stores some entries as they are.
func (b *Book) Add(ctx context.Context, entries ...Entry) error {
	return b.db.Write(ctx, func(tx *sql.Tx) error {
		for _, e := range entries {
			text, err := json.Marshal(e)
			if err != nil {
				return err
			}
			_, err = tx.ExecContext(ctx, `INSERT INTO query_log VALUES (?, ?, ?, ?, ?)`,
				rand.Int64(), e.At.UnixMicro(), e.Took.Microseconds(), int64(xxh3.HashString(string(e.Kind)+e.Text)), string(text))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Trim deletes the entries that are not to be kept.
func (b *Book) Trim(ctx context.Context, now time.Time) error {
	// A log that is shorter than either limit gives NULL, and so loses nothing by number.
	var latest, slowest sql.NullInt64
	err := b.db.QueryRowContext(ctx, `SELECT
		(SELECT at_us FROM query_log ORDER BY at_us DESC LIMIT 1 OFFSET ?),
		(SELECT took_us FROM query_log ORDER BY took_us DESC LIMIT 1 OFFSET ?)`, keptLatest, keptSlowest).Scan(&latest, &slowest)
	if err == nil {
		oldest := now.Add(-KeptFor).UnixMicro()
		_, err = b.db.ExecContext(ctx, `DELETE FROM query_log WHERE at_us <= ? AND (at_us < ? OR took_us <= ?)`, max(oldest, latest.Int64), oldest, slowest)
	}
	return err
}

// Latest returns the last entries, newest first.
func (b *Book) Latest(ctx context.Context, limit int) ([]Entry, error) {
	return documents[Entry](ctx, b.db, `SELECT entry FROM query_log WHERE at_us >= ? ORDER BY at_us DESC LIMIT ?`, time.Now().Add(-KeptFor).UnixMicro(), limit)
}

// Slowest returns the slowest runs between two times, slowest first, and of each text only one.
func (b *Book) Slowest(ctx context.Context, from, to time.Time, limit int) (entries []Entry, _ error) {
	ids, err := b.slowestIDs(ctx, max(from.UnixMicro(), time.Now().Add(-KeptFor).UnixMicro()), to.UnixMicro(), limit)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		found, err := documents[Entry](ctx, b.db, `SELECT entry FROM query_log WHERE id = ?`, id)
		if err != nil {
			return nil, err
		}
		entries = append(entries, found...)
	}
	return entries, nil
}

func (b *Book) slowestIDs(ctx context.Context, from, to int64, limit int) (ids []int64, _ error) {
	// Adding 0 keeps the database to the index of times taken, which is in the order wanted.
	rows, err := b.db.QueryContext(ctx, `SELECT id, fingerprint FROM query_log WHERE at_us + 0 BETWEEN ? AND ? ORDER BY took_us DESC`, from, to)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	seen := map[int64]bool{}
	for len(ids) < limit && rows.Next() {
		var id, fingerprint int64
		if err := rows.Scan(&id, &fingerprint); err != nil {
			return nil, err
		}
		if !seen[fingerprint] {
			ids, seen[fingerprint] = append(ids, id), true
		}
	}
	return ids, rows.Err()
}

// documents returns the rows of a query of one column of JSON.
func documents[T any](ctx context.Context, db *sqldb.DB, query string, args ...any) (all []T, _ error) {
	var text []byte
	err := sqldb.Each(ctx, db, query, args, []any{&text}, func() error {
		var document T
		if err := json.Unmarshal(text, &document); err != nil {
			return err
		}
		all = append(all, document)
		return nil
	})
	return all, err
}
