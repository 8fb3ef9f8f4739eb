// Package state keeps steps' results, leases and attempts, and DAGs' runs, in
// SQLite or MySQL.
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
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/sprocket/internal/sqldb"
)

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

// Status is how a step or an attempt stands.
type Status string

// The statuses. A step that has done nothing has none.
const (
	Success     Status = "success"
	Stale       Status = "stale" // it succeeded on input that has since changed
	Failed      Status = "failed"
	Retrying    Status = "retrying"
	Cancelled   Status = "cancelled"
	Running     Status = "running"
	Interrupted Status = "interrupted"
	Superseded  Status = "superseded" // its commit was refused
)

func (s Status) final() bool { return s == Success || s == Stale || s == Failed }

// Record is what is known of a step. That of a step never touched is zero.
type Record struct {
	// Version counts the step's commits.
	Version int64
	Status  Status
	// Result holds the parts that succeeded, and Failures those that did not.
	Result, Failures []byte
	// Busy is set while a living holder has the lease.
	Busy bool

	token string // of the lease, living or not
}

// State is one process's connection to the run state. It is safe for concurrent
// use.
type State struct {
	db       *sqldb.DB
	presence *presence
	now      string // SQL for the database's clock, on which all machines agree
	expiry   string // and for the end of a term that starts now
	reads    *session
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
	s := &State{db: db, presence: presence, now: "unixepoch()", held: map[*Lease]struct{}{}}
	if db.MySQL() {
		s.now = "UNIX_TIMESTAMP()"
	}
	s.expiry = fmt.Sprintf("%s + %d", s.now, term/time.Second)
	s.reads, s.writes.db = newSession(db, !db.MySQL()), db
	ctx, s.stopHeart = context.WithCancel(context.WithoutCancel(ctx))
	s.heart.Go(func() { s.beat(ctx, term) })
	return s, nil
}

// Close disconnects. Leases still held are as those of a process that died.
func (s *State) Close() error {
	s.stopHeart()
	s.heart.Wait()
	return errors.Join(s.presence.leave(), s.reads.close(), s.writes.close(), s.db.Close())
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
	query := `SELECT interval_start, interval_end, version, status, result, failures, '', '', 0 FROM step_results` + whereSpan +
		` UNION ALL SELECT interval_start, interval_end, 0, '', NULL, NULL, token, holder, expires >= ` + s.now + ` FROM step_leases` + whereSpan
	err := sqldb.Each(ctx, s.reads, query, append(span.args(), span.args()...),
		[]any{&key.Start, &key.End, &row.Version, &row.Status, &row.Result, &row.Failures, &row.token, &holder, &current}, func() error {
			record := records[key]
			if row.token == "" {
				record.Version, record.Status, record.Result, record.Failures = row.Version, row.Status, row.Result, row.Failures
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

// Leased returns the steps of a DAG that have a lease, living or not.
func (s *State) Leased(ctx context.Context, dag string) (keys []Key, _ error) {
	key := Key{DAG: dag}
	err := sqldb.Each(ctx, s.reads, `SELECT task, interval_start, interval_end FROM step_leases WHERE dag = ?`, []any{dag},
		[]any{&key.Task, &key.Start, &key.End}, func() error {
			keys = append(keys, key)
			return nil
		})
	return keys, err
}

// EachResult visits every result of a task, as they were at one moment.
func (s *State) EachResult(ctx context.Context, dag, task string, visit func(result []byte) error) error {
	var result []byte
	err := sqldb.Each(ctx, s.reads, `SELECT result FROM step_results WHERE dag = ? AND task = ?`, []any{dag, task}, []any{&result},
		func() error { return visit(result) })
	if err != nil {
		return fmt.Errorf("read run state: %w", err)
	}
	return nil
}
