package catalog

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
)

// querier is a database or one of its transactions.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// eachRow scans each row of a query into dest and calls visit.
func eachRow(ctx context.Context, q querier, query string, args, dest []any, visit func() error) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// quoted returns a list of columns' names, some of which are reserved words.
func quoted(names ...string) string { return "`" + strings.Join(names, "`, `") + "`" }

// among returns the condition that a column holds one of the ids.
func among(column string, ids []int64) string {
	list := []byte(column + " IN (")
	for _, id := range ids {
		list = append(strconv.AppendInt(list, id, 10), ',')
	}
	list[len(list)-1] = ')'
	return string(list)
}

// pointers returns the destinations that scan a row into values.
func pointers[T any](values []T) []any {
	dest := make([]any, len(values))
	for i := range values {
		dest[i] = &values[i]
	}
	return dest
}

func repeated(item string, n int) string { return strings.Repeat(item+", ", n-1) + item }
