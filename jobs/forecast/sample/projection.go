package sample

import (
	"iter"
	"math/bits"
	"slices"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/adlog"
)

// Projection is a sample laid over consecutive UTC days to come.
type Projection struct {
	Sample
	Seed   uint64
	Future []FutureDay
}

// FutureDay says how a day of the sample stands in for one to come.
type FutureDay struct {
	Start  adlog.Millis
	Source int // in [Sample.Days]
	// Scale multiplies the weights, by [Request.Cell].
	Scale []float32
}

// Weight returns how many of the day's requests one of its source's stands for.
func (d *FutureDay) Weight(r *Request) float64 {
	return float64(r.Weight * d.Scale[r.Cell])
}

// Arrival is a sampled request at a time to come.
type Arrival struct {
	// Request is ready to be decided. Fields that logs know nothing of are zero
	// at first, and then as the caller left them.
	decision.Request
	Sampled *Request
	Index   int // of Sampled in its day
	// Weight is how many requests it stands for. Each is another viewer's.
	Weight float64
}

// Replay yields the requests of the ith day to come, in order of time. Each is good until the next.
func (p *Projection) Replay(i int) iter.Seq[*Arrival] {
	return func(yield func(*Arrival) bool) {
		day := &p.Future[i]
		requests := p.Days[day.Source].Requests
		var a Arrival
		for n := range requests {
			r := &requests[n]
			if a.Weight = day.Weight(r); a.Weight == 0 {
				continue
			}
			p.Describe(r, &a.Request)
			a.Sampled, a.Index = r, n
			a.Time, a.Seed = day.Start+adlog.Millis(r.Offset), mix(p.Seed+uint64(i)<<32+uint64(n))
			if !yield(&a) {
				return
			}
		}
	}
}

// mix is the finalizer of SplitMix64, a permutation whose every bit depends on all of its input's.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Project lays a sample over days from start. Each replays the latest whole
// day of its weekday, or else the latest of all. Its weights are scaled to the
// requests that are expected on each network's sites in each hour.
func Project(s Sample, seed uint64, start adlog.Hour, days int, expected func(network int64, hour adlog.Hour) float64) *Projection {
	sampled, cells := make([][]dayOfNetwork, len(s.Days)), make([]int, len(s.Days))
	for i, day := range s.Days {
		sampled[i], cells[i] = s.numberCells(day)
	}
	whole := s.wholeDays()
	p := &Projection{Sample: s, Seed: seed, Future: make([]FutureDay, days)}
	for i := range p.Future {
		first := start + adlog.Hour(i*hoursPerDay)
		day := FutureDay{Start: first.Start(), Source: s.standIn(first.Start(), whole)}
		day.Scale = make([]float32, cells[day.Source])
		for _, of := range sampled[day.Source] {
			var wanted [hoursPerDay]float64
			for hour := range wanted {
				wanted[hour] = expected(of.network, first+adlog.Hour(hour))
			}
			for hour, factor := range scale(of.weights, wanted) {
				if of.weights[hour] > 0 {
					day.Scale[of.cells[hour]] = factor
				}
			}
		}
		p.Future[i] = day
	}
	return p
}

// dayOfNetwork is what was sampled on a network's sites in each hour of a day.
type dayOfNetwork struct {
	network int64
	weights [hoursPerDay]float64
	cells   [hoursPerDay]uint32
}

// numberCells gives a day's requests their cells, and returns the networks that have any and the
// number of cells. Most hours of most networks may have no request, and so need no scale.
func (s *Sample) numberCells(day Day) (networks []dayOfNetwork, cells int) {
	places := map[uint32]uint32{}
	for i := range day.Requests {
		r := &day.Requests[i]
		place := intern(places, r.Distributor, &networks, func() dayOfNetwork { return dayOfNetwork{network: s.Networks[r.Distributor]} })
		of, hour := &networks[place], r.hour()
		if of.weights[hour] == 0 {
			of.cells[hour], cells = uint32(cells), cells+1
		}
		r.Cell = of.cells[hour]
		of.weights[hour] += float64(r.Weight)
	}
	return networks, cells
}

// wholeDays returns the indexes of the days, but for those that lack many of the hours
// that others have, as when logs begin or break off. Dayparts would misjudge those.
func (s *Sample) wholeDays() (whole []int) {
	hours := make([]int, len(s.Days))
	for i, day := range s.Days {
		var seen uint32
		for n := range day.Requests {
			seen |= 1 << day.Requests[n].hour()
		}
		hours[i] = bits.OnesCount32(seen)
	}
	for i, count := range hours {
		if 5*count >= 4*slices.Max(hours) {
			whole = append(whole, i)
		}
	}
	return whole
}

// standIn returns which of some sampled days is most like another day.
func (s *Sample) standIn(start adlog.Millis, among []int) int {
	for _, i := range slices.Backward(among) {
		if s.Days[i].Start.Time().Weekday() == start.Time().Weekday() {
			return i
		}
	}
	return among[len(among)-1]
}

// scale returns the factors that make each hour's sampled weight the wanted one.
// What is wanted in hours of which nothing was sampled is spread over the others.
func scale(sampled, wanted [hoursPerDay]float64) (factors [hoursPerDay]float32) {
	var total, stranded float64
	for hour, weight := range sampled {
		if total += weight; weight == 0 {
			stranded += wanted[hour]
		}
	}
	for hour, weight := range sampled {
		if weight > 0 {
			factors[hour] = float32(wanted[hour]/weight + stranded/total)
		}
	}
	return factors
}
