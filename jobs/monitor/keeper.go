package monitor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/sqldb"
)

const (
	version = 1
	// These keep a database that hangs from holding up the news of it. A write may have to wait its turn.
	readTimeout, writeTimeout = 5 * time.Second, 20 * time.Second
	// restFor spares the rest of a round, and its deliveries, from waiting as long again.
	restFor = watchEvery / 2
)

var schema = sqldb.Schema{Name: "alerts", Migrations: []string{`
CREATE TABLE IF NOT EXISTS alert_book (id {id}, revision BIGINT NOT NULL, book {blob}) {table};
REPLACE INTO alert_book VALUES (1, 0, NULL);
`}}

// keeper keeps the book in a row that all processes replace by compare-and-swap.
// While that cannot be done, as on a full disk, it goes on with a copy in memory.
type keeper struct {
	source   sqldb.Source
	now      func() time.Time
	patience time.Duration // with a write

	mu   sync.Mutex
	db   *sqldb.DB // nil until it can be opened
	book Book
	// stored is the row that book comes from. If it is ahead, book has changes which that lacks.
	stored row
	ahead  bool
	// fault is why the database last could not be used, and faulted when.
	fault   error
	faulted time.Time
}

type row struct {
	revision, numbered int64
	text               []byte
}

// use calls a function with the database open, unless that has only just failed.
func (k *keeper) use(ctx context.Context, timeout time.Duration, do func(context.Context) error) (err error) {
	if k.fault != nil && k.now().Sub(k.faulted).Abs() < restFor {
		return k.fault
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if k.db == nil {
		k.db, err = sqldb.Open(ctx, k.source, schema)
	}
	if err == nil {
		err = do(ctx)
	}
	if !errors.Is(err, errOvertaken) {
		k.fault, k.faulted = err, k.now()
	}
	return err
}

func (k *keeper) close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.db == nil {
		return nil
	}
	return k.db.Close()
}

// refresh brings the book in memory up to date with the stored one.
func (k *keeper) refresh(ctx context.Context) error {
	var latest row
	err := k.db.QueryRowContext(ctx, `SELECT revision, book FROM alert_book`).Scan(&latest.revision, &latest.text)
	if err != nil || latest.revision == k.stored.revision && bytes.Equal(latest.text, k.stored.text) {
		return err
	}
	book := newBook()
	if len(latest.text) > 0 {
		if err := frame.DecodeJSON(latest.text, version, &book); err != nil {
			return err
		}
	}
	if latest.numbered = book.Numbered; k.ahead {
		book.adopt(k.book, k.stored.numbered)
	}
	k.book, k.stored = book, latest
	return nil
}

// read returns the book: with an error, as this process last knew it.
func (k *keeper) read(ctx context.Context) (Book, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.use(ctx, readTimeout, k.refresh); err != nil {
		return k.book.clone(), fmt.Errorf("read the alerts: %w", err)
	}
	return k.book.clone(), nil
}

// update edits the book, again if another process comes between, and returns the
// outcome. With an error, the edit holds for this process, and is stored with a later one.
func (k *keeper) update(ctx context.Context, edit func(*Book)) (Book, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for {
		err := k.use(ctx, readTimeout, k.refresh)
		next := k.book.clone()
		if edit(&next); err == nil {
			err = k.use(ctx, k.patience, func(ctx context.Context) error { return k.swap(ctx, next) })
		}
		if errors.Is(err, errOvertaken) {
			continue
		}
		if k.book, k.ahead = next, err != nil; err != nil {
			err = fmt.Errorf("store the alerts: %w", err)
		}
		return next.clone(), err
	}
}

var errOvertaken = errors.New("another process has stored the alerts")

func (k *keeper) swap(ctx context.Context, next Book) error {
	text, err := json.Marshal(next)
	if err != nil || bytes.Equal(text, k.stored.text) {
		return err
	}
	conn, err := k.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if !k.db.MySQL() { // SQLite heeds no context while it waits for a lock, which a frozen scheduler may hold
		if _, err := conn.ExecContext(ctx, fmt.Sprint("PRAGMA busy_timeout = ", k.patience.Milliseconds())); err != nil {
			return err
		}
	}
	result, err := conn.ExecContext(ctx, `UPDATE alert_book SET revision = revision + 1, book = ? WHERE revision = ?`, text, k.stored.revision)
	if err != nil {
		return err
	}
	if swapped, err := result.RowsAffected(); err != nil || swapped == 0 {
		return cmp.Or(err, errOvertaken)
	}
	k.stored = row{k.stored.revision + 1, next.Numbered, text}
	return nil
}
