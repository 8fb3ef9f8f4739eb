// Package avails says how much more could be sold, and whom selling more would hurt.
//
// It answers from the supply classes of the latest forecast, brought up to date
// with the catalog and with what has been delivered. Booked lines may move to
// any other supply that suits them, so the answer is a maximum flow.
package avails

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/frequency"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/targeting"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/forecast"
	"example.com/sprocket/jobs/forecast/supply"
	"example.com/sprocket/warehouse/catalog"
)

// ErrQuestion marks a question that is at fault. Its message is for users.
var ErrQuestion = errors.New("cannot answer")

// Question is a line item that a network thinks of booking.
type Question struct {
	Network   int64
	Targeting targeting.Expr // nil is all that the network may sell
	Dates     daypart.Dates  // on the network's clock
	Priority  ad.Priority

	// The rest may be zero.

	Goal     int64 // in impressions
	Dayparts []daypart.Span
	Cap      frequency.Cap
	// Duration is the length of its creative. Without one, it fits any break.
	Duration time.Duration
}

// Amounts are impressions, at one ad in each matching request.
type Amounts struct {
	// Matched is what the line could have if nothing else were booked.
	Matched int64
	// Available is what it could have without hurting any booked line.
	Available int64
	// Possible is what it could have without hurting one of higher priority.
	Possible int64
	// Contenders are the booked lines that want the same requests, the greatest first.
	Contenders []Contender
}

// Contender is a booked line or, if its ID is 0, all those of other networks together.
type Contender struct {
	ID   int64
	Name string
	// Overlap is how much of the matched supply it would take if spread evenly over all its own.
	Overlap int64
	// Loses is how much it would fall short by if the question's goal were booked.
	Loses int64
}

// Day is the answer for a date.
type Day struct {
	Date daypart.Day
	Amounts
}

// Answer is by day and in all. The days' amounts can all be had at once.
type Answer struct {
	Days  []Day
	Total Amounts
	// Note says how old the forecast is, and how far off earlier ones were.
	Note string
}

// Verdict says in a sentence whether a goal can be met.
func (a *Answer) Verdict(goal int64) string {
	switch t := a.Total; {
	case goal <= t.Available:
		return fmt.Sprintf("A goal of %s fits, and hurts no booked line.", humanize.Comma(goal))
	case goal <= t.Possible:
		return fmt.Sprintf("A goal of %s fits only by taking %s from booked lines.", humanize.Comma(goal), humanize.Comma(goal-t.Available))
	default:
		return fmt.Sprintf("A goal of %s does not fit: at most %s is possible, and %s hurts no booked line.",
			humanize.Comma(goal), humanize.Comma(t.Possible), humanize.Comma(t.Available))
	}
}

// Desk answers questions for one home. It is safe for concurrent use.
type Desk struct {
	Catalog *catalog.Catalog
	Files   store.Store
	Temp    string // a local folder for spill files
}

// Ask answers as of a time. It fails with [ErrQuestion], or with
// [forecast.ErrUnknown] if there is too little to go on.
func (d Desk) Ask(ctx context.Context, q Question, now time.Time) (*Answer, error) {
	record, err := forecast.Latest(ctx, d.Files)
	if err != nil {
		return nil, err
	}
	if err := record.KnowsDelivery(q.Network); err != nil {
		return nil, err
	}
	var (
		inventory *supply.Inventory
		settled   fleet.Settled
		reading   errgroup.Group
	)
	reading.Go(func() (err error) {
		inventory, err = record.ReadInventory(ctx, d.Files)
		return err
	})
	reading.Go(func() (err error) {
		settled, err = fleet.LatestSettled(ctx, d.Files)
		return err
	})
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	answer, err := d.answer(ctx, inventory, settled.Tally(), q, now)
	if err != nil {
		return nil, err
	}
	answer.Note = record.Note(q.Network)
	return answer, nil
}

// proposal is the id of the question's line. No catalog's comes after it.
const proposal = math.MaxInt64

// answer books the question's line, and all that the catalog has changed, into the inventory, and solves that.
func (d Desk) answer(ctx context.Context, inventory *supply.Inventory, delivered fleet.Tally, q Question, now time.Time) (*Answer, error) {
	builder := snapshot.NewBuilder(d.Temp, decision.Rank)
	defer builder.Close()
	rebooked, err := d.Catalog.CompileRebookings(ctx, builder, inventory.Position, &inventory.Terms)
	if err != nil {
		return nil, err
	}
	q.propose(builder)
	s, err := builder.Open()
	if err != nil {
		return nil, err
	}
	defer s.Release()
	from := max(inventory.Start(), adlog.Millis(now.UnixMilli()))
	if err := q.check(s, from, inventory.End()); err != nil {
		return nil, err
	}
	inventory.Rebook(s, rebooked.Has)
	inventory.KeepRivals(s, q.Network)
	scope := supply.Scope{Now: from, Delivered: delivered, Edges: edges, Narrowness: narrowness, Focus: proposal}
	answer := solve(supply.NewMarket(s, inventory, scope), q)
	return answer, d.name(ctx, answer)
}

// propose books the line. It is guaranteed whatever its priority, which matters only to the solver.
func (q Question) propose(to *snapshot.Builder) {
	line := snapshot.LineItem{
		Booking:  snapshot.Booking{ID: proposal, Seller: q.Network, Flight: q.Dates, Priority: ad.Guaranteed, Cap: q.Cap},
		Dayparts: q.Dayparts, Targeting: q.Targeting,
	}
	if line.Targeting == nil {
		line.Targeting = targeting.And{}
	}
	if len(line.Dayparts) == 0 {
		line.Dayparts = []daypart.Span{daypart.Week}
	}
	to.AddLine(line)
	to.AddCreative(proposal, snapshot.Creative{Duration: q.Duration, WrapperURL: "about:blank"})
}

func (q Question) check(s *snapshot.Snapshot, from, end adlog.Millis) error {
	first, last := s.Clock(q.Network, from.Time()).Day, s.Clock(q.Network, end.Time()).Day-1
	switch {
	case !s.HasNetwork(q.Network):
		return fmt.Errorf("%w: there is no network %d", ErrQuestion, q.Network)
	case q.Dates.Last < q.Dates.First:
		return fmt.Errorf("%w: the end, %v, is before the start, %v", ErrQuestion, q.Dates.Last, q.Dates.First)
	case first > last:
		return fmt.Errorf("%w of days to come: the latest ends on %v, and 'sprocket run forecast' makes a new one", forecast.ErrUnknown, last)
	case q.Dates.First < first || q.Dates.Last > last:
		return fmt.Errorf("%w for %v to %v: on the network's clock, the forecast runs from %v to %v", ErrQuestion, q.Dates.First, q.Dates.Last, first, last)
	}
	return nil
}

func (d Desk) name(ctx context.Context, answer *Answer) error {
	names := map[int64]string{0: "other networks"}
	if slices.ContainsFunc(answer.Total.Contenders, func(c Contender) bool { return c.ID != 0 }) {
		for line, err := range d.Catalog.Names(ctx, catalog.LineItems) {
			if err != nil {
				return err
			}
			names[line.ID] = line.Name
		}
	}
	for _, day := range append(slices.Clip(answer.Days), Day{Amounts: answer.Total}) {
		for i := range day.Contenders {
			day.Contenders[i].Name = names[day.Contenders[i].ID]
		}
	}
	return nil
}
