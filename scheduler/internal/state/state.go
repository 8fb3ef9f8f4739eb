// Package state keeps steps' results and leases in SQLite or MySQL.
//
// Writes are serialised, even on MySQL, and obey two rules:
//
//   - A lease is granted only if the step and its upstream still have the
//     versions from which the work was planned.
//   - A result is stored only by the holder of the step's lease.
//
// So a result is never replaced by one that was planned before it. Whether a
// holder is thought dead decides only who waits, never what is stored.
package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/sprocket/internal/sqldb"
)

var schema = sqldb.Schema{Name: "state", Migrations: []string{`
CREATE TABLE IF NOT EXISTS step_results (
	dag {key} NOT NULL,
	task {key} NOT NULL,
	interval_start BIGINT NOT NULL,
	interval_end BIGINT NOT NULL,
	version BIGINT NOT NULL,
	result {blob} NOT NULL,
	PRIMARY KEY (dag, task, interval_start, interval_end)
) {table};
CREATE TABLE IF NOT EXISTS step_leases (
	dag {key} NOT NULL,
	task {key} NOT NULL,
	interval_start BIGINT NOT NULL,
	interval_end BIGINT NOT NULL,
	token {key} NOT NULL,
	holder {key} NOT NULL,
	expires BIGINT NOT NULL,
	PRIMARY KEY (dag, task, interval_start, interval_end)
) {table};
CREATE TABLE IF NOT EXISTS step_writer (id {id}) {table};
REPLACE INTO step_writer (id) VALUES (1);
`}}

// Key identifies a step. Its times are seconds since 1970.
type Key struct {
	DAG, Task  string
	Start, End int64
}

const whereKey = ` WHERE dag = ? AND task = ? AND interval_start = ? AND interval_end = ?`

// args returns the arguments of [whereKey], and then any others.
func (k Key) args(others ...any) []any {
	return append([]any{k.DAG, k.Task, k.Start, k.End}, others...)
}

// Record is what is known of a step. That of a step never touched is zero.
type Record struct {
	// Version counts the step's commits.
	Version int64
	Result  []byte
	// Busy is set while a living holder has the lease.
	Busy bool

	token string // of the lease, living or not
}

// State is one process's connection to the run state. It is safe for concurrent
// use.
type State struct {
	db       *sqldb.DB
	presence *presence
	term     time.Duration
	now      string // SQL for the database's clock, on which all machines agree
	writes   batcher

	mu   sync.Mutex
	held map[*Lease]struct{}

	stopHeart context.CancelFunc
	heart     sync.WaitGroup
}

// Open connects to the run state. Processes on one machine show each other that
// they live by locking files in the folder locks. A lease that is not renewed
// expires after term.
func Open(ctx context.Context, source sqldb.Source, locks string, term time.Duration) (*State, error) {
	presence, err := newPresence(locks, source)
	if err != nil {
		return nil, err
	}
	db, err := sqldb.Open(ctx, source, schema)
	if err != nil {
		return nil, err
	}
	s := &State{db: db, presence: presence, term: term, now: "unixepoch()", held: map[*Lease]struct{}{}}
	if db.MySQL() {
		s.now = "UNIX_TIMESTAMP()"
	}
	s.writes.db = db
	ctx, s.stopHeart = context.WithCancel(context.WithoutCancel(ctx))
	s.heart.Go(func() { s.beat(ctx) })
	return s, nil
}

// Close disconnects. Leases still held are as those of a process that died.
func (s *State) Close() error {
	s.stopHeart()
	s.heart.Wait()
	return errors.Join(s.presence.leave(), s.db.Close())
}

// Span selects the steps of a task that start from First to Last, inclusive.
type Span struct {
	DAG, Task   string
	First, Last int64
}

const whereSpan = ` WHERE dag = ? AND task = ? AND interval_start BETWEEN ? AND ?`

func (s Span) args() []any { return []any{s.DAG, s.Task, s.First, s.Last} }

// Read returns the records in a span, as they were at one moment.
func (s *State) Read(ctx context.Context, span Span) (map[Key]Record, error) {
	records := map[Key]Record{}
	key := Key{DAG: span.DAG, Task: span.Task}
	var (
		row     Record
		holder  string
		current bool
	)
	query := `SELECT interval_start, interval_end, version, result, '', '', 0 FROM step_results` + whereSpan +
		` UNION ALL SELECT interval_start, interval_end, 0, NULL, token, holder, expires >= ` + s.now + ` FROM step_leases` + whereSpan
	err := scan(ctx, s.db, query, append(span.args(), span.args()...),
		[]any{&key.Start, &key.End, &row.Version, &row.Result, &row.token, &holder, &current}, func() error {
			record := records[key]
			if row.token == "" {
				record.Version, record.Result = row.Version, row.Result
			} else {
				record.token, record.Busy = row.token, current && !s.presence.dead(holder)
			}
			records[key] = record
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("read run state: %w", err)
	}
	return records, nil
}

// Get returns one step's record.
func (s *State) Get(ctx context.Context, key Key) (Record, error) {
	records, err := s.Read(ctx, Span{key.DAG, key.Task, key.Start, key.Start})
	return records[key], err
}

// EachResult visits every result, as they were at one moment.
func (s *State) EachResult(ctx context.Context, visit func(result []byte) error) error {
	var result []byte
	err := scan(ctx, s.db, `SELECT result FROM step_results`, nil, []any{&result}, func() error { return visit(result) })
	if err != nil {
		return fmt.Errorf("read run state: %w", err)
	}
	return nil
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// scan reads each row of a query into columns and calls visit.
func scan(ctx context.Context, from querier, query string, args, columns []any, visit func() error) error {
	rows, err := from.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}
