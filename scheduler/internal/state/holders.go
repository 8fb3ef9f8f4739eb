package state

import (
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"example.com/sprocket/internal/sqldb"
)

// holder returns this process's name, making it known the first time.
func (s *State) holder(ctx context.Context) (string, error) {
	return s.presence.enter(func(name string, dead []string) error {
		return s.writes.doUnsynced(ctx, func(ctx context.Context, tx *session) error {
			for _, holder := range dead {
				for _, table := range []string{"step_leases", "state_holders"} {
					if err := tx.exec(ctx, `DELETE FROM `+table+` WHERE holder = ?`, holder); err != nil {
						return err
					}
				}
			}
			return s.renewHolder(ctx, tx, name)
		})
	})
}

// Lock returns the file whose lock shows that this process lives, once it has
// held anything. A child that inherits it keeps the process from seeming dead.
func (s *State) Lock() *os.File {
	_, file := s.presence.own()
	return file
}

func (s *State) renewHolder(ctx context.Context, tx *session, name string) error {
	return tx.exec(ctx, `REPLACE INTO state_holders (holder, expires) VALUES (?, `+s.expiry+`)`, name)
}

// living returns the holders that have neither died nor gone silent.
func (s *State) living(ctx context.Context, from *session) (map[string]bool, error) {
	var name string
	living := map[string]bool{}
	err := sqldb.Each(ctx, from, `SELECT holder FROM state_holders WHERE expires >= `+s.now, nil, []any{&name}, func() error {
		living[name] = !s.presence.dead(name)
		return nil
	})
	return living, err
}

// beat renews what this process holds until the context ends.
func (s *State) beat(ctx context.Context, term time.Duration) {
	ticker := time.NewTicker(term / 4)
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
	name, _ := s.presence.own()
	if name == "" {
		return nil
	}
	s.mu.Lock()
	leases := slices.Collect(maps.Keys(s.held))
	s.mu.Unlock()
	return s.writes.doUnsynced(ctx, func(ctx context.Context, tx *session) error {
		for _, lease := range leases {
			held, err := lease.renew(ctx, tx)
			if err != nil {
				return err
			}
			if !held && lease.abandon() {
				lease.lost()
			}
		}
		return s.renewHolder(ctx, tx, name)
	})
}
