package health

import (
	"context"
	"fmt"
	"time"

	"example.com/sprocket/formats/datacenter"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/warehouse/catalog"
)

const rolledBack = "Ad servers are rolled back to an earlier catalog. Pauses and removals reach them, but other changes wait."

func heldBack(r rollout.Rollout) bool { return r.Held || r.Rejected != rollout.Rejection{} }

// Rollout checks that servers are free to take the latest snapshot.
func (h Home) Rollout(ctx context.Context, _ time.Time) ([]monitor.Finding, error) {
	var found findings
	state, err := rollout.Read(ctx, h.Files)
	if r := state.Rejected; r != (rollout.Rejection{}) {
		// The reason may name any network's rows.
		found.add(monitor.P2, "rollout-rejected", "", "Ad servers rejected revision %d at %s, and stay on revision %d: %s",
			r.Release.Position().Revision, monitor.Time(r.At), state.Stable.Position().Revision, r.Reason).Public = rolledBack
	}
	if state.Held {
		found.add(monitor.P3, "rolled-back", "", rolledBack).Public = rolledBack
	}
	return found, err
}

// lag reports whether whoever has a revision lacks a change that has had time to get there, and when that was made.
func (h Home) lag(ctx context.Context, revision uint32, now time.Time) (since string, behind bool, _ error) {
	changed, err := h.Catalog.ChangedAfter(ctx, revision)
	return monitor.Time(changed), !changed.IsZero() && now.Sub(changed) > longestLag, err
}

// Pushes checks that the catalog's changes are pushed, in a home that has ever been.
func (h Home) Pushes(ctx context.Context, now time.Time) ([]monitor.Finding, error) {
	live, err := snapshot.Live(ctx, h.Files)
	if err != nil || live.Number == 0 {
		return nil, err
	}
	since, behind, err := h.lag(ctx, live.Position().Revision, now)
	if !behind {
		return nil, err
	}
	serving, err := h.serving(ctx, now)
	var found findings
	found.add(urgentIf(serving), "unpushed", "", "The catalog's changes since %s have not been pushed to ad servers.", since).Page = "/dags/quick-push"
	return found, err
}

// Replica checks the centre's replica, if it has one. It goes by the catalog's own
// revisions, so it needs no privilege and sees a replica that has stopped.
func (h Home) Replica(ctx context.Context, now time.Time) ([]monitor.Finding, error) {
	if h.Config.Catalog.Replica == "" {
		return nil, nil
	}
	replica, err := sqldb.NewReader(sqldb.Source{DSN: h.Config.Catalog.Replica})
	if err != nil {
		return nil, fmt.Errorf("catalog.replica: %w", err)
	}
	defer replica.Close()
	revision, err := catalog.RevisionOf(ctx, replica)
	if err != nil {
		return nil, fmt.Errorf("catalog.replica: %w", err)
	}
	var found findings
	since, behind, err := h.lag(ctx, revision, now)
	if behind {
		found.add(monitor.P2, "replica-lag", "", "The catalog's replica is at revision %d, and lacks the changes since %s.", revision, since)
	}
	return found, err
}

// Datacenters checks each datacenter and its servers by what its pusher last posted.
func (h Home) Datacenters(ctx context.Context, now time.Time) ([]monitor.Finding, error) {
	statuses, err := datacenter.NewBoard(h.Files).Statuses(ctx)
	if err != nil {
		return nil, err
	}
	var found findings
	for _, s := range statuses {
		// What was wrong when it was last heard of is not known to be mended.
		found.ofServers(s.Servers, s.Seen)
		if s.Silent(now) {
			found.add(monitor.P1, "datacenter-cut-off", s.Name, "Datacenter %s has been silent since %s. Pauses may not reach it, nor its logs the centre.",
				s.Name, monitor.Time(s.Seen))
		}
		if err := h.followsCatalog(ctx, s, &found); err != nil {
			return found, err
		}
	}
	return found, nil
}

// followsCatalog finds the first step at which changes stop on their way to a datacenter's servers.
func (h Home) followsCatalog(ctx context.Context, s datacenter.Status, found *findings) error {
	if s.Held {
		found.add(monitor.P3, "rolled-back", s.Name, "Datacenter %s is rolled back to an earlier catalog.", s.Name)
	}
	if s.Problem != "" {
		found.add(monitor.P2, "datacenter-problem", s.Name, "Datacenter %s: %s", s.Name, s.Problem)
		return nil
	}
	since, behind, err := h.lag(ctx, s.Replica, s.Seen)
	if behind {
		found.add(monitor.P2, "replica-lag", s.Name, "The replica of datacenter %s is at revision %d, and lacks the changes since %s. Pauses do not reach its servers.",
			s.Name, s.Replica, since)
	}
	if err != nil || behind {
		return err
	}
	for _, server := range lagging(s.Servers, s.Stable, s.Seen) {
		since, behind, err := h.lag(ctx, server.Revision, s.Seen)
		if err != nil {
			return err
		}
		if name := server.ID.Server(); behind {
			found.add(monitor.P2, "server-behind", name, "Ad server %s of datacenter %s is on revision %d, and lacks the changes since %s.",
				name, s.Name, server.Revision, since)
		}
	}
	return nil
}
