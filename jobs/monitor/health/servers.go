package health

import (
	"context"
	"slices"
	"time"

	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/jobs/monitor"
)

const (
	// A server is in trouble if one answer in tolerance was bad lately, and at least fewestBad were.
	tolerance, fewestBad = 100, 5
	// It is as good as down if one in grave was.
	grave = 10
	// longestUnshipped lets the store be away for a moment.
	longestUnshipped = 10 * time.Minute
	// startingFor is how long a new server may take to copy a snapshot.
	startingFor = time.Minute
)

// Servers checks the ad servers that are in no datacenter.
func (h Home) Servers(ctx context.Context, now time.Time) ([]monitor.Finding, error) {
	servers, err := rollout.NewBoard(h.Files).Servers(ctx)
	if err != nil || len(servers) == 0 {
		return nil, err
	}
	var found findings
	found.ofServers(servers, now)

	if state, err := rollout.Read(ctx, h.Files); err != nil || heldBack(state) { // then they are meant to be behind
		return found, err
	}
	due, pushed, err := snapshot.LiveAt(ctx, h.Files, now.Add(-longestLag))
	for _, s := range lagging(servers, due.Position().Revision, now) {
		lacks := "quick push"
		if s.Revision < due.Base.Revision {
			lacks = "snapshot"
		}
		found.add(monitor.P2, "server-behind", s.ID.Server(), "Ad server %s is on revision %d. It lacks the %s of revision %d, made at %s.",
			s.ID.Server(), s.Revision, lacks, due.Position().Revision, monitor.Time(pushed))
	}
	return found, err
}

// lagging returns the servers that have had time to take a revision, and have not.
func lagging(servers []rollout.Server, revision uint32, now time.Time) []rollout.Server {
	return slices.DeleteFunc(slices.Clone(servers), func(s rollout.Server) bool {
		return !s.Alive(now) || s.Revision >= revision || now.Sub(s.Started) < startingFor
	})
}

func anyAlive(servers []rollout.Server, now time.Time) bool {
	return slices.ContainsFunc(servers, func(s rollout.Server) bool { return s.Alive(now) })
}

func (h Home) serving(ctx context.Context, now time.Time) (bool, error) {
	servers, err := rollout.NewBoard(h.Files).Roll(ctx)
	return anyAlive(servers, now), err
}

// ofServers judges a group of servers by their posts. One that was told to stop has left none.
func (f *findings) ofServers(servers []rollout.Server, now time.Time) {
	alive := map[string]bool{} // by name, as a dead run's post may outlast a restart
	for _, s := range servers {
		if s.Alive(now) {
			alive[s.ID.Server()] = true
			f.ofLiving(s, now)
		}
	}
	for _, s := range servers {
		switch name := s.ID.Server(); {
		case alive[name]:
		case len(alive) == 0:
			f.add(monitor.P1, "server-down", name, "Ad server %s has been silent since %s, and no other is running.", name, monitor.Time(s.Seen))
		default:
			f.add(monitor.P2, "server-down", name, "Ad server %s has been silent since %s.", name, monitor.Time(s.Seen))
		}
	}
}

func (f *findings) ofLiving(s rollout.Server, now time.Time) {
	name, r := s.ID.Server(), s.Recent
	if s.Problem != "" {
		f.add(monitor.P2, "server-problem", name, "Ad server %s cannot follow the rollout: %s", name, s.Problem)
	}
	// A beacon that panics or is shed is among the failed too, so these are not added up.
	if priority, bad := judge(max(r.Failed, r.Errors, r.Shed), r.Answers); bad {
		f.add(priority, "server-errors", name, "Of the %d answers of ad server %s in the last %.0f minutes, %d were 5xx, %d panicked and %d were shed.",
			r.Answers, name, rollout.Lately.Minutes(), r.Failed, r.Errors, r.Shed)
	}
	if priority, bad := judge(r.Slow, r.Answers); bad {
		f.add(priority, "server-slow", name, "Of the %d answers of ad server %s in the last %.0f minutes, %d took more than %v.",
			r.Answers, name, rollout.Lately.Minutes(), r.Slow, rollout.Promised)
	}
	if !s.Unshipped.IsZero() && now.Sub(s.Unshipped) > longestUnshipped {
		f.add(monitor.P2, "logs-unshipped", name, "Ad server %s has shipped no logs since %s. They wait on its disk.", name, monitor.Time(s.Unshipped))
	}
	f.ofDisk(name, "the log of ad server "+name, s.Disk)
}

func judge(bad, all uint64) (_ monitor.Priority, trouble bool) {
	if bad < fewestBad || bad*tolerance < all {
		return 0, false
	}
	if bad*grave >= all {
		return monitor.P1, true
	}
	return monitor.P2, true
}
