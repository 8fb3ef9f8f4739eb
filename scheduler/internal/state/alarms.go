package state

import (
	"context"

	"example.com/sprocket/internal/sqldb"
)

// Alarm is a call of a DAG's on_failure that is owed. It is stored with the failure
// that it tells of, and stays until the call has ended, so no crash can lose it.
type Alarm struct {
	// Key names no task if the run is late.
	Key
	ID, Reason, Cause string
}

// Raise stores an alarm as this process's to sound.
func (tx *Tx) Raise(a Alarm) {
	if tx.err == nil {
		tx.err = raise(tx.ctx, tx.session, tx.Holder, a)
	}
}

func raise(ctx context.Context, tx *session, holder string, a Alarm) error {
	return tx.exec(ctx, `REPLACE INTO dag_alarms (dag, task, interval_start, interval_end, id, reason, cause, holder) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		a.args(a.ID, a.Reason, []byte(a.Cause), holder)...)
}

// Sounded forgets an alarm, and stores the attempts at it.
func (s *State) Sounded(ctx context.Context, a Alarm, attempts ...Attempt) error {
	return s.UpdateHastily(ctx, func(tx *Tx) {
		if tx.exec(`DELETE FROM dag_alarms WHERE id = ?`, a.ID); tx.err == nil {
			tx.err = note(tx.ctx, tx.session, tx.Holder, attempts)
		}
	})
}

// AdoptAlarms makes this process's the alarms of those that have died or gone silent.
func (s *State) AdoptAlarms(ctx context.Context) (adopted []Alarm, _ error) {
	if orphans, err := s.orphanedAlarms(ctx, s.reads); err != nil || len(orphans) == 0 {
		return nil, err
	}
	err := s.Update(ctx, func(tx *Tx) {
		adopted, tx.err = s.orphanedAlarms(tx.ctx, tx.session)
		for _, a := range adopted {
			tx.Raise(a)
		}
	})
	if err != nil {
		return nil, err
	}
	return adopted, nil
}

func (s *State) orphanedAlarms(ctx context.Context, from *session) (orphans []Alarm, _ error) {
	living, err := s.living(ctx, from)
	if err != nil {
		return nil, err
	}
	own, _ := s.presence.own()
	a, holder := Alarm{}, ""
	err = sqldb.Each(ctx, from, `SELECT dag, task, interval_start, interval_end, id, reason, cause, holder FROM dag_alarms ORDER BY interval_start`, nil,
		[]any{&a.DAG, &a.Task, &a.Start, &a.End, &a.ID, &a.Reason, &a.Cause, &holder}, func() error {
			if holder != own && !living[holder] {
				orphans = append(orphans, a)
			}
			return nil
		})
	return orphans, err
}
