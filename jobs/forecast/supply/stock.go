package supply

import (
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/jobs/forecast/sample"
)

// stock is what each class comes to in each period.
type stock struct {
	holdings []holding
	starts   []uint32  // by class, and one more
	total    []float64 // of once, by class
}

// holding is one class's supply in one period.
type holding struct {
	period int32
	// once is the impressions of one ad in each request, and room those of all its places.
	once, room float32
}

func (s *stock) of(class uint32) []holding { return s.holdings[s.starts[class]:s.starts[class+1]] }

// supplyOf returns what a claim's classes come to on each of its days.
func (s *stock) supplyOf(c *Claim) []float32 {
	supply := make([]float32, c.DayCount())
	sums := make([]float64, len(supply))
	for _, class := range c.Classes.appendTo(nil) {
		for _, held := range s.of(class) {
			if day := c.dayOf[held.period]; c.Days.Has(day) {
				sums[day-c.Days.First] += float64(held.once)
			}
		}
	}
	for day, sum := range sums {
		supply[day] = float32(sum)
	}
	return supply
}

// replay is a day to come, with the period in which it starts.
type replay struct {
	*sample.FutureDay
	period int
}

func newStock(inv *Inventory, c *calendar) *stock {
	p := &inv.Projection
	replays := make([][]replay, len(p.Days)) // by source
	for i := range p.Future {
		day := &p.Future[i]
		replays[day.Source] = append(replays[day.Source], replay{day, c.periodAt(day.Start)})
	}
	members, most := inv.members(), 0
	for source, day := range p.Days {
		most += len(day.Requests) * len(replays[source])
	}
	s := &stock{
		holdings: make([]holding, 0, min(most, len(members)*c.periods())),
		starts:   make([]uint32, 1, len(members)+1), total: make([]float64, len(members)),
	}
	places := make([]int, c.periods()) // one past a period's latest holding
	for class, standIns := range members {
		start := len(s.holdings)
		for _, r := range standIns {
			once, room := plays(&p.Rates, r.Request, int(inv.Classes[class].Places))
			for _, day := range replays[r.source] {
				period, at := day.period, day.Start+adlog.Millis(r.Offset)
				for c.bounds[period+1] <= at {
					period++
				}
				weight := day.Weight(r.Request)
				if period < 0 || weight*once == 0 {
					continue
				}
				if places[period] <= start {
					s.holdings = append(s.holdings, holding{period: int32(period)})
					places[period] = len(s.holdings)
				}
				held := &s.holdings[places[period]-1]
				held.once, held.room = held.once+float32(weight*once), held.room+float32(weight*room)
				s.total[class] += weight * once
			}
		}
		s.starts = append(s.starts, uint32(len(s.holdings)))
	}
	return s
}

// plays returns the impressions that a request brings with one ad, and with all its places filled.
func plays(rates *sample.Rates, r *sample.Request, places int) (once, room float64) {
	for position := places; position >= 1; position-- {
		once = rates.At(sample.PlaceOf(r.Slot, r.Device, position)).Impressions
		room += once
	}
	return once, room
}

type member struct {
	*sample.Request
	source int
}

// members returns the stand-ins of each class.
func (inv *Inventory) members() [][]member {
	counts := make([]int, len(inv.Classes))
	for _, class := range inv.ClassOf {
		counts[class]++
	}
	members, all := make([][]member, len(inv.Classes)), make([]member, len(inv.ClassOf))
	for class, count := range counts {
		members[class], all = all[:0:count], all[count:]
	}
	classes := inv.ClassOf
	for source, day := range inv.Projection.Days {
		for i := range day.Requests {
			members[classes[i]] = append(members[classes[i]], member{&day.Requests[i], source})
		}
		classes = classes[len(day.Requests):]
	}
	return members
}
