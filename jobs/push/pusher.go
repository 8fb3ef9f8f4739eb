package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/sprocket/formats/datacenter"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

const (
	// pushEvery is the time from a full push to a quick one and back, as in the built-in DAGs.
	pushEvery = 15 * time.Minute
	// longestExchange ends a call into a link that has gone dead without a word.
	longestExchange = time.Minute
)

// Pusher pushes a datacenter's replica of the catalog to that datacenter's own
// store. No push waits for the centre: what it needs from there is copied beside it.
type Pusher struct {
	Name         string
	Replica      sqldb.Source
	Own, Central store.Store
	Temp         string
	Log          *slog.Logger
}

func (p Pusher) job(replica *catalog.Catalog) Job {
	return Job{Catalog: replica, readOnly: true, Files: p.Own, Temp: p.Temp, StartOver: true}
}

// Run pushes until ctx ends. Any number may run for one datacenter. While it waits
// for the replica, it already obeys the centre and tells it how things stand.
func (p Pusher) Run(ctx context.Context) {
	var beside sync.WaitGroup
	defer beside.Wait()
	l := &link{Pusher: p, board: datacenter.NewBoard(p.Central), newPlan: make(chan struct{}, 1)}
	beside.Go(func() { l.keepInTouch(ctx) })
	replica := p.awaitReplica(ctx)
	if replica == nil {
		return
	}
	defer replica.Close()
	l.replica.Store(replica)
	job := p.job(replica)
	beside.Go(func() { job.Follow(ctx, p.Log) })

	for ticker, full := time.NewTicker(pushEvery), false; ; {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-l.newPlan:
			_, err = job.Quick(ctx)
		case <-ticker.C:
			full = !full
			_, err = job.push(ctx, full)
		}
		if err != nil && ctx.Err() == nil {
			p.Log.Warn("cannot push", "error", err)
		}
	}
}

// awaitReplica returns nil if ctx ends first. It logs each problem once.
func (p Pusher) awaitReplica(ctx context.Context) *catalog.Catalog {
	for said := ""; ; {
		opening, cancel := context.WithTimeout(ctx, longestExchange)
		replica, err := catalog.Open(opening, p.Replica)
		cancel()
		if err == nil {
			return replica
		}
		if err.Error() != said && ctx.Err() == nil {
			said = err.Error()
			p.Log.Warn("waiting for catalog.replica", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followInterval):
		}
	}
}

// link is a pusher's dealings with the central store.
type link struct {
	Pusher
	replica atomic.Pointer[catalog.Catalog] // nil until it is open
	board   datacenter.Board
	newPlan chan struct{}
	tidied  bool
}

func (l *link) keepInTouch(ctx context.Context) {
	for ticker, failing := time.NewTicker(rollout.PostEvery), false; ; {
		err := l.exchange(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil && !failing {
			l.Log.Warn("out of touch with the centre", "error", err)
		} else if err == nil && failing {
			l.Log.Info("in touch with the centre again")
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

func (l *link) exchange(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longestExchange)
	defer cancel()
	if err := snapshot.CheckStore(ctx, l.Central); err != nil {
		return fmt.Errorf("at the centre: %w", err)
	}
	obeyErr := datacenter.Obey(ctx, l.Central, l.Own)
	return errors.Join(obeyErr, l.post(ctx), l.copyInputs(ctx))
}

func (l *link) post(ctx context.Context) error {
	err := l.board.PostStatus(ctx, l.status(ctx))
	// An earlier run's posts would stay for good. They go only now, since nothing
	// waits for the logs of a datacenter that has no post.
	if err == nil && !l.tidied {
		err = l.board.DropEarlier(ctx, fleet.ID(l.Name))
		l.tidied = err == nil
	}
	return err
}

// copyInputs brings what a snapshot holds besides the catalog: the plan, and the counts that rates come from.
func (l *link) copyInputs(ctx context.Context) error {
	copied, err := snapshot.CopyPlan(ctx, l.Central, l.Own)
	if copied {
		select {
		case l.newPlan <- struct{}{}:
		default:
		}
	}
	return errors.Join(err, fleet.CopySettled(ctx, l.Central, l.Own))
}

func (l *link) status(ctx context.Context) datacenter.Status {
	ctx, cancel := context.WithTimeout(ctx, rollout.Silence/2) // so that a hung replica is not taken for a cut link
	defer cancel()
	live, liveErr := snapshot.Live(ctx, l.Own)
	r, rolloutErr := rollout.Read(ctx, l.Own)
	servers, serversErr := rollout.NewBoard(l.Own).Servers(ctx)
	replica, replicaErr := uint32(0), errors.New("it has not been opened: see the pusher's log")
	if opened := l.replica.Load(); opened != nil {
		replica, replicaErr = opened.Revision(ctx)
	}
	status := datacenter.Status{
		Name: l.Name, Replica: replica, Pushed: live.Position().Revision, Stable: r.Stable.Position().Revision, Held: r.Held, Servers: servers,
	}
	late := slices.IndexFunc(servers, func(s rollout.Server) bool { return s.Alive(time.Now()) && !s.Unshipped.IsZero() })
	switch err := cmp.Or(liveErr, rolloutErr, serversErr); {
	case err != nil:
		status.Problem = "its store: " + err.Error()
	case replicaErr != nil:
		status.Problem = "its replica: " + replicaErr.Error()
	case r.Rejected != rollout.Rejection{}:
		status.Problem = fmt.Sprintf("revision %d was rejected: %s", r.Rejected.Release.Position().Revision, r.Rejected.Reason)
	case late >= 0:
		status.Problem = fmt.Sprintf("%s has yet to ship its logs since %s", servers[late].ID.Server(), servers[late].Unshipped.Format(time.RFC3339))
	}
	return status
}
