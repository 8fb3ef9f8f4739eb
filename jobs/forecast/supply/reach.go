package supply

import (
	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/snapshot"
)

// enoughPeriods is for how many of a cap's periods viewers are followed, if the flight is longer.
const enoughPeriods = 4

// reach returns the part of a capped line's requests, which are those of some
// classes, that it could have if it took all that its cap allows.
func (inv *Inventory) reach(s *snapshot.Snapshot, b snapshot.Booking, classes []uint32) float64 {
	period := adlog.Millis(b.Cap.Period.Milliseconds())
	week := adlog.Millis(len(inv.Projection.Days)) * dayLength
	clock := s.Clock(b.Seller, inv.Start().Time())
	sinceStart := func(day daypart.Day) adlog.Millis {
		return adlog.Millis(day-clock.Day)*dayLength - adlog.Millis(clock.MinuteOfDay())*minuteLength
	}
	from := max(0, sinceStart(b.Flight.First))
	to := min(sinceStart(b.Flight.Last)+dayLength, inv.End()-inv.Start(), from+max(week, enoughPeriods*period))
	shares := inv.sharesOf(s, b.Seller, inv.Start()+(from+to)/2, classes)

	var wanted, allowed float64
	var visits []Visit
	var served []adlog.Millis
	for i, visit := range inv.Visits {
		if shares[inv.ClassOf[visit.StandIn]] > 0 {
			visits = append(visits, visit)
		}
		if len(visits) == 0 || i+1 < len(inv.Visits) && !inv.Visits[i+1].First {
			continue
		}
		served = served[:0]
		for start := from - from%week; start < to; start += week {
			if visit.Passing {
				served = served[:0]
			}
			for _, v := range visits {
				// A seller with a share meets each viewer less often, so its caps bite less.
				at, share := start+adlog.Millis(v.Offset), shares[inv.ClassOf[v.StandIn]]
				if at < from || at >= to || share < ad.WholeShare && scramble(uint64(at)^uint64(i)<<40)%uint64(ad.WholeShare) >= uint64(share) {
					continue
				}
				wanted += float64(v.Weight)
				if n := len(served) - b.Cap.Count; n < 0 || served[n] <= at-period {
					served, allowed = append(served, at), allowed+float64(v.Weight)
				}
			}
		}
		visits = visits[:0]
	}
	if wanted == 0 {
		return 1
	}
	return allowed / wanted
}

// sharesOf returns, by class, a seller's inventory share of some classes at a
// time. It is whole where the seller's rights are for other days.
func (inv *Inventory) sharesOf(s *snapshot.Snapshot, seller int64, at adlog.Millis, classes []uint32) []ad.Share {
	shares, known := make([]ad.Share, len(inv.Classes)), map[decision.Parties]ad.Share{}
	for _, class := range classes {
		parties := inv.Classes[class].Parties
		share, seen := known[parties]
		if !seen {
			share = ad.WholeShare
			for _, right := range parties.Rights(s, at) {
				if right.Seller == seller {
					share = right.Share
				}
			}
			known[parties] = share
		}
		shares[class] = share
	}
	return shares
}
