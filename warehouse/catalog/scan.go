package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"example.com/sprocket/internal/sqldb"
)

// visitor is given a row's id and some of its columns as text. The slice is
// reused; its strings may be kept.
type visitor func(id int64, cells []string) error

// scan visits every row of a table in order of id, archived ones too. None of
// the columns may be NULL.
func (c *Catalog) scan(ctx context.Context, tx *sql.Tx, table Table, columns []string, visit visitor) error {
	return c.scanRange(ctx, tx, table, everyID, columns, visit)
}

// scanRange is scan for the rows with a range of ids.
func (c *Catalog) scanRange(ctx context.Context, tx *sql.Tx, table Table, ids IDs, columns []string, visit visitor) error {
	if c.db.MySQL() {
		return scanWhere(ctx, tx, table, columns, visit, ids.condition())
	}
	return scanPacked(ctx, tx, table, ids, append([]string{"id"}, columns...), visit)
}

// scanWhere is scan for the rows that meet a condition.
func scanWhere(ctx context.Context, tx *sql.Tx, table Table, columns []string, visit visitor, where string, args ...any) error {
	var id int64
	cells := make([]string, len(columns))
	query := fmt.Sprintf("SELECT id, %s FROM %s WHERE %s ORDER BY id", quoted(columns...), table, where)
	return sqldb.Each(ctx, tx, query, args, append([]any{&id}, pointers(cells)...), func() error { return visit(id, cells) })
}

// scanAmong is scan for the rows with some ids, which may repeat.
func scanAmong(ctx context.Context, tx *sql.Tx, table Table, columns []string, ids []int64, visit visitor) error {
	for some := range inBatches(ids) {
		if err := scanWhere(ctx, tx, table, columns, visit, among("id", some)); err != nil {
			return err
		}
	}
	return nil
}

// inBatches yields each id once, in order.
func inBatches(ids []int64) iter.Seq[[]int64] {
	return slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), batchRows)
}

const (
	packRows  = 4096
	separator = "\xff" // in no UTF-8 text
)

// scanPacked is scanRange for SQLite, whose driver spends more on handing over a
// value than on finding it. So it has each column of many rows joined into one.
func scanPacked(ctx context.Context, tx *sql.Tx, table Table, ids IDs, columns []string, visit visitor) error {
	lists := make([]string, len(columns))
	for i, column := range columns {
		lists[i] = fmt.Sprintf("coalesce(group_concat(%s, x'%x'), '')", quoted(column), separator)
	}
	// A LIMIT on the rows themselves would take a subquery, which copies each.
	// The OFFSET has no upper bound, as it would then read each row that it skips.
	query := fmt.Sprintf("SELECT %s FROM %s WHERE id > ?1 AND id <= min(?2, coalesce((SELECT id FROM %[2]s WHERE id > ?1 ORDER BY id LIMIT 1 OFFSET %d), ?2))",
		strings.Join(lists, ", "), table, packRows-1)
	cells := make([]string, len(columns))
	for last := ids.First - 1; ; {
		if err := tx.QueryRowContext(ctx, query, last, ids.Last).Scan(pointers(lists)...); err != nil || lists[0] == "" {
			return err
		}
		for lists[0] != "" {
			for i, list := range lists {
				cells[i], lists[i], _ = strings.Cut(list, separator)
			}
			id, err := strconv.ParseInt(cells[0], 10, 64)
			if err != nil || id <= last { // it joins rows as it meets them, but makes no promise
				return errors.New("SQLite returned ids out of order")
			}
			if err := visit(id, cells[1:]); err != nil {
				return err
			}
			last = id
		}
	}
}
