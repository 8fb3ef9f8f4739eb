// Package simulate replays projected requests through the ad server's own
// decision and pacing, to tell what each line will deliver.
//
// The work splits into parts by viewer. Each [Run] is a whole simulation, on one
// goroutine, in which a part's requests stand for all. [Merge] takes their mean.
// So the result depends on the input and the number of parts, and on nothing else.
package simulate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/jobs/forecast/sample"
)

// Input is all that a simulation depends on.
type Input struct {
	Snapshot   *snapshot.Snapshot
	Projection *sample.Projection
	// Plan is followed in place of the snapshot's. It may be empty.
	Plan snapshot.Plan
	// Delivered is what came before From, with the last week's traffic.
	Delivered fleet.Tally
	// From is when to start, unless the projection starts later.
	From adlog.Millis
}

func (in *Input) start() time.Time { return max(in.From, in.Projection.Future[0].Start).Time() }

func (in *Input) end() time.Time {
	return in.Projection.Future[len(in.Projection.Future)-1].Start.Time().Add(24 * time.Hour)
}

// Requests returns how many sampled requests a simulation decides, in all its parts.
func Requests(p *sample.Projection) (count int) {
	for _, day := range p.Future {
		count += len(p.Days[day.Source].Requests)
	}
	return count
}

// Parts returns how many parts a projection is worth. More would be no quicker
// in all, and would leave narrow lines fewer requests in each.
func Parts(p *sample.Projection) int {
	const perPart = 3_000_000
	return max(1, (Requests(p)+perPart-1)/perPart)
}

// Run simulates one of so many parts, counted from 0.
func Run(ctx context.Context, in Input, part, parts int) (Part, error) {
	r := newRun(&in, parts)
	memos := make([][]*decision.Memo, len(in.Projection.Days)) // of the sampled requests, which come every week
	for day := range in.Projection.Future {
		if err := ctx.Err(); err != nil {
			return Part{}, err
		}
		r.viewer.week = day / 7
		source := in.Projection.Future[day].Source
		if memos[source] == nil {
			memos[source] = make([]*decision.Memo, len(in.Projection.Days[source].Requests))
		}
		for a := range in.Projection.Replay(day) {
			if a.Time >= in.From && partOf(a, parts) == part {
				memo := &memos[source][a.Index]
				if *memo == nil {
					*memo = new(decision.Memo)
				}
				a.Memo = *memo
				r.serve(a)
			}
		}
	}
	r.paceUntil(adlog.Millis(in.end().UnixMilli()) - 1)
	return r.result(), nil
}

// partOf keeps a viewer in one part, so that caps bite.
func partOf(a *sample.Arrival, parts int) int {
	if a.Sampled.Viewer == 0 {
		return a.Index % parts
	}
	const goldenRatio = 0x9e3779b97f4a7c15
	return int(a.Sampled.Viewer * goldenRatio >> 32 % uint64(parts))
}

// run is one part's ad server.
type run struct {
	*Input
	scale    float64 // of weights
	ledger   *decision.Ledger
	pacer    *decision.Pacer
	round    decision.Round
	roundEnd adlog.Millis
	traffic  map[decision.Parties]float64 // of the round
	accounts map[int64]*account
	paced    []*account // those with goals, by id
	viewer   viewer
	probes   *probes
	response decision.Response
	won      []*account // of the response's ads
}

func newRun(in *Input, parts int) *run {
	r := &run{
		Input: in, scale: float64(parts), ledger: decision.NewLedger(in.start()), pacer: decision.NewPacer(in.Snapshot),
		traffic: map[decision.Parties]float64{}, accounts: map[int64]*account{},
		probes: newProbes(in.Snapshot, Requests(in.Projection)/parts),
	}
	r.pacer.Follow(in.Plan)
	for cell, counts := range in.Delivered.Ads {
		r.ledger.AddFinal(in.Snapshot, cell, counts, 1)
	}
	for period, requests := range in.Delivered.Requests {
		if period.Hour < adlog.HourOf(in.start()) {
			r.ledger.AddRequests(period, requests)
		}
	}
	lines := in.Snapshot.Lines()
	accounts := make([]account, len(lines))
	for i, line := range lines {
		a := &accounts[i]
		*a = account{line: line, hasGoal: line.Goal > 0 || line.DailyGoal > 0}
		if r.accounts[line.ID] = a; a.hasGoal {
			r.paced = append(r.paced, a)
		}
	}
	r.round = decision.Round{Length: roundLength(len(r.paced), Requests(in.Projection)/parts/len(in.Projection.Future)), Share: 1}
	r.roundEnd = adlog.Millis(in.start().Truncate(r.round.Length).UnixMilli())
	return r
}

// roundLength returns the shortest round at which pacing costs less than the decisions.
func roundLength(lines, requestsPerDay int) time.Duration {
	const linesPerRequest = 2 // that can be paced in a tenth of its time
	for _, length := range []time.Duration{5 * time.Minute, 15 * time.Minute, 30 * time.Minute} {
		if lines*int(24*time.Hour/length) <= linesPerRequest*requestsPerDay {
			return length
		}
	}
	return time.Hour
}

func (r *run) serve(a *sample.Arrival) {
	r.paceUntil(a.Time)
	weight := a.Weight * r.scale
	a.Pacer, a.Request.Weight, a.Viewer = r.pacer, weight, r.viewer.become(a.Sampled)
	if decision.Decide(r.Snapshot, &a.Request, &r.response) != nil {
		return // the site has been removed since
	}
	c := &r.response.Context
	r.traffic[decision.Parties{Owner: c.Owner, Distributor: c.Distributor}] += weight
	r.viewer.saw(&r.response)
	r.won = r.won[:0]
	for i := range r.response.Ads {
		chosen := &r.response.Ads[i]
		yield := r.Projection.Rates.Of(chosen.LineItem, sample.PlaceOf(a.Slot, a.Device, i+1))
		r.won = append(r.won, r.accounts[chosen.LineItem])
		r.take(r.won[i], outcomeOf(&chosen.Ad, c, yield), weight, a.Time.Time())
	}
	r.probes.offer(&a.Request, r.won)
}

// outcomeOf returns what one ad is expected to bring.
func outcomeOf(served *adlog.Ad, c *adlog.Context, yield sample.Yield) Outcome {
	terms := served.Terms
	parts, billed := terms.Revenue(ad.EventSet(0).With(terms.Model.BilledEvent())), yield.Billable(terms.Model)
	own := parts.Seller
	if c.Owner == served.Seller {
		own += parts.Owner
	}
	if c.Distributor == served.Seller {
		own += parts.Distributor
	}
	return Outcome{
		Counts: fleet.Counts{Served: 1, Impressions: yield.Impressions, Clicks: yield.Clicks, Completes: yield.Completes},
		Gross:  billed * float64(parts.Gross), Revenue: billed * float64(own),
	}
}

// paceUntil starts each round up to the one in which a time falls.
func (r *run) paceUntil(at adlog.Millis) {
	for r.roundEnd <= at {
		hour := adlog.HourOf(r.round.Start)
		for _, parties := range sortedParties(r.traffic) {
			r.ledger.AddRequests(fleet.Period{Network: parties.Owner, Hour: hour}, r.traffic[parties])
			if parties.Distributor != parties.Owner {
				r.ledger.AddRequests(fleet.Period{Network: parties.Distributor, Hour: hour}, r.traffic[parties])
			}
		}
		clear(r.traffic)
		r.round.Start = r.roundEnd.Time()
		r.roundEnd += adlog.Millis(r.round.Length.Milliseconds())
		r.pacer.Plan(r.ledger, r.round)
		for _, a := range r.paced {
			r.open(a)
		}
	}
}

// sortedParties fixes the order of sums, since that of a map would change their last bits from run to run.
func sortedParties(traffic map[decision.Parties]float64) []decision.Parties {
	return slices.SortedFunc(maps.Keys(traffic), func(a, b decision.Parties) int {
		return cmp.Or(cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Distributor, b.Distributor))
	})
}
