package supply

import (
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/snapshot"
)

// calendar cuts the time to come into periods, at every midnight of every owner
// and seller. So no flight, agreement or daily goal changes within one.
type calendar struct {
	snapshot *snapshot.Snapshot
	bounds   []adlog.Millis           // one more than the periods
	days     map[string][]daypart.Day // by zone, then period
	sellers  map[int64]bool           // those that have promised lines
	draws    map[decision.Parties]drawsByDay
}

// draw is one way in which the lottery of inventory shares can fall.
type draw struct {
	sellers []int64
	chance  float64
}

func newCalendar(s *snapshot.Snapshot, inv *Inventory, now adlog.Millis) *calendar {
	start, end := min(max(now, inv.Start()), inv.End()), inv.End()
	c := &calendar{
		snapshot: s, bounds: []adlog.Millis{start, end},
		days: map[string][]daypart.Day{}, sellers: map[int64]bool{}, draws: map[decision.Parties]drawsByDay{},
	}
	inZone := map[string]int64{} // any one network, as all in a zone share their midnights
	for _, line := range inv.Lines {
		inZone[s.Zone(line.Seller).String()], c.sellers[line.Seller] = line.Seller, true
	}
	for _, class := range inv.Classes {
		inZone[s.Zone(class.Owner).String()] = class.Owner
	}
	for _, network := range inZone {
		for at := nextMidnight(s, network, start); at < end; at = nextMidnight(s, network, at) {
			c.bounds = append(c.bounds, at)
		}
	}
	slices.Sort(c.bounds)
	c.bounds = slices.Compact(c.bounds)
	return c
}

// nextMidnight returns the first minute after a time at which a network's date is later.
func nextMidnight(s *snapshot.Snapshot, network int64, after adlog.Millis) adlog.Millis {
	const longestDay = 26 * 60
	from := after.Time().Truncate(time.Minute)
	today := s.Clock(network, from).Day
	minutes := sort.Search(longestDay, func(n int) bool { return s.Clock(network, from.Add(time.Duration(n)*time.Minute)).Day > today })
	return adlog.Millis(from.Add(time.Duration(minutes) * time.Minute).UnixMilli())
}

func (c *calendar) periods() int { return len(c.bounds) - 1 }

// periodAt returns the period in which a time falls: -1 before the first.
func (c *calendar) periodAt(at adlog.Millis) int {
	return sort.Search(len(c.bounds), func(i int) bool { return c.bounds[i] > at }) - 1
}

// daysOf returns a network's date in each period.
func (c *calendar) daysOf(network int64) []daypart.Day {
	zone := c.snapshot.Zone(network).String()
	if c.days[zone] == nil {
		for _, start := range c.bounds[:c.periods()] {
			c.days[zone] = append(c.days[zone], c.snapshot.Clock(network, start.Time()).Day)
		}
	}
	return c.days[zone]
}

// drawsByDay is who may compete for some parties' requests. Agreements run on the owner's clock.
type drawsByDay struct {
	ownersDays []daypart.Day // by period
	draws      [][]draw      // from the first of those
}

func (d drawsByDay) in(period int32) []draw { return d.draws[d.ownersDays[period]-d.ownersDays[0]] }

func (c *calendar) drawsOf(parties decision.Parties) drawsByDay {
	d, known := c.draws[parties]
	if known {
		return d
	}
	d.ownersDays = c.daysOf(parties.Owner)
	var last []decision.Right
	var draws []draw
	for day := d.ownersDays[0]; day <= d.ownersDays[len(d.ownersDays)-1]; day++ {
		period, _ := slices.BinarySearch(d.ownersDays, day)
		rights := slices.DeleteFunc(parties.Rights(c.snapshot, c.bounds[period]), func(r decision.Right) bool { return !c.sellers[r.Seller] })
		if draws == nil || !slices.Equal(rights, last) {
			draws, last = drawsAmong(rights), rights
		}
		d.draws = append(d.draws, draws)
	}
	c.draws[parties] = d
	return d
}

// drawsAmong lists every outcome of the lottery until there are mostDraws. For
// each further seller, it lets a random part of those stand for its share.
func drawsAmong(rights []decision.Right) []draw {
	const mostDraws = 64
	draws, dice := []draw{{chance: 1}}, rand.New(rand.NewPCG(0, 0))
	for _, right := range rights {
		share, count := float64(right.Share)/float64(ad.WholeShare), len(draws)
		owed := 0.0
		for _, i := range dice.Perm(count) {
			d := &draws[i]
			in := append(slices.Clip(d.sellers), right.Seller)
			if share > 0 && share < 1 && count < mostDraws {
				won := draw{in, d.chance * share}
				d.chance -= won.chance
				draws = append(draws, won)
			} else if owed += d.chance * share; owed > d.chance/2 {
				d.sellers, owed = in, owed-d.chance
			}
		}
	}
	return draws
}

// shareOf returns the chance that a seller competes.
func shareOf(seller int64, draws []draw) (chance float64) {
	for _, d := range draws {
		if slices.Contains(d.sellers, seller) {
			chance += d.chance
		}
	}
	return chance
}
