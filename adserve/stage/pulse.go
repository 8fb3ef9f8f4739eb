package stage

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/store"
)

const (
	// lastRun is the file in the server's folder that holds the id under which it last posted.
	lastRun = "last-run"
	// keepDead is how long a dead server's last post stays for people to see.
	keepDead = 24 * time.Hour
)

// pulse is what the steps and the posting of health tell each other. They run
// apart, so that a server which is copying a large snapshot does not look dead.
type pulse struct {
	busy    atomic.Bool
	problem atomic.Pointer[string]
	// The first and the last of an unbroken run of posts, in Unix nanoseconds.
	first, last atomic.Int64
	meter       meter
	counts      recent
	started     time.Time
}

// steady reports whether this server has been posting for long enough that any other could have.
func (p *pulse) steady(now time.Time) bool {
	return p.recent(now) && time.Duration(p.last.Load()-p.first.Load()) > 3*rollout.PostEvery/2
}

func (p *pulse) recent(now time.Time) bool {
	return now.Sub(time.Unix(0, p.last.Load())) < 2*rollout.PostEvery
}

// startPulse posts the server's health now, and then until it is stopped.
// Failures go unsaid, since the steps meet the same store and report on it.
func (s *Stager) startPulse(ctx context.Context) (stop func()) {
	ctx, board := context.WithoutCancel(ctx), rollout.NewBoard(s.Store)
	s.pulse.started = time.Now().UTC()
	beat := func() {
		if snapshot.CheckStore(ctx, s.Store) != nil {
			return
		}
		if s.pulse.last.Load() == 0 {
			s.replaceLastRun(ctx, board)
		}
		if board.PostHealth(ctx, s.ID, s.health()) == nil {
			now := time.Now()
			if !s.pulse.recent(now) {
				s.pulse.first.Store(now.UnixNano())
			}
			s.pulse.last.Store(now.UnixNano())
		}
	}
	beat()
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ticker := time.NewTicker(rollout.PostEvery); ; beat() {
			select {
			case <-stopping:
				_ = board.Withdraw(ctx, s.ID)
				return
			case <-ticker.C:
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}

// replaceLastRun withdraws the posts of a run that was killed, which would pass for another server's.
func (s *Stager) replaceLastRun(ctx context.Context, board rollout.Board) {
	path := filepath.Join(s.Folder, lastRun)
	if id, err := os.ReadFile(path); err == nil {
		_ = board.Withdraw(ctx, fleet.ID(id))
	}
	if os.MkdirAll(s.Folder, 0o700) == nil {
		_ = os.WriteFile(path, []byte(s.ID), 0o600)
	}
	_ = board.Collect(ctx, time.Now().Add(-keepDead))
}

func (s *Stager) health() rollout.Health {
	disk, _ := store.SpaceAt(s.Spool) // left out if it cannot be had
	now, counts := time.Now(), s.Counts()
	return rollout.Health{
		Address: s.Address, Revision: s.Revision(), Busy: s.pulse.busy.Load(), Started: s.pulse.started,
		Counts: counts, Recent: s.pulse.counts.read(now, counts), Load: s.pulse.meter.read(now, counts.Requests),
		Disk: disk, Unshipped: s.Unshipped(), Problem: *s.pulse.problem.Load(),
	}
}
