package state

import (
	"context"
	"time"

	"example.com/sprocket/internal/sqldb"
)

// Attempt is the history of one try at a part.
type Attempt struct {
	Key
	ID, Part, Reason string
	// Outcome is one of [Running], [Success], [Failed], [Interrupted] and [Superseded].
	Outcome Status
	Started int64 // in milliseconds since 1970
	Took    time.Duration
	Error   string
	Log     []byte
}

// Note stores attempts of this process as they stand.
func (s *State) Note(ctx context.Context, attempts []Attempt) error {
	holder, err := s.holder(ctx)
	if err != nil {
		return err
	}
	return s.writes.doUnsynced(ctx, func(ctx context.Context, tx *session) error { return note(ctx, tx, holder, attempts) })
}

func note(ctx context.Context, tx *session, holder string, attempts []Attempt) error {
	for _, a := range attempts {
		err := tx.exec(ctx, `REPLACE INTO step_attempts
			(dag, task, interval_start, interval_end, id, holder, outcome, started_ms, took_ns, part, reason, error, log)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			a.args(a.ID, holder, a.Outcome, a.Started, a.Took, a.Part, a.Reason, []byte(a.Error), a.Log)...)
		if err != nil {
			return err
		}
	}
	return nil
}

// Attempts returns those of a DAG's steps that overlap a time, oldest first and
// without their logs.
func (s *State) Attempts(ctx context.Context, dag string, start, end int64) (attempts []Attempt, _ error) {
	living, err := s.living(ctx, s.reads)
	if err != nil {
		return nil, err
	}
	a, holder := Attempt{Key: Key{DAG: dag}}, ""
	err = sqldb.Each(ctx, s.reads, `SELECT task, interval_start, interval_end, id, holder, outcome, started_ms, took_ns, part, reason, COALESCE(error, '')
		FROM step_attempts WHERE dag = ? AND interval_start < ? AND interval_end > ? ORDER BY started_ms, id`, []any{dag, end, start},
		[]any{&a.Task, &a.Start, &a.End, &a.ID, &holder, &a.Outcome, &a.Started, &a.Took, &a.Part, &a.Reason, &a.Error}, func() error {
			if a.Outcome == Running && !living[holder] {
				a.Outcome = Interrupted
			}
			attempts = append(attempts, a)
			return nil
		})
	return attempts, err
}

// Log returns what an attempt had to say.
func (s *State) Log(ctx context.Context, key Key, id string) (log []byte, _ error) {
	err := s.reads.find(ctx, `SELECT log FROM step_attempts`+whereKey+` AND id = ?`, key.args(id), []any{&log})
	return log, err
}

// Typical returns how long a task's attempts take to succeed, or zero if none has.
func (s *State) Typical(ctx context.Context, dag, task string) (time.Duration, error) {
	var mean float64
	err := s.reads.find(ctx, `SELECT COALESCE(AVG(took_ns), 0) FROM step_attempts WHERE dag = ? AND task = ? AND outcome = ?`,
		[]any{dag, task, Success}, []any{&mean})
	return time.Duration(mean), err
}

// Prune deletes the attempts that began before a time, with their logs, and
// returns their number. Results and runs stay: they are why work is not redone.
func (s *State) Prune(ctx context.Context, before time.Time) (pruned int64, _ error) {
	err := s.writes.do(ctx, func(ctx context.Context, tx *session) (err error) {
		if pruned, err = tx.count(ctx, `DELETE FROM step_attempts WHERE started_ms < ?`, before.UnixMilli()); err != nil {
			return err
		}
		return tx.exec(ctx, `DELETE FROM state_holders WHERE expires < `+s.now)
	})
	return pruned, err
}
