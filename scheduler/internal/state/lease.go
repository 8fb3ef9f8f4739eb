package state

import (
	"context"
	"crypto/rand"
	"errors"

	"example.com/sprocket/internal/sqldb"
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
	state         *State
	key           Key
	token, holder string
	version       int64
	lost          func()
}

// Claim leases a step whose record was read, and was not busy, before its work
// was planned. It fails with [ErrSuperseded] or an [OutdatedError] if the plan
// can no longer be trusted. If the lease is later found taken, lost is called.
func (s *State) Claim(ctx context.Context, key Key, seen Record, basis Basis, lost func()) (*Lease, error) {
	holder, err := s.holder(ctx)
	if err != nil {
		return nil, err
	}
	lease := &Lease{state: s, key: key, token: rand.Text(), holder: holder, version: seen.Version, lost: lost}
	var refusal error
	err = s.writes.doUnsynced(ctx, func(ctx context.Context, tx *session) error {
		now, err := standing(ctx, tx, key)
		if err != nil {
			return err
		}
		if seen.Busy || now.Version != seen.Version || now.Status != seen.Status || now.token != "" && now.token != seen.token {
			refusal = ErrSuperseded
			return nil
		}
		outdated, err := basis.outdated(ctx, tx)
		if err != nil || len(outdated) > 0 {
			refusal = outdated
			return err
		}
		return tx.exec(ctx, `REPLACE INTO step_leases (dag, task, interval_start, interval_end, token, holder, expires)
			VALUES (?, ?, ?, ?, ?, ?, `+s.expiry+`)`, key.args(lease.token, holder)...)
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

// standing returns a step's version, status and token.
func standing(ctx context.Context, from *session, key Key) (now Record, _ error) {
	var row Record
	err := sqldb.Each(ctx, from, `SELECT version, status, '' FROM step_results`+whereKey+` UNION ALL SELECT 0, '', token FROM step_leases`+whereKey,
		key.args(key.args()...), []any{&row.Version, &row.Status, &row.token}, func() error {
			now.Version, now.Status, now.token = max(now.Version, row.Version), max(now.Status, row.Status), max(now.token, row.token)
			return nil
		})
	return now, err
}

// outdated checks the basis with one query for each task.
func (b Basis) outdated(ctx context.Context, tx *session) (OutdatedError, error) {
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
		err := sqldb.Each(ctx, tx, `SELECT interval_start, interval_end, version FROM step_results`+whereSpan, span.args(),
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

// Wanted reports whether the lease is still held and its step not cancelled.
func (l *Lease) Wanted(ctx context.Context) (bool, error) {
	now, err := standing(ctx, l.state.reads, l.key)
	return now.token == l.token && now.Status != Cancelled, err
}

// Commit is what a lease stores.
type Commit struct {
	// Status is empty to leave the step's as it is. Only one that is final
	// replaces [Cancelled].
	Status           Status
	Result, Failures []byte
	// Changed says that dependants have news.
	Changed bool
	// Hasty returns while the commit is still being synced to disk. A power cut
	// loses it no more often, but a dependant may have begun by then.
	Hasty bool
	// Attempts are stored even if the commit is refused, as [Superseded].
	Attempts []Attempt
	// Alarms are then this process's to sound.
	Alarms []Alarm
}

// Commit stores the step's result and keeps the lease. It fails with
// [ErrSuperseded] if the lease was taken; one that merely expired is still good.
func (l *Lease) Commit(ctx context.Context, c Commit) error { return l.commit(ctx, c, l.renew) }

// Finish is [Lease.Commit] and [Lease.Release] in one transaction.
func (l *Lease) Finish(ctx context.Context, c Commit) error {
	l.abandon()
	return l.commit(ctx, c, l.remove)
}

// Release gives the lease up, if it is still held.
func (l *Lease) Release(ctx context.Context) error {
	if !l.abandon() {
		return nil
	}
	return l.state.writes.doUnsynced(ctx, func(ctx context.Context, tx *session) error {
		_, err := l.remove(ctx, tx)
		return err
	})
}

// commit stores a result if fence finds the lease.
func (l *Lease) commit(ctx context.Context, c Commit, fence func(context.Context, *session) (bool, error)) error {
	held, sync := false, beforeReturn
	if c.Hasty {
		sync = atOnce
	}
	err := l.state.writes.add(ctx, func(ctx context.Context, tx *session) (err error) {
		if held, err = fence(ctx, tx); held {
			err = l.store(ctx, tx, c)
		}
		if err != nil {
			return err
		}
		for i := 0; !held && i < len(c.Attempts); i++ {
			c.Attempts[i].Outcome = Superseded
		}
		return note(ctx, tx, l.holder, c.Attempts)
	}, sync)
	if err != nil {
		return err
	}
	if !held {
		return ErrSuperseded
	}
	l.version++
	return nil
}

func (l *Lease) store(ctx context.Context, tx *session, c Commit) error {
	var status Status
	var changed int64
	for _, alarm := range c.Alarms {
		if err := raise(ctx, tx, l.holder, alarm); err != nil {
			return err
		}
	}
	if !c.Status.final() || !c.Changed {
		if err := tx.find(ctx, `SELECT status, changed FROM step_results`+whereKey, l.key.args(), []any{&status, &changed}); err != nil {
			return err
		}
	}
	if c.Status.final() || c.Status != "" && status != Cancelled {
		status = c.Status
	}
	return tx.exec(ctx, `REPLACE INTO step_results (dag, task, interval_start, interval_end, version, status, result, failures, changed)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, CASE WHEN ? THEN `+thisRevision+` ELSE ? END)`,
		l.key.args(l.version+1, status, c.Result, c.Failures, c.Changed, changed)...)
}

func (l *Lease) renew(ctx context.Context, tx *session) (held bool, _ error) {
	rows, err := tx.count(ctx, `UPDATE step_leases SET expires = `+l.state.expiry+whereKey+` AND token = ?`, l.key.args(l.token)...)
	return rows > 0, err
}

func (l *Lease) remove(ctx context.Context, tx *session) (held bool, _ error) {
	rows, err := tx.count(ctx, `DELETE FROM step_leases`+whereKey+` AND token = ?`, l.key.args(l.token)...)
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
