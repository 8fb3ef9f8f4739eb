package sample

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/targeting"
	"example.com/sprocket/internal/store"
)

// Logs is the logs of one UTC day.
type Logs struct {
	First       adlog.Hour                     `json:"first"`
	Hours       [hoursPerDay][]journal.Segment `json:"hours"`
	ExpireAfter time.Duration                  `json:"expire_after"`
}

// Tally sums up a day's requests.
type Tally struct {
	// Requests counts them by the network whose site they are on, and by hour.
	Requests map[int64]*[hoursPerDay]int64
	Audience Audience
}

// Drawn is the sample of one day as the logs have it, in order of time.
type Drawn struct {
	Start    adlog.Millis
	Bound    ticket // below which all were kept
	Requests []Logged
}

// Logged is a sampled request, and what became of its ads.
type Logged struct {
	adlog.Context
	Query  adlog.PackedQuery
	Weight float32
	Ads    []Outcome
	// Ticket is its own or its viewer's, and Stratum the highest bound of a stratum that kept it, if any did.
	Ticket, Stratum ticket

	transaction uint64
	counted     bool // its own record, as opposed to its ads'
}

// Outcome is the counted events of an ad.
type Outcome struct {
	LineItem int64
	Position uint16
	Events   ad.EventSet
}

// Design says how to draw a sample.
type Design struct {
	Seed uint64
	// Size is how many requests to keep. Rare segments add up to half as many again.
	Size    int
	Shelves Shelves
}

// Count tallies the requests that count: those of no robot, each once.
func Count(ctx context.Context, files store.Store, logs *Logs) (Tally, error) {
	return logs.survey(ctx, files, func(*adlog.Placement, uint64) {})
}

// survey is [Count] that shows each request to a function, with its transaction's hash.
func (l *Logs) survey(ctx context.Context, files store.Store, visit func(*adlog.Placement, uint64)) (Tally, error) {
	tally, seen := map[int64]*[hoursPerDay]int64{}, map[uint64]struct{}{}
	var viewers census
	for hour := range l.Hours {
		clear(seen)
		err := l.read(ctx, files, hour, func(p *adlog.Placement) {
			if p.Position > 0 || l.counted(p) == 0 {
				return
			}
			transaction, before := xxh3.Hash(p.Transaction), len(seen)
			if seen[transaction] = struct{}{}; len(seen) == before {
				return
			}
			if tally[p.Context.Distributor] == nil {
				tally[p.Context.Distributor] = new([hoursPerDay]int64)
			}
			tally[p.Context.Distributor][hour]++
			viewers.add(p.Context.Viewer)
			visit(p, transaction)
		})
		if err != nil {
			return Tally{}, err
		}
	}
	return Tally{tally, viewers.audience()}, nil
}

// read passes over damage, which the warehouse reports.
func (l *Logs) read(ctx context.Context, files store.Store, hour int, visit func(*adlog.Placement)) error {
	_, err := journal.Read(ctx, files, l.Hours[hour], func(block *adlog.Block) error {
		for p := range block.Placements() {
			visit(p)
		}
		return nil
	})
	return err
}

func (l *Logs) counted(p *adlog.Placement) ad.EventSet {
	var events ad.EventSet
	for i := range p.Len() {
		if event, delay, invalid := p.Event(i); !invalid && max(delay, -delay) <= adlog.Millis(l.ExpireAfter.Milliseconds()) {
			events = events.With(event)
		}
	}
	return events
}

// Draw is [Count] that also samples the day. It reads the logs twice: to choose
// the viewers, and to collect their requests.
func Draw(ctx context.Context, files store.Store, logs *Logs, design Design) (Tally, Drawn, error) {
	d := drawing{
		Design: design, logs: logs, lottery: newLottery(design.Size, seriesField, genreField),
		busy: make([]uint32, busySlots), crowds: map[uint64]bool{}, shelves: map[int64]shelf{},
	}
	tally, err := logs.survey(ctx, files, func(p *adlog.Placement, transaction uint64) { d.enter(ctx, p, transaction) })
	if err != nil {
		return Tally{}, Drawn{}, err
	}
	if d.shelveWaiting(ctx); d.err != nil {
		return Tally{}, Drawn{}, d.err
	}
	d.won = d.lottery.winners()
	drawn := Drawn{Start: logs.First.Start(), Bound: d.lottery.bound}
	for hour := range logs.Hours {
		kept := map[uint64]*Logged{}
		if err := logs.read(ctx, files, hour, func(p *adlog.Placement) { d.collect(p, kept) }); err != nil {
			return Tally{}, Drawn{}, err
		}
		for _, r := range slices.SortedFunc(maps.Values(kept), inOrderOfTime) {
			if r.counted {
				slices.SortFunc(r.Ads, func(a, b Outcome) int {
					return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.LineItem, b.LineItem))
				})
				drawn.Requests = append(drawn.Requests, *r)
			}
		}
	}
	return tally, drawn, nil
}

func inOrderOfTime(a, b *Logged) int {
	return cmp.Or(cmp.Compare(a.RequestTime, b.RequestTime), cmp.Compare(a.transaction, b.transaction))
}

// An id with enough requests to fill a twentieth of the sample is shared by a
// crowd. Kept or left whole it would skew the sample, so its requests are drawn
// one by one. Viewers' requests are counted in busySlots, which few share.
const crowdShare, busySlots = 20, 1 << 22

type drawing struct {
	Design
	logs    *Logs
	lottery *lottery
	won     map[ticket]ticket
	busy    []uint32
	crowds  map[uint64]bool

	shelves map[int64]shelf // by video
	waiting []viewing
	err     error // of asking for shelves

	query  adlog.Query
	folded []byte
}

func (d *drawing) ticketOf(id uint64) ticket { return ticket(mix(id ^ mix(d.Seed))) }

// The lottery's first fields. Those that a request itself has follow, and key-values' are the hashes of their names.
const (
	seriesField = iota
	genreField
	firstOwnField
)

func (d *drawing) enter(ctx context.Context, p *adlog.Placement, transaction uint64) {
	c := &p.Context
	t := d.ticketOf(cmp.Or(c.Viewer, transaction))
	busy := &d.busy[t%busySlots]
	if c.Viewer != 0 {
		if int(*busy) > d.Size/crowdShare {
			d.crowds[c.Viewer] = true
			d.lottery.enter(d.ticketOf(transaction))
			return
		}
		*busy++
	}
	d.lottery.enter(t)

	d.query.Unpack(p.Query())
	d.shelve(ctx, viewing{t, c.Video})
	for field, value := range [...]uint64{
		uint64(c.Distributor), uint64(c.Owner), uint64(c.Site),
		uint64(c.Slot)<<8 | uint64(c.Device), uint64(c.Country), uint64(c.Country) ^ d.hash(d.query.Region),
		uint64(bits.Len32(*busy)), // the few who watch most would otherwise be most of the sample's error
	} {
		d.lottery.stratify(t, firstOwnField+uint64(field), value)
	}
	for _, kv := range d.query.KeyValues {
		d.lottery.stratify(t, d.hash(kv.Name), d.hash(kv.Value))
	}
}

// hash ignores letter case, as targeting does.
func (d *drawing) hash(text []byte) uint64 {
	d.folded = targeting.AppendFold(d.folded[:0], text)
	return xxh3.Hash(d.folded)
}

func (d *drawing) collect(p *adlog.Placement, kept map[uint64]*Logged) {
	id := p.Context.Viewer
	if id == 0 || d.crowds[id] {
		id = xxh3.Hash(p.Transaction)
	}
	t := d.ticketOf(id)
	stratum, won := d.won[t]
	if !won && t >= d.lottery.bound {
		return
	}
	events, transaction := d.logs.counted(p), xxh3.Hash(p.Transaction)
	if events == 0 {
		return
	}
	r := kept[transaction]
	if r == nil {
		r = &Logged{transaction: transaction}
		kept[transaction] = r
	}
	if p.Position == 0 {
		if !r.counted {
			r.Context, r.Query, r.counted = p.Context, bytes.Clone(p.Query()), true
			r.Ticket, r.Stratum, r.Weight = t, stratum, max(stratum, d.lottery.bound).weight()
		}
		return
	}
	same := func(o Outcome) bool {
		return o.Position == p.Position && (o.Position != adlog.Unplaced || o.LineItem == p.Ad.LineItem)
	}
	if i := slices.IndexFunc(r.Ads, same); i >= 0 {
		r.Ads[i].Events |= events
	} else {
		r.Ads = append(r.Ads, Outcome{p.Ad.LineItem, p.Position, events})
	}
}
