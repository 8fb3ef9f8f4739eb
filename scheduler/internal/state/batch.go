package state

import (
	"context"
	"database/sql"
	"fmt"
	"sync"

	"example.com/sprocket/internal/sqldb"
)

// batcher puts the writes that arrive during one transaction into the next, so
// that they share its sync to disk.
type batcher struct {
	db      *sqldb.DB
	writing sync.Mutex

	mu   sync.Mutex
	next *batch
}

type write func(context.Context, *sql.Tx) error

type batch struct {
	writes []write
	once   sync.Once
	err    error
}

// do returns when w is durable. It cannot be cancelled, as the caller must learn
// whether it holds a lease. An error from any write fails its whole batch.
func (b *batcher) do(ctx context.Context, w write) error {
	b.mu.Lock()
	if b.next == nil {
		b.next = new(batch)
	}
	mine := b.next
	mine.writes = append(mine.writes, w)
	b.mu.Unlock()

	mine.once.Do(func() {
		b.writing.Lock()
		defer b.writing.Unlock()
		b.mu.Lock()
		b.next = nil
		b.mu.Unlock()
		mine.err = b.transact(context.WithoutCancel(ctx), mine.writes)
	})
	if mine.err != nil {
		return fmt.Errorf("write run state: %w", mine.err)
	}
	return nil
}

func (b *batcher) transact(ctx context.Context, writes []write) error {
	return b.db.Write(ctx, func(tx *sql.Tx) error {
		// This row's lock gives MySQL one writer at a time, as SQLite has: no
		// deadlocks, and each transaction reads all that came before it.
		if _, err := tx.ExecContext(ctx, `UPDATE step_writer SET id = 1 WHERE id = 1`); err != nil {
			return err
		}
		for _, w := range writes {
			if err := w(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
}
