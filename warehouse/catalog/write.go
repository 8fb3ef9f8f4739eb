package catalog

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Summary is what a write did.
type Summary struct {
	// Revision is the catalog's afterwards.
	Revision uint32
	Tables   []Tally
	// Skipped lists the files in imported folders that hold no table.
	Skipped []string
}

// Changed reports whether the write changed any row.
func (s Summary) Changed() bool { return slices.ContainsFunc(s.Tables, Tally.changed) }

// Tally counts a write's rows in one table. An archived row that is imported
// again counts as added.
type Tally struct {
	Table                               Table
	Added, Changed, Archived, Unchanged int64
}

func (t Tally) changed() bool { return t.Added+t.Changed+t.Archived > 0 }

// writer is the one transaction that may change the catalog.
type writer struct {
	*sql.Tx
	mysql    bool
	revision int64 // marks the rows that change
	prepared map[string]*sql.Stmt
}

// write runs change and, if it tallies any, advances the revision.
func (c *Catalog) write(ctx context.Context, change func(*writer) ([]Tally, error)) (summary Summary, err error) {
	err = c.exclusively(ctx, func(tx *sql.Tx) error {
		current, err := readRevision(ctx, tx)
		if err != nil {
			return err
		}
		if current == math.MaxUint32 {
			return errors.New("the catalog has run out of revisions")
		}
		w := &writer{Tx: tx, mysql: c.db.MySQL(), revision: int64(current) + 1, prepared: map[string]*sql.Stmt{}}
		summary.Revision = current
		if summary.Tables, err = change(w); err != nil {
			return err
		}
		for _, tally := range summary.Tables {
			if tally.changed() {
				summary.Revision = current + 1
				if err := w.advance(ctx, tally.Table); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return Summary{}, err
	}
	return summary, nil
}

// advance records that a table has changed.
func (w *writer) advance(ctx context.Context, table Table) error {
	if _, err := w.ExecContext(ctx, `REPLACE INTO catalog_versions (name, version) VALUES (?, ?)`, string(table), rand.Text()); err != nil {
		return err
	}
	_, err := w.ExecContext(ctx, `UPDATE catalog_state SET revision = ?`, w.revision)
	return err
}

// exec runs a statement and returns how many rows it matched.
func (w *writer) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	return rowsAffected(w.ExecContext(ctx, statement, args...))
}

func rowsAffected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// delete deletes rows, on the way to inserting what replaces them.
func (w *writer) delete(ctx context.Context, t *table, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := w.exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s", t.name, among("id", ids)))
	return err
}

// insert inserts rows whose ids are free, and returns how many it did. It leaves
// out any whose key is taken, unless it is told to park them all.
//
// A parked row has minus its id for "archived", which sets its key apart from
// every other until the import knows whether the holder gives it up.
func (w *writer) insert(ctx context.Context, t *table, rows []*row, park bool) (int64, error) {
	args := make([]any, 0, len(rows)*(len(t.columns)+1))
	for _, r := range rows {
		var archived int64
		if park {
			archived = -r.id()
		}
		args = append(append(args, archived), r.values...)
	}
	verb := "INSERT"
	switch {
	case park || t.key == 0:
	case w.mysql:
		verb = "INSERT IGNORE"
	default:
		verb = "INSERT OR IGNORE"
	}
	tuple := fmt.Sprintf("(%d, %s)", w.revision, repeated("?", len(t.columns)+1))
	statement := fmt.Sprintf("%s INTO %s (revision, archived, %s) VALUES %s", verb, t.name, quoted(t.columnNames()...), repeated(tuple, len(rows)))
	if len(rows) < batchRows {
		return w.exec(ctx, statement, args...)
	}
	// Parsing a full batch's statement costs more than running it. The
	// transaction closes what it has prepared.
	if w.prepared[statement] == nil {
		prepared, err := w.PrepareContext(ctx, statement)
		if err != nil {
			return 0, err
		}
		w.prepared[statement] = prepared
	}
	return rowsAffected(w.prepared[statement].ExecContext(ctx, args...))
}

func repeated(item string, n int) string { return strings.Repeat(item+", ", n-1) + item }

// growCache lets SQLite keep 256 MB of pages, if it comes to need them. With
// its usual 2 MB, keys in no order cost a write and a read each.
func (w *writer) growCache(ctx context.Context) (err error) {
	if !w.mysql {
		_, err = w.ExecContext(ctx, `PRAGMA cache_size = -256000`)
	}
	return err
}
