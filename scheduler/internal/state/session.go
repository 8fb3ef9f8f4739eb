package state

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"example.com/sprocket/internal/sqldb"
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

// QueryContext makes a session a [sqldb.RowSource].
func (s *session) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if s.prepared == nil {
		return s.on.QueryContext(ctx, query, args...)
	}
	statement, err := s.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

// find reads the one row of a query into columns, which stay as they are if it has none.
func (s *session) find(ctx context.Context, query string, args, columns []any) error {
	return sqldb.Each(ctx, s, query, args, columns, func() error { return nil })
}

func (s *session) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, statement := range s.prepared {
		err = errors.Join(err, statement.Close())
	}
	return err
}
