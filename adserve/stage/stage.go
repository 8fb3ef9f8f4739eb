// Package stage is one ad server's part in a rollout. It keeps the server on the
// snapshot that the rollout gives it, judges each new one by the server's own
// traffic, before the switch and after, and posts the server's health.
package stage

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/store"
)

const (
	stepEvery = time.Second
	// restFor is how long a server that could not copy a trial leaves it to others.
	restFor = 5 * time.Second
)

// Server is what a [Stager] needs of its server.
type Server struct {
	ID        fleet.ID
	Address   string // on which it listens
	Store     store.Store
	Folder    string // for the last good snapshot
	Spool     string // the folder of its log
	CanaryFor time.Duration
	Rehearse  Rehearse
	Counts    func() rollout.Counts
	// Unshipped gives that part of [rollout.Health].
	Unshipped func() time.Time
	Log       *slog.Logger
}

// Stager follows the rollout. Acquire and Sample are for requests.
type Stager struct {
	Server
	follower *snapshot.Follower
	samples  samples
	pulse    pulse
	board    rollout.Board

	// What the store last said. The changes are the live release's.
	rollout rollout.Rollout
	live    snapshot.Release
	changes *snapshot.Changes
	alone   bool

	watch       *watch
	probation   probation
	switched    time.Time
	restUntil   time.Time
	lastProblem string

	started chan struct{}
	behind  atomic.Bool
}

// New returns a stager that has yet to run.
func New(server Server) *Stager {
	s := &Stager{Server: server, follower: snapshot.NewFollower(server.Store, server.Folder, server.Log), board: rollout.NewBoard(server.Store)}
	s.samples.arriving, s.started = make(chan decision.Request, samplesPerStep), make(chan struct{})
	return s
}

// PrepareWith has a function see each snapshot before any request does. Call it before Run.
func (s *Stager) PrepareWith(prepare func(*snapshot.Snapshot)) { s.follower.Prepare = prepare }

// Acquire returns the present snapshot, to be released, or nil if there is none.
func (s *Stager) Acquire() *snapshot.Snapshot { return s.follower.Acquire() }

// Revision returns that of the present snapshot, or 0.
func (s *Stager) Revision() uint32 {
	served := s.Acquire()
	if served == nil {
		return 0
	}
	defer served.Release()
	return served.Revision
}

// Started is closed once the stager has had its first look at the store.
func (s *Stager) Started() <-chan struct{} { return s.started }

// Behind reports whether the server is on another snapshot than the last that was pushed.
func (s *Stager) Behind() bool { return s.behind.Load() }

// Run starts from the folder's last good snapshot, without a word to the store,
// and then follows the rollout until ctx ends. It logs each problem once.
func (s *Stager) Run(ctx context.Context) {
	defer s.follower.Close()
	defer s.endWatch()
	s.report(s.follower.Restore())
	s.report(s.probation.resume(s.Folder))
	defer s.probation.end()
	stopPulse := s.startPulse(ctx)
	defer stopPulse()
	// A canary that is stopped on purpose must not be taken for one that died.
	defer func() { s.report(s.resign(context.WithoutCancel(ctx))) }()
	s.report(s.step(ctx))
	close(s.started)
	for ticker := time.NewTicker(stepEvery); ; s.report(s.step(ctx)) {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (s *Stager) report(err error) {
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		s.lastProblem = ""
	case err.Error() != s.lastProblem:
		s.lastProblem = err.Error()
		s.Log.Warn("cannot take up a snapshot", "error", err)
	}
	s.pulse.problem.Store(new(s.lastProblem))
}

func (s *Stager) step(ctx context.Context) error {
	fresh := s.samples.gather(time.Now())
	s.pulse.busy.Store(s.samples.busy(time.Now()))
	err := s.advance(ctx)
	if s.live.Number == 0 {
		return err
	}
	if s.rollout.Stable == (snapshot.Release{}) { // the store cannot be written to, so there can be no stages
		return cmp.Or(err, s.take(ctx, s.live.Content(), false))
	}
	if why := s.probation.verdict(); why != nil && err == nil {
		if err = s.reject(ctx, s.probation.Release, why); err == nil {
			s.probation.end()
		}
	}
	if why := s.keepWatch(fresh); why != nil {
		err = cmp.Or(err, s.reject(ctx, s.follower.Serving(), why))
	}
	err = cmp.Or(err, s.follow(ctx))
	trial := s.rollout.Trial.Release
	s.behind.Store(s.follower.Serving() != s.live.Content())
	if err != nil || !s.rollout.IsCanary(s.ID) || s.follower.Serving() != trial {
		return err
	}
	// Waiting protects nobody if there is no other server, and shows nothing if there is no traffic.
	if s.alone || !s.samples.busy(time.Now()) || time.Since(s.switched) >= s.CanaryFor {
		return s.update(ctx, func(r rollout.Rollout) rollout.Rollout { return r.Pass(trial, time.Now()) })
	}
	return nil
}

// advance catches up with the store, and does this server's part in moving the rollout on.
func (s *Stager) advance(ctx context.Context) error {
	r, err := rollout.Update(ctx, s.Store, func(r rollout.Rollout, live snapshot.Release) (rollout.Rollout, error) {
		if live != s.live {
			changes, err := live.ReadChanges(ctx, s.Store)
			if errors.Is(err, snapshot.ErrRefused) { // then only the release itself can bring its pauses
				live.Changes = snapshot.Part{}
			} else if err != nil {
				return r, err
			}
			s.live, s.changes = live, changes
		}
		if s.rollout = r; r.Settled(live) {
			return r, nil
		}
		view, err := s.view(ctx)
		s.alone = len(view.Peers) == 0
		return r.Advance(live, view), err
	})
	if err == nil {
		s.rollout = r
	}
	return err
}

func (s *Stager) view(ctx context.Context) (rollout.View, error) {
	now := time.Now()
	view := rollout.View{Self: rollout.Server{ID: s.ID}, Sure: s.pulse.steady(now), Unable: now.Before(s.restUntil), CanaryFor: s.CanaryFor, Now: now}
	read := s.board.Servers
	if view.Self.Busy = s.samples.busy(now); view.Self.Busy {
		read = s.board.Roll
	}
	servers, err := read(ctx)
	var storeTime time.Time
	for _, server := range servers {
		if server.Seen.After(storeTime) {
			storeTime = server.Seen
		}
	}
	view.Peers = slices.DeleteFunc(servers, func(peer rollout.Server) bool { return peer.ID == s.ID || !peer.Alive(storeTime) })
	return view, err
}

// follow switches to the release that the rollout gives this server, or tells the rollout why not.
func (s *Stager) follow(ctx context.Context) error {
	wanted, canary := s.rollout.Stable, s.rollout.IsCanary(s.ID)
	if canary {
		wanted = s.rollout.Trial.Release
	}
	if present := s.follower.Serving(); present != (snapshot.Release{}) && present.Base != wanted.Base && s.changes != nil {
		_ = s.take(ctx, present, false) // so that a pause does not wait while a base is copied; trouble shows again below
	}
	err := s.take(ctx, wanted, canary || !s.rollout.Ordered)
	_, unfit := errors.AsType[fault](err)
	switch {
	case s.follower.Serving() == wanted:
		return err
	case unfit || canary && errors.Is(err, snapshot.ErrRefused):
		err = s.reject(ctx, wanted, err)
	case canary:
		s.restUntil = time.Now().Add(restFor)
		err = cmp.Or(err, s.resign(ctx))
	}
	// What the server has must still obey pauses, and anything is better than nothing.
	other := s.live.Content()
	if canary {
		other = s.rollout.Stable
	}
	return cmp.Or(err, s.take(ctx, cmp.Or(s.follower.Serving(), other), false))
}

func (s *Stager) reject(ctx context.Context, release snapshot.Release, why error) error {
	reason := s.ID.Server() + ": " + why.Error()
	err := s.update(ctx, func(r rollout.Rollout) rollout.Rollout { return r.Reject(release, reason, time.Now()) })
	if err == nil && s.rollout.Rejected.Release == release {
		s.Log.Warn("rejected a snapshot", "revision", release.Position().Revision, "reason", why)
	}
	if err == nil && release == s.follower.Serving() {
		s.endWatch()
	}
	return err
}

func (s *Stager) resign(ctx context.Context) error {
	if !s.rollout.IsCanary(s.ID) {
		return nil
	}
	return s.update(ctx, func(r rollout.Rollout) rollout.Rollout { return r.Resign(s.ID) })
}

func (s *Stager) update(ctx context.Context, change func(rollout.Rollout) rollout.Rollout) error {
	r, err := rollout.Update(ctx, s.Store, func(r rollout.Rollout, _ snapshot.Release) (rollout.Rollout, error) { return change(r), nil })
	if err == nil {
		s.rollout = r
	}
	return err
}
