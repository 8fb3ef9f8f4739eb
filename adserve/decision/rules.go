package decision

import (
	"slices"
	"strings"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/snapshot"
)

// seller is a network that has the right to sell a request.
type seller struct {
	id                           int64
	clock                        daypart.Clock
	ownerShare, distributorShare ad.Share
	inventoryShare               ad.Share
}

// findSellers applies the rules of rights.
func (r *Response) findSellers(s *snapshot.Snapshot, video Presence) {
	owner, distributor, now := r.Context.Owner, r.Context.Distributor, r.Context.RequestTime.Time()
	if r.sellers, r.ownerUnknown = r.sellers[:0], video == Pending; r.ownerUnknown {
		return
	}
	if r.UnknownVideo {
		for a := range s.Agreements(distributor, snapshot.AnyOwner) {
			if a.Owner != distributor && a.Dates.Has(s.Clock(a.Owner, now).Day) {
				r.ownerUnknown = true
				return
			}
		}
	}
	ownersClock := s.Clock(owner, now)
	if owner == distributor {
		r.sellers = append(r.sellers, seller{id: owner, clock: ownersClock, inventoryShare: ad.WholeShare})
	}
	for a := range s.Agreements(distributor, owner) {
		// A network in all three roles needs no agreement, and is bound by none.
		if a.Dates.Has(ownersClock.Day) && (owner != distributor || a.Seller != owner) {
			r.sellers = append(r.sellers, seller{a.Seller, s.Clock(a.Seller, now), a.OwnerShare, a.DistributorShare, a.InventoryShare})
		}
	}
}

// competes draws whether this request is among the seller's share.
func (r *Response) competes(s *seller) bool {
	if r.hindsight != nil {
		return r.hindsight.competed(s)
	}
	return s.inventoryShare == ad.WholeShare || ad.Share(r.dice.Uint32N(uint32(ad.WholeShare))) < s.inventoryShare
}

// verdict is the first rule that keeps a line from a request, if any does.
type verdict uint8

const (
	eligible verdict = iota
	paused
	ownerUnknown
	noRights
	noInventory
	nothingToPlay
	notStarted
	ended
	outsideDayparts
	notTargeted
	held
	tooLong
	competitorInPod
	capped
)

// judge applies every rule to a line, whose seller is nil if it has no rights.
// Rules that depend on what has been delivered (goals, pacing, frequency caps)
// belong after targeting, where they see only the lines that want the request.
func (r *Response) judge(line snapshot.Line, by *seller) verdict {
	switch {
	case line.Paused:
		return paused
	case r.ownerUnknown:
		return ownerUnknown
	case by == nil:
		return noRights
	case by.inventoryShare == 0:
		return noInventory
	case line.Creatives() == 0:
		return nothingToPlay
	case by.clock.Day < line.Flight.First:
		return notStarted
	case by.clock.Day > line.Flight.Last:
		return ended
	case !slices.ContainsFunc(line.Dayparts(), func(s daypart.Span) bool { return s.Has(by.clock.Minute) }):
		return outsideDayparts
	case !r.facts.Satisfy(line):
		return notTargeted
	case r.pacer.holds(line) || r.hindsight != nil && r.heldThen(line):
		return held
	case r.usableCreatives(line) == 0:
		return tooLong
	case r.hasCompetitorOf(line):
		return competitorInPod
	case line.Cap.Count > 0 && !r.capAllows(line): // last, since a history may be dear to fetch
		return capped
	}
	return eligible
}

// withinShare draws whether this request is among an eligible line's share. The
// shares of a request's sponsorships lie end to end round a circle, and those
// that cover one random point play. So two of 50% leave nothing between them.
func (r *Response) withinShare(line snapshot.Line) bool {
	if line.Priority != ad.Sponsorship {
		return true
	}
	if r.hindsight != nil {
		return r.coveredThen(line)
	}
	covers := r.untilSponsor < line.Share
	r.untilSponsor = (r.untilSponsor + ad.WholeShare - line.Share) % ad.WholeShare
	return covers
}

// usable reports whether a line's ith creative fits the time left and is not in the pod already.
func (r *Response) usable(line snapshot.Line, i int) bool {
	for n := range r.Ads {
		if chosen := &r.Ads[n]; chosen.LineItem == line.ID && chosen.creative == i {
			return false
		}
	}
	return line.Duration(i) <= r.timeLeft
}

func (r *Response) usableCreatives(line snapshot.Line) (count int) {
	for i := range line.Creatives() {
		if r.usable(line, i) {
			count++
		}
	}
	return count
}

func (r *Response) hasCompetitorOf(line snapshot.Line) bool {
	for n := range r.Ads {
		chosen := r.Ads[n].line
		if line.Industry() != "" && strings.EqualFold(chosen.Industry(), line.Industry()) && !strings.EqualFold(chosen.Advertiser(), line.Advertiser()) {
			return true
		}
	}
	return false
}
