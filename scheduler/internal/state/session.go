package state

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// querier is a pool of connections, one connection or a transaction.
type querier interface {
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// session runs statements. On SQLite it keeps them prepared, as parsing one costs
// several times what running it does.
type session struct {
	on querier

	mu       sync.Mutex
	prepared map[string]*sql.Stmt // nil if none are kept
}

func newSession(on querier, prepare bool) *session {
	s := &session{on: on}
	if prepare {
		s.prepared = map[string]*sql.Stmt{}
	}
	return s
}

func (s *session) statement(ctx context.Context, query string) (_ *sql.Stmt, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	statement := s.prepared[query]
	if statement == nil {
		if statement, err = s.on.PrepareContext(ctx, query); err == nil {
			s.prepared[query] = statement
		}
	}
	return statement, err
}

// count runs a statement, and returns how many rows it matched.
func (s *session) count(ctx context.Context, query string, args ...any) (_ int64, err error) {
	var result sql.Result
	var statement *sql.Stmt
	if s.prepared == nil {
		result, err = s.on.ExecContext(ctx, query, args...)
	} else if statement, err = s.statement(ctx, query); err == nil {
		result, err = statement.ExecContext(ctx, args...)
	}
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s *session) exec(ctx context.Context, query string, args ...any) error {
	_, err := s.count(ctx, query, args...)
	return err
}

func (s *session) query(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	if s.prepared == nil {
		return s.on.QueryContext(ctx, query, args...)
	}
	statement, err := s.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

// scan reads each row of a query into columns and calls visit, if there is one.
func (s *session) scan(ctx context.Context, query string, args, columns []any, visit func() error) error {
	rows, err := s.query(ctx, query, args)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if visit == nil {
			continue
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// collect returns the rows of a query, given where the columns of one go.
func collect[T any](ctx context.Context, s *session, columns func(*T) []any, query string, args ...any) (rows []T, _ error) {
	var row T
	err := s.scan(ctx, query, args, columns(&row), func() error {
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

func (s *session) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, statement := range s.prepared {
		err = errors.Join(err, statement.Close())
	}
	return err
}
