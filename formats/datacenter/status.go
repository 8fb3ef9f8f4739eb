// Package datacenter is what datacenters and the centre tell each other through
// the central store: each pusher posts its [Status], and reads the latest [Order].
package datacenter

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/internal/store"
)

const version = 1

// Status is what a pusher says of its datacenter.
type Status struct {
	Name string    `json:"-"`
	Seen time.Time `json:"-"` // by the central store's clock

	Version int `json:"version"`
	// The revisions of its catalog's replica, of its latest snapshot, and of the one that is stable.
	Replica uint32 `json:"replica"`
	Pushed  uint32 `json:"pushed"`
	Stable  uint32 `json:"stable"`
	// Held says that it is rolled back.
	Held    bool             `json:"held,omitzero"`
	Servers []rollout.Server `json:"servers,omitempty"`
	// Problem says why changes of the catalog do not reach its servers, or their logs the centre, if the pusher knows.
	Problem string `json:"problem,omitempty"`
}

// Silent reports whether the datacenter is cut off, or its pusher is down.
func (s Status) Silent(now time.Time) bool { return now.Sub(s.Seen) >= rollout.Silence }

// State says in a word how the datacenter stands to the revision that the centre last pushed.
func (s Status) State(central uint32, now time.Time) string {
	switch {
	case s.Silent(now):
		return "silent"
	case s.Held:
		return "held"
	case s.Stable < central:
		return "behind"
	}
	return "current"
}

// Alive returns the servers that were running when it last posted.
func (s Status) Alive() []rollout.Server {
	return slices.DeleteFunc(slices.Clone(s.Servers), func(server rollout.Server) bool { return !server.Alive(s.Seen) })
}

// Board is where pushers post. It is for one goroutine.
type Board struct{ *fleet.Board }

// NewBoard opens the central store's board.
func NewBoard(central store.Store) Board { return Board{fleet.NewBoard(central, "datacenters")} }

// PostStatus replaces what was said of a datacenter before.
func (b Board) PostStatus(ctx context.Context, status Status) error {
	status.Version = version
	return b.PostJSON(ctx, fleet.ID(status.Name), status)
}

// Statuses returns each datacenter's latest, by name.
func (b Board) Statuses(ctx context.Context) ([]Status, error) {
	posts, err := b.Read(ctx)
	statuses := make([]Status, len(posts))
	for i, post := range posts {
		s := &statuses[i]
		if err := frame.DecodeJSON(post.Data, version, s); err != nil {
			*s = Status{Problem: "its post cannot be read: " + err.Error()}
		}
		s.Name, s.Seen = string(post.From), post.Written
	}
	return statuses, err
}

// HeardUntil returns the time from which a datacenter's logs may be missing, or now.
// One that has been cut off is heard again well before its servers have shipped them all.
func (b Board) HeardUntil(ctx context.Context, now time.Time) (time.Time, error) {
	statuses, err := b.Statuses(ctx)
	times := []time.Time{now}
	for _, s := range statuses {
		if s.Silent(now) {
			times = append(times, s.Seen)
		}
		for _, server := range s.Alive() {
			if !server.Unshipped.IsZero() {
				times = append(times, server.Unshipped)
			}
		}
	}
	return slices.MinFunc(times, time.Time.Compare), err
}

// Forget takes a datacenter that is gone for good off the board, so that nothing waits for its logs.
func (b Board) Forget(ctx context.Context, name string, now time.Time) error {
	statuses, err := b.Statuses(ctx)
	switch i := slices.IndexFunc(statuses, func(s Status) bool { return s.Name == name }); {
	case err != nil:
		return err
	case i < 0:
		return fmt.Errorf("there is no datacenter %q", name)
	case !statuses[i].Silent(now):
		return fmt.Errorf("%s is still in touch: stop its servers and then its pusher first", name)
	}
	return b.Withdraw(ctx, fleet.ID(name))
}
