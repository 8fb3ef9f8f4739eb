// Package feedback tells an ad server's pacer what the whole fleet has delivered.
//
// Counts follow the log. Each file of a server's log has a name that no other
// has, and each of its records is counted from exactly one place:
//
//	on a server's disk   the file's latest post on the board, or the file itself
//	shipped              the tally that was stored with it, which the journal names
//	in the warehouse     the settled counts, which say what arrivals they cover
//
// So nothing depends on a process. A restart counts the same files again, and
// what a server leaves behind is counted without it.
package feedback

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/adserve/spool"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/store"
)

// Config is what a [Loop] works with.
type Config struct {
	Store store.Store
	// CheckStore says why the store is not the fleet's, as an empty mount point is not.
	CheckStore func(context.Context) error
	ID         fleet.ID
	// LogFolder holds the server's log. Checkpoint is a file of the loop's own.
	LogFolder, Checkpoint string
	// Acquire returns the snapshot in use, to be released, or nil if there is none.
	Acquire func() *snapshot.Snapshot
	// Every is the length of a round, and ExpireAfter the warehouse's setting.
	Every, ExpireAfter time.Duration
	Now                func() time.Time
	Log                *slog.Logger
	// Seed makes the loop's few draws repeatable.
	Seed uint64
}

// Loop is one server's part in feedback.
type Loop struct {
	Config
	// current is for the snapshot in use, and previous for requests that began before it.
	current, previous atomic.Pointer[pacing]
	begun, left       chan struct{}

	// exchanging is held by the one goroutine that may wait for the store.
	exchanging sync.Mutex
	counts     *fleet.Board
	presence   presence
	saved      time.Time

	// relaying is held apart from exchanging, so that a slow relay cuts nobody off.
	relaying sync.Mutex
	relayed  [2]*fleet.Board

	// mu is taken before the view's, and is never held while the store is waited for.
	mu   sync.Mutex
	view *view // nil until there is a snapshot
	// loaded is false while the view is only the checkpoint's.
	loaded     bool
	tail       *spool.Tail
	own        map[string]*ownFile
	requests   float64 // since the last exchange
	place      place
	cutOff     bool
	earlierRun []fleet.ID // whose presence is yet to be withdrawn
	// newerCheckpoint says that the file is a newer Sprocket's, and is left as it is.
	newerCheckpoint bool
	// unshared is what the server has counted since the last exchange, and
	// guessed the part of that which the others are assumed to have matched.
	unshared, guessed fleet.Tally
	dice              *rand.Rand
}

type pacing struct {
	snapshot *snapshot.Snapshot
	*decision.Pacer
}

// ownFile is a file of this server's log.
type ownFile struct {
	// changes is how often its tally has grown, and posted how many of those the board has.
	changes, posted int
	deleted         bool
}

// New returns a loop that has yet to hear from the fleet.
func New(c Config) *Loop {
	return &Loop{
		Config: c, begun: make(chan struct{}), left: make(chan struct{}),
		counts:   fleet.NewBoard(c.Store, fleet.CountsTopic),
		presence: presence{board: fleet.NewBoard(c.Store, presenceTopic), id: c.ID, round: c.Every, log: c.Log},
		relayed:  [...]*fleet.Board{fleet.NewBoard(c.Store, fleet.CountsTopic), fleet.NewBoard(c.Store, presenceTopic)},
		tail:     spool.NewTail(c.LogFolder), own: map[string]*ownFile{}, cutOff: true, dice: rand.New(rand.NewPCG(c.Seed, 0)),
	}
}

// CutOff reports whether the server is pacing on its own share.
func (l *Loop) CutOff() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cutOff
}

// Run starts a round whenever the clock is a multiple of their length, and so
// at every midnight, and relays halfway through it, until ctx ends or the server leaves.
func (l *Loop) Run(ctx context.Context) {
	for l.Round(ctx); !l.HasBegun(); l.Round(ctx) {
		if !l.pause(ctx, 5*time.Millisecond) { // for the first snapshot
			return
		}
	}
	for ; ; l.Round(ctx) {
		start := l.Now().Truncate(l.Every)
		if !l.pause(ctx, start.Add(l.Every/2).Sub(l.Now())) {
			return
		}
		go l.Relay(ctx)
		if !l.pause(ctx, start.Add(l.Every).Sub(l.Now())) {
			return
		}
	}
}

// pause reports whether the loop is to go on. It is at most a round, however the clock is set.
func (l *Loop) pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-l.left:
		return false
	case <-time.After(min(length, l.Every)):
		return true
	}
}

// Begun is closed once the first round has started.
func (l *Loop) Begun() <-chan struct{} { return l.begun }

// HasBegun reports whether [Loop.Begun] is closed.
func (l *Loop) HasBegun() bool {
	select {
	case <-l.begun:
		return true
	default:
		return false
	}
}

var errSlow = errors.New("the store is slow to answer")

// Round exchanges counts and then gives lines their allowances. It waits at
// most half a round for the store.
func (l *Loop) Round(ctx context.Context) {
	s := l.Acquire()
	if s == nil {
		return
	}
	s.Release() // another may be in use by the time that the store answers
	outcome := make(chan error, 1)
	if l.exchanging.TryLock() {
		go func() {
			err := l.exchange(ctx)
			l.exchanging.Unlock()
			outcome <- err
		}()
	}
	err := errSlow
	select {
	case err = <-outcome:
	case <-time.After(l.Every / 2):
	case <-ctx.Done():
		return
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if s = l.Acquire(); s == nil { // under the lock, or a request could have switched to a later one
		return
	}
	defer s.Release()
	first := !l.HasBegun()
	switch {
	case err != nil && (first || !l.cutOff):
		l.Log.Warn("cannot exchange counts with the fleet; pacing on this server's own share", "error", err)
	case err == nil && !first && l.cutOff:
		l.Log.Info("exchanging counts with the fleet")
	}
	l.cutOff = err != nil
	if l.startRound(s); first {
		close(l.begun)
	}
}

// Leave takes the server out of the fleet, once it has stopped serving and has
// shipped what it could. If that fails, the fleet soon misses it anyway.
func (l *Loop) Leave(ctx context.Context) {
	close(l.left)
	l.exchanging.Lock() // for good
	l.saved = time.Time{}
	if l.exchange(ctx) == nil {
		_ = l.presence.board.Withdraw(ctx, l.ID)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tail.Close()
}
