package supply

import (
	"slices"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/jobs/forecast/sample"
)

// Market is the supply to come and the promised lines' claims on it: a bipartite
// graph. All its amounts are impressions, at the observed share of ads that play.
type Market struct {
	Lots   []Lot
	Claims []*Claim // by id

	inventory *Inventory
	calendar  *calendar
	stock     *stock
}

// Lot is one class's requests in one period, for which the same sellers compete.
type Lot struct {
	// Once is what one ad in each request comes to, which is the most for one line.
	Once float64
	// Free is what all its places come to, less what sponsorships take.
	Free float64

	period  int32
	sellers []int64
}

// Scope is what a market is made for.
type Scope struct {
	// Now is when it starts, unless the inventory starts later.
	Now       adlog.Millis
	Delivered fleet.Tally
	// Edges is about how many pairs of a line and a lot it may have. Past that, some lots stand for others.
	Edges int
	// Narrowness says how those are drawn: at 0 by volume, which is best for sums,
	// and at 1 so that the narrowest line has as many as the broadest.
	Narrowness float64
	// Focus, unless 0, is a line that gets as many lots as all the others together.
	Focus int64
}

// NewMarket lays an inventory over the days to come. The snapshot gives clocks and agreements.
func NewMarket(s *snapshot.Snapshot, inv *Inventory, scope Scope) *Market {
	m := &Market{inventory: inv, calendar: newCalendar(s, inv, scope.Now)}
	if m.calendar.periods() == 0 {
		return m
	}
	m.stock = newStock(inv, m.calendar)
	m.addClaims(scope.Delivered)
	m.connect(m.addLots(scope))
	m.sponsor()
	return m
}

// Claim returns a line's claim, or nil if it has none.
func (m *Market) Claim(id int64) *Claim {
	if i := slices.IndexFunc(m.Claims, func(c *Claim) bool { return c.ID == id }); i >= 0 {
		return m.Claims[i]
	}
	return nil
}

func (m *Market) addClaims(delivered fleet.Tally) {
	cells := map[int64][]fleet.Cell{}
	for cell := range delivered.Ads {
		cells[cell.Line] = append(cells[cell.Line], cell)
	}
	rates := &m.inventory.Projection.Rates
	for i := range m.inventory.Lines {
		line := &m.inventory.Lines[i]
		c := m.calendar.claim(line)
		if c == nil {
			continue
		}
		c.Worth = max(leastWorth, rates.Of(line.ID, sample.Place{}).Billable(line.Model)/max(leastWorth, rates.Mean().Impressions))
		for _, cell := range cells[line.ID] {
			billed := delivered.Ads[cell].Billed(line.Model)
			if c.Delivered += billed; m.calendar.snapshot.Clock(line.Seller, cell.Minute.Time()).Day == c.Days.First {
				c.Today += billed
			}
		}
		if line.Goal > 0 {
			// What falls due after the horizon is owed there, evenly.
			covered := m.Length(c, c.Days)
			c.Owed = (float64(line.Goal) - c.Delivered) / c.Worth * covered / (covered + m.lengthBeyond(c))
		}
		if c.Owed > 0 {
			m.Claims = append(m.Claims, c)
		}
	}
}

// leastWorth keeps a line whose ads were never seen to bill from dividing by zero.
const leastWorth = 1e-6

// Length returns how much of some of a claim's days the market covers, in days.
func (m *Market) Length(c *Claim, days daypart.Dates) float64 {
	first, end := c.periodsOf(days)
	return float64(m.calendar.bounds[end]-m.calendar.bounds[first]) / float64(dayLength)
}

// lengthBeyond returns how much of a claim's flight comes after the market's end, in days.
func (m *Market) lengthBeyond(c *Claim) float64 {
	end := m.calendar.snapshot.Clock(c.Seller, m.inventory.End().Time())
	return max(0, float64(c.Flight.Last)+1-end.Days())
}

// Matched returns what a claim's line could have on each of its days if it were
// alone and had no goal. It counts every stand-in, however few the lots are.
func (m *Market) Matched(c *Claim) []float64 {
	matched := make([]float64, c.DayCount())
	first, end := c.periodsOf(c.Days)
	for _, class := range c.Classes.appendTo(nil) {
		draws := m.calendar.drawsOf(m.inventory.Classes[class].Parties)
		for _, held := range m.stock.of(class) {
			if p := int(held.period); first <= p && p < end {
				matched[c.dayOf[p]-c.Days.First] += float64(held.once) * shareOf(c.Seller, draws.in(held.period)) * c.Reach
			}
		}
	}
	return matched
}

// connect gives each claim its lots. Those of a class lie from its number's place in starts to the next.
func (m *Market) connect(starts []uint32) {
	var classes, lots []uint32
	for _, c := range m.Claims {
		first, end := c.periodsOf(c.Days)
		classes, lots = c.Classes.appendTo(classes[:0]), lots[:0]
		drawn := make([]float64, c.DayCount())
		for _, class := range classes {
			for i := starts[class]; i < starts[class+1]; i++ {
				if lot := &m.Lots[i]; first <= int(lot.period) && int(lot.period) < end {
					if drawn[c.DayOf(lot)] += lot.Once; slices.Contains(lot.sellers, c.Seller) {
						lots = append(lots, i)
					}
				}
			}
		}
		if c.Lots = slices.Clone(lots); c.Supply == nil {
			c.Supply = m.stock.supplyOf(c)
		}
		c.calibrate(drawn, first == 0 && m.calendar.bounds[0] > m.inventory.Start())
	}
}

// sponsor takes the sponsorships' shares out of the lots, since those cannot move.
func (m *Market) sponsor() {
	for _, c := range m.Claims {
		if c.Priority != ad.Sponsorship {
			continue
		}
		c.Part *= float64(c.Share) / float64(ad.WholeShare)
		byDay := make([]float64, c.DayCount())
		for _, i := range c.Lots {
			byDay[c.DayOf(&m.Lots[i])] += c.Part * m.Lots[i].Once
		}
		var whole, limited float64
		for day, taken := range byDay {
			whole, limited = whole+taken, limited+min(taken, c.DemandOn(day))
		}
		if limited < whole {
			c.Part *= limited / whole
		}
		for _, i := range c.Lots {
			m.Lots[i].Free = max(0, m.Lots[i].Free-c.Part*m.Lots[i].Once)
		}
	}
}
