// Package adserve is the ad server: the HTTP tier around the decision.
//
// A server needs nobody. It decides from the last good snapshot on its own disk,
// keeps no state between a request and its beacons, and logs to that disk, from
// where it ships whenever the store can be reached.
package adserve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"example.com/sprocket/adserve/agent"
	"example.com/sprocket/adserve/geo"
	"example.com/sprocket/adserve/spool"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
)

const (
	// Starting waits this long for a snapshot, and stopping for the store.
	snapshotWait = time.Second
	shipWait     = 20 * time.Second
)

// Server is an ad server that has yet to start.
type Server struct {
	Config config.Config
	Store  store.Store
	// Name is that of its folder and its logs. Empty means the first of server-1,
	// server-2 and so on that is not running in the home.
	Name string
	Log  *slog.Logger
	// Now takes the place of the clock, if it is set.
	Now func() time.Time
}

// Serve answers on a listener until ctx ends. It then finishes the requests in
// hand and ships the log; what cannot be shipped waits for the next start.
func (s Server) Serve(ctx context.Context, listener net.Listener) (err error) {
	defer listener.Close()
	own, err := claimFolder(s.Config.Home.Servers(), s.Name)
	if err != nil {
		return err
	}
	defer own.lock.Close()

	// What runs beside requests outlives ctx, until they have drained.
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	defer stopBackground()
	id := fleet.NewID(own.name)
	h := &handler{now: s.Now, temp: own.path}
	h.front = newFront(&s.Config.Serve, s.Log, h.answer)
	shipper := s.shipping(own, id)
	if h.snapshots, err = s.stager(own, id, listener.Addr().String(), h.metrics, shipper.overdue); err != nil {
		return err
	}
	h.feedback = s.feedback(own, id, h)
	following := start(func() { h.snapshots.Run(background) })
	defer func() { stopBackground(); await(following, snapshotWait) }()

	if path := s.Config.Serve.GeoDatabase; path != "" {
		if h.places, err = geo.Open(s.Config.Home.Resolve(path)); err != nil {
			return err
		}
		defer h.places.Close()
	}
	if h.spool, err = spool.Open(ctx, own.log()); err != nil {
		return fmt.Errorf("open the log: %w", err)
	}
	defer h.spool.Close()
	go h.spool.Run(background, s.Log)
	h.agents = agent.NewReader()
	stopSharing, err := s.share(background, h)
	if err != nil {
		return err
	}
	defer stopSharing()

	shipper.spool = h.spool
	go h.feedback.Run(background)
	drained := make(chan struct{})
	shipped := start(func() {
		shipper.run(background, drained)
		h.feedback.Leave(background)
	})

	await(h.snapshots.Started(), snapshotWait) // spares the first requests a 503: the listener holds them meanwhile
	if first := h.snapshots.Acquire(); first != nil {
		first.Release()
		await(h.feedback.Begun(), snapshotWait)
	}
	s.Log.Info("listening", "url", "http://"+listener.Addr().String(), "name", own.name)
	err = errors.Join(h.serve(ctx, listener), h.spool.Stop())
	if close(drained); !await(shipped, shipWait) {
		s.Log.Warn("gave up waiting for the store; logs wait on this disk", "folder", own.path)
	}
	return err
}

func (s Server) clock() func() time.Time {
	if s.Now == nil {
		return time.Now
	}
	return s.Now
}

// start runs a function beside the caller, and closes a channel when it returns.
func start(run func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		run()
	}()
	return done
}

// await has a limit because a call into a hung file system cannot be cancelled.
func await(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
