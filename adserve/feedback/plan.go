package feedback

import (
	"math"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
)

// Pacer returns the pacer of a snapshot that the caller holds. It allocates
// nothing and takes no lock, but for the first call about a snapshot that was not prepared.
func (l *Loop) Pacer(s *snapshot.Snapshot) *decision.Pacer {
	if p := l.pacerOf(s); p != nil {
		return p
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.pacerOf(s); p != nil {
		return p
	}
	inUse := l.Acquire()
	if inUse != nil {
		defer inUse.Release()
	}
	if s != inUse { // the request is a straggler, and must not take the allowances back to its snapshot
		return decision.NewServingPacer(s)
	}
	return l.switchTo(s)
}

// Prepare plans a snapshot's lines while requests still use the one before, so that
// none waits for that. It leaves the one before no allowance: switch at once.
func (l *Loop) Prepare(s *snapshot.Snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current.Load() != nil { // the first is planned by the first round, before the server listens
		l.switchTo(s)
	}
}

func (l *Loop) pacerOf(s *snapshot.Snapshot) *decision.Pacer {
	for _, p := range [...]*pacing{l.current.Load(), l.previous.Load()} {
		if p != nil && p.snapshot == s {
			return p.Pacer
		}
	}
	return nil
}

// switchTo goes on with the round in progress on another snapshot. The caller holds mu.
func (l *Loop) switchTo(s *snapshot.Snapshot) *decision.Pacer {
	next, earlier := &pacing{s, decision.NewServingPacer(s)}, l.current.Load()
	if l.plan(s, next.Pacer); earlier != nil {
		next.Succeed(earlier.Pacer)
	}
	l.previous.Store(earlier)
	l.current.Store(next)
	return next.Pacer
}

// startRound gives the lines of the snapshot in use new allowances. The caller holds mu.
func (l *Loop) startRound(s *snapshot.Snapshot) {
	switch current := l.current.Load(); {
	case current == nil:
		l.switchTo(s)
	case current.snapshot != s && l.pacerOf(s) != nil: // the next has just been prepared, and planned
	case current.snapshot != s:
		l.plan(s, l.switchTo(s))
	default:
		l.previous.Store(nil)
		l.plan(s, current.Pacer)
	}
}

// plan works out a pacer's allowances from all that is known now. The caller holds mu.
func (l *Loop) plan(s *snapshot.Snapshot, p *decision.Pacer) {
	p.Mark()
	l.readLog(s)

	l.view.mu.Lock()
	defer l.view.mu.Unlock()
	round := decision.Round{Start: l.Now(), Length: l.Every, Seed: l.dice.Uint64()}
	switch {
	case l.cutOff:
		round.Share = l.place.Share
		l.view.ledger.Add(s, l.unshared, l.place.others())
		l.guessed.Add(l.unshared)
		l.unshared = fleet.Tally{}
	case !l.place.newcomer:
		round.Share, round.Lagging = 1/float64(l.place.Servers), l.place.Servers > 1
	}
	p.Plan(l.view.ledger, round)
}

// others returns how many ads the rest of the fleet serves for each of this
// server's. It has few binary places, so that a guess can be taken back exactly.
func (p place) others() float64 {
	if p.Share == 0 {
		return 0
	}
	return math.Round((1/p.Share-1)*1024) / 1024
}

// readLog counts what the server has logged since the last call. The caller holds mu.
func (l *Loop) readLog(s *snapshot.Snapshot) {
	news := map[string]*fleet.Tally{}
	err := l.tail.Read(func(name string, deleted bool) func(*adlog.Record) {
		if l.own[name] == nil {
			l.own[name] = new(ownFile)
		}
		tally := new(fleet.Tally)
		l.own[name].deleted, news[name] = deleted, tally
		return func(r *adlog.Record) {
			if tally.Count(r, l.ExpireAfter); r.Event == ad.Request && !r.IsProbe() {
				l.requests++
			}
		}
	})
	if err != nil {
		l.Log.Error("cannot read this server's log for its counts", "error", err)
	}
	if l.view == nil {
		l.restore(s)
	}
	l.view.mu.Lock()
	defer l.view.mu.Unlock()
	for name, tally := range news {
		if !tally.Empty() {
			l.view.addOwn(s, name, *tally)
			l.unshared.Add(*tally)
			l.own[name].changes++
		}
	}
}
