package stage

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/snapshot"
)

const (
	// Errors have risen if one request in so many fails.
	requestsPerError = 100
	// leastEvidence is the fewest lost ads or live errors that chance does not account for.
	leastEvidence = 10
)

// fault is why a snapshot is unfit.
type fault string

func (f fault) Error() string { return string(f) }

// Rehearse answers a request as the server would, but logs and sends nothing.
type Rehearse func(*snapshot.Snapshot, *decision.Request, *decision.Response) error

// comparison replays the same requests, at the same time and with the same
// luck, on two snapshots. So a shift in traffic, a flight's end or a goal that
// is met cannot pass for a fault of the newer one.
type comparison struct {
	rehearse     Rehearse
	older, newer *snapshot.Snapshot
	rebooked     map[int64]bool // see rebookedLines

	requests, failed int
	filled, lost     int // lost is net of those gained
}

// replay counts against the newer snapshot only what the catalog's changes do not explain.
func (c *comparison) replay(requests []decision.Request, changes *snapshot.Changes) {
	var before, after decision.Response
	for i := range requests {
		request := &requests[i]
		if c.try(c.older, request, &before) != nil {
			continue
		}
		c.requests++
		c.filled += min(len(before.Ads), 1)
		switch err := c.try(c.newer, request, &after); {
		case errors.Is(err, decision.ErrUnknownSite):
			if changes.Sweeping <= c.older.Revision && !changes.Sites.Since(c.older.Revision, before.Context.Site) {
				c.failed++
			}
		case err != nil:
			c.failed++
		case slices.ContainsFunc(before.Ads, func(a decision.Ad) bool { return c.rebooked[a.LineItem] }) && !c.explained(&before, changes):
			c.lost++
		case worth(&after) != worth(&before) && !c.explained(&before, changes) && !c.explained(&after, changes):
			if worth(&after) < worth(&before) {
				c.lost++
			} else {
				c.lost--
			}
		}
	}
}

// rebookedLines returns the lines that pacing or caps would treat otherwise on the
// newer snapshot. A replay has no counts to show that by, so their ads count as lost.
func rebookedLines(older, newer *snapshot.Snapshot) map[int64]bool {
	limits := func(line snapshot.Line) snapshot.Booking {
		return snapshot.Booking{Goal: line.Goal, DailyGoal: line.DailyGoal, Pacing: line.Pacing, Model: line.Model, Cap: line.Cap}
	}
	rebooked, rest := map[int64]bool{}, newer.Lines()
	for _, line := range older.Lines() {
		for len(rest) > 0 && rest[0].ID < line.ID {
			rest = rest[1:]
		}
		if len(rest) > 0 && rest[0].ID == line.ID && limits(rest[0]) != limits(line) {
			rebooked[line.ID] = true
		}
	}
	return rebooked
}

func (c *comparison) try(s *snapshot.Snapshot, request *decision.Request, response *decision.Response) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			*response, err = decision.Response{}, fmt.Errorf("panic: %v", cause)
		}
	}()
	return c.rehearse(s, request, response)
}

// worth ranks no ad under unpaid ads, and those under paid ones: house ads must not hide a collapse.
func worth(r *decision.Response) int {
	if slices.ContainsFunc(r.Ads, func(a decision.Ad) bool { return a.Price > 0 }) {
		return 2
	}
	return min(len(r.Ads), 1)
}

// explained reports whether someone has edited anything that an answer rests on.
func (c *comparison) explained(r *decision.Response, changes *snapshot.Changes) bool {
	place, since := &r.Context, c.older.Revision
	if changes.PlaceSince(since, place) {
		return true
	}
	for _, s := range [...]*snapshot.Snapshot{c.older, c.newer} {
		for a := range s.Agreements(place.Distributor, snapshot.AnyOwner) {
			if (a.Owner == place.Owner || r.UnknownVideo) && changes.Agreements.Since(since, a.ID) {
				return true
			}
		}
	}
	return slices.ContainsFunc(r.Ads, func(a decision.Ad) bool {
		return changes.AdSince(since, a.Ad) || changes.RenditionSince(since, a.Media)
	})
}

// verdict returns a [fault] or nil.
func (c *comparison) verdict() error {
	switch {
	case c.failed > 0 && c.failed*requestsPerError >= c.requests:
		return fault(fmt.Sprintf("%d of %d replayed requests fail", c.failed, c.requests))
	case c.lost >= leastEvidence && 2*c.lost >= c.filled:
		return fault(fmt.Sprintf("%d of %d filled requests lose their ads, for no reason in the catalog", c.lost, c.filled))
	}
	return nil
}

// errorsRose compares a server's counts with what they were when it switched.
func errorsRose(then, now rollout.Counts) error {
	failed, requests := now.Errors-then.Errors, now.Requests-then.Requests
	usual := float64(then.Errors) / float64(max(then.Requests, 1))
	if failed >= leastEvidence && failed*requestsPerError >= requests && float64(failed) > 2*usual*float64(requests) {
		return fault(fmt.Sprintf("there were %d errors in %d requests", failed, requests))
	}
	return nil
}
