package state

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"
)

// ErrSuperseded says that another holder got to the step first, or took it over.
var ErrSuperseded = errors.New("another run has taken the step")

// OutdatedError is the set of upstream steps whose results have been replaced.
type OutdatedError map[Key]bool

func (OutdatedError) Error() string { return "upstream results have been replaced" }

// Basis is the versions of upstream steps from which work was planned.
type Basis map[Key]int64

// Lease is the sole right to commit a step. It is renewed until it is given up.
type Lease struct {
	state   *State
	key     Key
	token   string
	version int64
	lost    func()
}

// Claim leases a step whose record was read, and was not busy, before its work
// was planned. It fails with [ErrSuperseded] or an [OutdatedError] if the plan
// can no longer be trusted. If the lease is later found taken, lost is called.
func (s *State) Claim(ctx context.Context, key Key, seen Record, basis Basis, lost func()) (*Lease, error) {
	holder, err := s.presence.enter(func(dead string) error { return s.evict(ctx, dead) })
	if err != nil {
		return nil, err
	}
	lease := &Lease{state: s, key: key, token: rand.Text(), version: seen.Version, lost: lost}
	var refusal error
	err = s.writes.do(ctx, func(ctx context.Context, tx *sql.Tx) error {
		var now Record
		err := tx.QueryRowContext(ctx, `SELECT COALESCE((SELECT version FROM step_results`+whereKey+`), 0),
			COALESCE((SELECT token FROM step_leases`+whereKey+`), '')`, key.args(key.args()...)...).Scan(&now.Version, &now.token)
		if err != nil {
			return err
		}
		if seen.Busy || now.Version != seen.Version || now.token != "" && now.token != seen.token {
			refusal = ErrSuperseded
			return nil
		}
		outdated, err := basis.outdated(ctx, tx)
		if err != nil || len(outdated) > 0 {
			refusal = outdated
			return err
		}
		_, err = tx.ExecContext(ctx, `REPLACE INTO step_leases (dag, task, interval_start, interval_end, token, holder, expires)
			VALUES (?, ?, ?, ?, ?, ?, `+s.now+` + ?)`, key.args(lease.token, holder, s.termSeconds())...)
		return err
	})
	if err != nil {
		return nil, err
	}
	if refusal != nil {
		return nil, refusal
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held[lease] = struct{}{}
	return lease, nil
}

// outdated checks the basis with one query for each task.
func (b Basis) outdated(ctx context.Context, tx *sql.Tx) (OutdatedError, error) {
	outdated := OutdatedError{}
	spans := map[Key]Span{}
	for key := range b {
		task := Key{DAG: key.DAG, Task: key.Task}
		span, ok := spans[task]
		if !ok {
			span = Span{key.DAG, key.Task, key.Start, key.Start}
		}
		span.First, span.Last = min(span.First, key.Start), max(span.Last, key.Start)
		spans[task] = span
	}
	for key, span := range spans {
		var version int64
		err := scan(ctx, tx, `SELECT interval_start, interval_end, version FROM step_results`+whereSpan, span.args(),
			[]any{&key.Start, &key.End, &version}, func() error {
				if used, ok := b[key]; ok && used != version {
					outdated[key] = true
				}
				return nil
			})
		if err != nil {
			return nil, err
		}
	}
	return outdated, nil
}

// Version returns the version of the step's result.
func (l *Lease) Version() int64 { return l.version }

// Commit stores the step's result and keeps the lease. It fails with
// [ErrSuperseded] if the lease was taken; one that merely expired is still good.
func (l *Lease) Commit(ctx context.Context, result []byte) error {
	return l.commit(ctx, result, l.renew)
}

// Finish is [Lease.Commit] and [Lease.Release] in one transaction.
func (l *Lease) Finish(ctx context.Context, result []byte) error {
	l.abandon()
	return l.commit(ctx, result, l.remove)
}

// Release gives the lease up, if it is still held.
func (l *Lease) Release(ctx context.Context) error {
	if !l.abandon() {
		return nil
	}
	return l.state.writes.do(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := l.remove(ctx, tx)
		return err
	})
}

// commit stores a result if fence finds the lease.
func (l *Lease) commit(ctx context.Context, result []byte, fence func(context.Context, *sql.Tx) (bool, error)) error {
	var held bool
	err := l.state.writes.do(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		if held, err = fence(ctx, tx); err != nil || !held {
			return err
		}
		_, err = tx.ExecContext(ctx, `REPLACE INTO step_results (dag, task, interval_start, interval_end, version, result)
			VALUES (?, ?, ?, ?, ?, ?)`, l.key.args(l.version+1, result)...)
		return err
	})
	if err != nil {
		return err
	}
	if !held {
		return ErrSuperseded
	}
	l.version++
	return nil
}

func (l *Lease) renew(ctx context.Context, tx *sql.Tx) (held bool, _ error) {
	args := append([]any{l.state.termSeconds()}, l.key.args(l.token)...)
	return matched(tx.ExecContext(ctx, `UPDATE step_leases SET expires = `+l.state.now+` + ?`+whereKey+` AND token = ?`, args...))
}

func (l *Lease) remove(ctx context.Context, tx *sql.Tx) (held bool, _ error) {
	return matched(tx.ExecContext(ctx, `DELETE FROM step_leases`+whereKey+` AND token = ?`, l.key.args(l.token)...))
}

func matched(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// abandon stops renewing the lease, so that it expires if it cannot be removed.
// It reports whether the lease was being renewed.
func (l *Lease) abandon() bool {
	l.state.mu.Lock()
	defer l.state.mu.Unlock()
	_, held := l.state.held[l]
	delete(l.state.held, l)
	return held
}

func (s *State) termSeconds() int64 { return int64(s.term / time.Second) }

// evict removes the leases of a holder that has died.
func (s *State) evict(ctx context.Context, holder string) error {
	return s.writes.do(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM step_leases WHERE holder = ?`, holder)
		return err
	})
}

// beat renews leases until the context ends.
func (s *State) beat(ctx context.Context) {
	ticker := time.NewTicker(s.term / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			// A beat that fails is made up by the next, or else commits are fenced.
			_ = s.renewAll(ctx)
		}
	}
}

func (s *State) renewAll(ctx context.Context) error {
	s.mu.Lock()
	leases := slices.Collect(maps.Keys(s.held))
	s.mu.Unlock()
	if len(leases) == 0 {
		return nil
	}
	return s.writes.do(ctx, func(ctx context.Context, tx *sql.Tx) error {
		for _, lease := range leases {
			held, err := lease.renew(ctx, tx)
			if err != nil {
				return err
			}
			if !held && lease.abandon() {
				lease.lost()
			}
		}
		return nil
	})
}
