package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"example.com/sprocket/internal/sqldb"
)

// batcher puts the writes that arrive during one transaction into the next, so
// that they share its sync to disk.
type batcher struct {
	db *sqldb.DB

	writing sync.Mutex
	// With SQLite all writes use one connection, whose cache they leave warm.
	conn    *sql.Conn
	session *session
	syncing bool
	flusher flusher
	closed  bool

	mu   sync.Mutex
	next *batch
}

type write func(context.Context, *session) error

// durability is when a write to SQLite is synced to disk. MySQL syncs them all.
type durability int

const (
	// eventually is for what a power cut would make void anyway, such as a lease,
	// whose holders all share the file's machine.
	eventually durability = iota
	// atOnce begins the sync as promptly as beforeReturn does, but does not wait.
	atOnce
	beforeReturn
)

type batch struct {
	writes []write
	sync   durability // the strictest of its writes
	once   sync.Once
	err    error
}

// do returns when w is durable. It cannot be cancelled, as the caller must learn
// whether it holds a lease. An error from any write fails its whole batch.
func (b *batcher) do(ctx context.Context, w write) error { return b.add(ctx, w, beforeReturn) }

// doUnsynced is [batcher.do] for a write that may be synced [eventually].
func (b *batcher) doUnsynced(ctx context.Context, w write) error { return b.add(ctx, w, eventually) }

func (b *batcher) add(ctx context.Context, w write, sync durability) error {
	b.mu.Lock()
	if b.next == nil {
		b.next = new(batch)
	}
	mine := b.next
	mine.writes, mine.sync = append(mine.writes, w), max(mine.sync, sync)
	b.mu.Unlock()

	mine.once.Do(func() {
		b.writing.Lock()
		defer b.writing.Unlock()
		b.mu.Lock()
		b.next = nil
		b.mu.Unlock()
		mine.err = b.transact(context.WithoutCancel(ctx), mine)
	})
	if mine.err != nil {
		return fmt.Errorf("write run state: %w", mine.err)
	}
	return nil
}

func (b *batcher) transact(ctx context.Context, batch *batch) error {
	if b.db.MySQL() {
		return b.db.Write(ctx, func(tx *sql.Tx) error { return batch.apply(ctx, newSession(tx, false)) })
	}
	if err := errors.Join(b.connect(ctx, batch.sync == beforeReturn), b.flusher.fault()); err != nil {
		return err
	}
	if err := b.session.exec(ctx, `BEGIN IMMEDIATE`); err != nil {
		return err
	}
	err := batch.apply(ctx, b.session)
	if err == nil {
		err = b.session.exec(ctx, `COMMIT`)
	}
	if err != nil {
		_ = b.session.exec(ctx, `ROLLBACK`) // fails if SQLite has done so itself
	} else if batch.sync == atOnce {
		b.flusher.start()
	}
	return err
}

// connect readies the SQLite connection for a transaction.
func (b *batcher) connect(ctx context.Context, durable bool) (err error) {
	if b.closed {
		return sql.ErrConnDone
	}
	if b.conn == nil {
		if b.conn, err = b.db.Conn(ctx); err != nil {
			return err
		}
		b.session, b.syncing = newSession(b.conn, true), true
	}
	if b.flusher.path == "" {
		if err := b.flusher.locate(ctx, b.session); err != nil {
			return err
		}
	}
	if durable == b.syncing {
		return nil
	}
	// Not kept prepared: a pragma takes effect when it is parsed.
	pragma := `PRAGMA synchronous = NORMAL`
	if durable {
		pragma = `PRAGMA synchronous = FULL`
	}
	if _, err = b.conn.ExecContext(ctx, pragma); err == nil {
		b.syncing = durable
	}
	return err
}

// thisRevision is SQL for the number of the transaction in hand.
const thisRevision = `(SELECT revision FROM state_writer)`

func (b *batch) apply(ctx context.Context, tx *session) error {
	// This row's lock gives MySQL one writer at a time, as SQLite has: no
	// deadlocks, and each transaction reads all that came before it.
	if err := tx.exec(ctx, `UPDATE state_writer SET revision = revision + 1 WHERE id = 1`); err != nil {
		return err
	}
	for _, w := range b.writes {
		if err := w(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

func (b *batcher) close() error {
	b.writing.Lock()
	defer b.writing.Unlock()
	b.flusher.done.Wait()
	if b.closed = true; b.conn == nil {
		return nil
	}
	err := errors.Join(b.flusher.fault(), b.session.close(), b.conn.Close())
	b.conn = nil
	return err
}
