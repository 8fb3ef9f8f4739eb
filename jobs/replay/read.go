package replay

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
)

// transaction is a logged request with its ads.
type transaction struct {
	adlog.Context
	query adlog.PackedQuery
	ads   decision.Hindsight
	// imported says that no ad server of ours decided it.
	imported bool

	positions []uint16 // of the ads
	requested bool
}

// read returns the chosen requests, the latest first.
func (j Job) read(ctx context.Context, choice Choice) ([]*transaction, error) {
	if err := j.Index.Sync(ctx); err != nil {
		return nil, err
	}
	frozen, err := j.Index.Frozen(ctx)
	if err != nil {
		return nil, err
	}
	r := reading{Job: j, from: adlog.Millis(choice.From.UnixMilli()), before: adlog.Millis(choice.Before.UnixMilli()), limit: choice.Limit}
	hours, err := j.Index.Hours(ctx, max(frozen, r.from.Hour()), r.before.Hour())
	for i := len(hours) - 1; i >= 0 && err == nil && len(r.found) < r.limit; i-- {
		err = r.readHour(ctx, hours[i])
	}
	slices.SortStableFunc(r.found, func(a, b *transaction) int { return cmp.Compare(b.RequestTime, a.RequestTime) })
	return r.found[:min(len(r.found), r.limit)], err
}

type reading struct {
	Job
	from, before adlog.Millis
	limit        int
	found        []*transaction
}

// readHour goes from the last segment to the first. A server logs a request
// before its ads, so wherever it stops, it has all the ads of the requests that it has.
func (r *reading) readHour(ctx context.Context, hour adlog.Hour) error {
	segments, err := r.Index.Segments(ctx, hour)
	if err != nil {
		return err
	}
	seen := map[string]*transaction{}
	var arrival journal.Arrival
	for i := len(segments) - 1; i >= 0 && len(r.found) < r.limit; i-- {
		if arrival.Number != segments[i].Arrival {
			if arrival, err = journal.Entry(ctx, r.Files, segments[i].Arrival); err != nil {
				return err
			}
		}
		damage, err := journal.Read(ctx, r.Files, segments[i:i+1], func(block *adlog.Block) error {
			for p := range block.Placements() {
				r.take(p, seen, len(arrival.Source.Spooled) == 0)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if len(damage) > 0 { // whose lost ads would pass for differences
			return fmt.Errorf("%v: replay other hours", damage[0])
		}
	}
	return nil
}

func (r *reading) take(p *adlog.Placement, seen map[string]*transaction, imported bool) {
	if p.Context.RequestTime < r.from || p.Context.RequestTime >= r.before {
		return
	}
	t := seen[string(p.Transaction)]
	if t == nil {
		t = new(transaction)
		seen[string(p.Transaction)] = t
	}
	if p.Position > 0 {
		if at, known := slices.BinarySearch(t.positions, p.Position); !known {
			t.positions, t.ads = slices.Insert(t.positions, at, p.Position), slices.Insert(t.ads, at, p.Ad)
		}
	} else if _, _, robot := p.Event(0); !robot && !t.requested {
		t.Context, t.query, t.imported, t.requested = p.Context, bytes.Clone(p.Query()), imported, true
		r.found = append(r.found, t)
	}
}
