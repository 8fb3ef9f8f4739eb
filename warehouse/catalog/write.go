package catalog

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/sprocket/internal/sqldb"
)

// Summary is what a write did.
type Summary struct {
	// Revision is the catalog's afterwards.
	Revision uint32
	Tables   []Tally
	// Skipped lists the files in imported folders, and the sheets in workbooks, that hold no table.
	Skipped []string
	// Reported says that a name or a network has changed, and so what reports should show.
	Reported bool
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
	db       *sqldb.DB
	revision int64 // marks the rows that change
	prepared map[string]*sql.Stmt
	actor    Actor
	began    time.Time
	preview  *Preview // if the write is to be undone
	auditor

	lastGiven   int64 // of the ids given to rows without one
	onlyMissing bool  // replaces no row

	rangeRows int
	renamed   map[Table]bool // those with a new or changed [Name]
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
		w := &writer{Tx: tx, db: c.db, revision: int64(current) + 1, prepared: map[string]*sql.Stmt{}, actor: c.actor, began: time.Now()}
		w.rangeRows, w.renamed = c.rangeRows, map[Table]bool{}
		w.auditor = auditor{listed: map[Table]int{}, unlisted: map[Table]map[int64]int64{}}
		if err := tx.QueryRowContext(ctx, `SELECT last_given_id FROM catalog_state`).Scan(&w.lastGiven); err != nil {
			return err
		}
		summary.Revision = current
		if summary.Tables, err = change(w); err != nil {
			return err
		}
		if !summary.Changed() {
			return nil
		}
		summary.Revision++
		summary.Reported = len(w.renamed) > 0 || slices.ContainsFunc(summary.Tables, func(t Tally) bool { return t.Table == Networks && t.Added+t.Changed > 0 })
		if err := errors.Join(w.listVideos(ctx), w.auditUnlisted(ctx)); err != nil {
			return err
		}
		return w.advance(ctx, summary.Tables)
	})
	if err != nil {
		return Summary{}, err
	}
	return summary, nil
}

// advance records that tables have changed.
func (w *writer) advance(ctx context.Context, tallies []Tally) error {
	for _, tally := range tallies {
		if !tally.changed() {
			continue
		}
		if _, err := w.ExecContext(ctx, `REPLACE INTO catalog_versions (name, version) VALUES (?, ?)`, string(tally.Table), rand.Text()); err != nil {
			return err
		}
		if w.renamed[tally.Table] {
			if err := w.advanceRanges(ctx, tally); err != nil {
				return err
			}
		}
	}
	if _, err := w.ExecContext(ctx, `INSERT INTO catalog_history VALUES (?, ?, ?)`, w.revision, rand.Text(), time.Now().Unix()); err != nil {
		return err
	}
	_, err := w.ExecContext(ctx, `UPDATE catalog_state SET revision = ?, last_given_id = ?`, w.revision, w.lastGiven)
	return err
}

// exec runs a statement and returns how many rows it matched.
func (w *writer) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := w.ExecContext(ctx, statement, args...)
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

// insert inserts live rows whose ids are free.
func (w *writer) insert(ctx context.Context, rows []*row) error {
	if len(rows) == 0 {
		return nil
	}
	t := rows[0].table
	args := make([]any, 0, len(rows)*len(t.columns))
	size := 0
	for i, r := range rows {
		if size > batchBytes { // with the columns that their file left alone
			if err := w.insert(ctx, rows[:i]); err != nil {
				return err
			}
			return w.insert(ctx, rows[i:])
		}
		args, size = append(args, r.values...), size+r.textSize()
	}
	tuple := fmt.Sprintf("(%d, 0, %s)", w.revision, repeated("?", len(t.columns)))
	statement := fmt.Sprintf("INSERT INTO %s (revision, archived, %s) VALUES %s", t.name, quoted(t.columnNames()...), repeated(tuple, len(rows)))
	return w.execBatch(ctx, statement, len(rows), args)
}

// execBatch runs a statement that inserts so many rows.
func (w *writer) execBatch(ctx context.Context, statement string, rows int, args []any) error {
	if rows < batchRows {
		_, err := w.exec(ctx, statement, args...)
		return err
	}
	// Parsing a full batch's statement costs more than running it. The
	// transaction closes what it has prepared.
	if w.prepared[statement] == nil {
		prepared, err := w.PrepareContext(ctx, statement)
		if err != nil {
			return err
		}
		w.prepared[statement] = prepared
	}
	_, err := w.prepared[statement].ExecContext(ctx, args...)
	return err
}
