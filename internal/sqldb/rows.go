package sqldb

import (
	"context"
	"database/sql"
)

// RowSource answers a query with rows.
type RowSource interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Querier is a database, or one of its connections or transactions.
type Querier interface {
	RowSource
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Each scans each row of a query into dest and calls visit.
func Each(ctx context.Context, q RowSource, query string, args, dest []any, visit func() error) error {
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

// All returns the rows of a query, given where in a value its columns go.
func All[T any](ctx context.Context, q RowSource, fields func(*T) []any, query string, args ...any) (all []T, _ error) {
	var row, zero T
	err := Each(ctx, q, query, args, fields(&row), func() error {
		all, row = append(all, row), zero
		return nil
	})
	return all, err
}

// Column returns the values of a query of one column.
func Column[T any](ctx context.Context, q RowSource, query string, args ...any) ([]T, error) {
	return All(ctx, q, func(value *T) []any { return []any{value} }, query, args...)
}
