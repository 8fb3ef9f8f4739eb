package query

import (
	"context"

	"example.com/sprocket/internal/sqldb"
)

// Each runs one of the program's own queries, scans each row into dest and calls visit.
func (s *Session) Each(ctx context.Context, query string, args, dest []any, visit func()) error {
	return sqldb.Each(ctx, s.conn, query, args, dest, func() error {
		visit()
		return nil
	})
}

// All returns the rows of one of the program's own queries, given where in a value its columns go.
func All[T any](ctx context.Context, s *Session, fields func(*T) []any, query string, args ...any) ([]T, error) {
	return sqldb.All(ctx, s.conn, fields, query, args...)
}
