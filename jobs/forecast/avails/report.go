package avails

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/jobs/forecast/supply"
)

// sums are a day's amounts over the market's lots.
type sums struct {
	matched, available, possible float64
	contenders                   map[int64]*stake
}

type stake struct{ overlap, atRisk float64 }

// report fills in an answer, given what the proposal can have of each of its lots.
func (s *solver) report(answer *Answer, got []float64) {
	days := make([]sums, len(answer.Days))
	for i := range days {
		days[i].contenders = map[int64]*stake{}
	}
	var all sums
	blocked := make([]float64, len(s.Lots)) // possible, and not available
	for i, number := range s.proposal.Lots {
		lot := &s.Lots[number]
		matched := s.proposal.Part * lot.Once
		possible := [...]float64{ad.Sponsorship: matched, ad.Guaranteed: s.proposal.Most(lot), ad.PricePriority: got[i], ad.House: got[i]}[s.Priority]
		blocked[number] = possible - got[i]
		for _, to := range [...]*sums{&days[s.proposal.DayOf(lot)], &all} {
			to.matched, to.available, to.possible = to.matched+matched, to.available+got[i], to.possible+possible
		}
	}
	s.addOverlaps(days)
	s.addRisks(days, blocked)

	// Lots may stand for others, so they give only the parts of what is matched.
	matched := s.Matched(s.proposal)
	var exact sums
	for i := range days {
		sampled := &days[i]
		if sampled.matched == 0 {
			sampled = &all
		}
		scale := decision.Ratio(matched[i], sampled.matched)
		day := &answer.Days[i]
		day.Matched = extend(&exact.matched, matched[i])
		day.Possible = min(day.Matched, extend(&exact.possible, sampled.possible*scale))
		day.Available = min(day.Possible, extend(&exact.available, sampled.available*scale))
		answer.Total.Matched += day.Matched
		answer.Total.Possible += day.Possible
		answer.Total.Available += day.Available
	}

	taken := min(1, max(0, decision.Ratio(float64(s.Goal-answer.Total.Available), float64(answer.Total.Possible-answer.Total.Available))))
	all.contenders = map[int64]*stake{}
	for i, day := range days {
		scale := decision.Ratio(matched[i], day.matched)
		for id, has := range day.contenders {
			has.overlap, has.atRisk = has.overlap*scale, has.atRisk*scale
			total := all.stakeOf(id)
			total.overlap, total.atRisk = total.overlap+has.overlap, total.atRisk+has.atRisk
		}
		answer.Days[i].Contenders = day.list(taken)
	}
	answer.Total.Contenders = all.list(taken)
}

// extend adds to a sum, and returns the amount rounded so that all such add up to the sum rounded.
func extend(sum *float64, amount float64) int64 {
	before := math.Round(*sum)
	*sum += amount
	return int64(math.Round(*sum) - before)
}

func (s *sums) stakeOf(id int64) *stake {
	if s.contenders[id] == nil {
		s.contenders[id] = new(stake)
	}
	return s.contenders[id]
}

// publicID returns the id under which the asker may see a line.
func (s *solver) publicID(c *supply.Claim) int64 {
	if c.Seller != s.Network {
		return 0
	}
	return c.ID
}

// list returns the contenders, who lose a part of what they have at risk.
func (s *sums) list(taken float64) (contenders []Contender) {
	for _, id := range slices.Sorted(maps.Keys(s.contenders)) {
		has := s.contenders[id]
		if c := (Contender{ID: id, Overlap: int64(math.Round(has.overlap)), Loses: int64(math.Round(has.atRisk * taken))}); c.Overlap+c.Loses > 0 {
			contenders = append(contenders, c)
		}
	}
	slices.SortStableFunc(contenders, func(a, b Contender) int {
		return cmp.Or(cmp.Compare(b.Loses, a.Loses), cmp.Compare(b.Overlap, a.Overlap))
	})
	return contenders
}

// addOverlaps spreads each booked line evenly over its own supply, and notes what falls on the proposal's.
func (s *solver) addOverlaps(days []sums) {
	shared := make([]float64, len(days))
	for _, c := range s.Claims {
		if c == s.proposal {
			continue
		}
		clear(shared)
		var supply, limit float64
		for _, i := range c.Lots {
			lot := &s.Lots[i]
			most := c.Part * lot.Once
			if c.Priority == ad.Guaranteed {
				most = c.Most(lot)
			}
			if supply += most; s.wanted[i] {
				shared[s.proposal.DayOf(lot)] += most
			}
		}
		for day := range c.DayCount() {
			limit += c.DemandOn(day)
		}
		for day, most := range shared {
			if most > 0 {
				days[day].stakeOf(s.publicID(c)).overlap += most * min(1, min(c.Demand(), limit)/supply)
			}
		}
	}
}

// addRisks divides what is blocked of each lot among those who hold it. The flow
// is at its maximum, so none of them has anywhere else to go. Guaranteed lines
// give way first, and then sponsorships, if the proposal is one.
func (s *solver) addRisks(days []sums, blocked []float64) {
	held := make([]float64, len(s.Lots))
	for _, h := range s.holdings {
		held[h.lot] += impressions(s.network.Flow(h.edge))
	}
	charge := func(c *supply.Claim, lot uint32, amount float64) {
		if amount > 0 {
			days[s.proposal.DayOf(&s.Lots[lot])].stakeOf(s.publicID(c)).atRisk += amount
		}
	}
	for _, h := range s.holdings {
		charge(h.claim, h.lot, impressions(s.network.Flow(h.edge))*min(1, decision.Ratio(blocked[h.lot], held[h.lot])))
	}
	sponsors := slices.DeleteFunc(slices.Clone(s.Claims), func(c *supply.Claim) bool { return c.Priority != ad.Sponsorship })
	sponsored := make([]float64, len(s.Lots))
	for _, c := range sponsors {
		for _, lot := range c.Lots {
			sponsored[lot] += c.Part
		}
	}
	for _, c := range sponsors {
		for _, lot := range c.Lots {
			if s.wanted[lot] && s.Priority == ad.Sponsorship {
				charge(c, lot, (blocked[lot]-held[lot])*decision.Ratio(c.Part, sponsored[lot]))
			}
		}
	}
}
