package shards

import (
	"context"
	"time"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/placement"
)

// growthDays is a whole week, so that weekends do not sway growth.
const growthDays = 7

// State is whether loads reach a shard.
type State string

// The states.
const (
	Loading    State = "loading"
	Held       State = "held"
	RolledBack State = "rolled back"
	CatchingUp State = "catching up" // released, and yet to be loaded
)

// Shard describes a shard in the live generation.
type Shard struct {
	Number   int
	State    State
	Networks int
	// HeldSince and Loaded, the time of its last load, may be zero.
	HeldSince, Loaded time.Time
	// Days counts its dates, which run from First to Last.
	Days        int
	First, Last table.Date
	Rows, Bytes int64
	// Growth is the mean bytes of a date, over its last week of days that are over.
	Growth int64
}

// Network says where a network's rows are, and where they are to be.
type Network struct {
	ID               int64
	Name             string
	Shard, BelongsIn int
}

// Moving reports whether the next load is to move the network.
func (n Network) Moving() bool { return n.Shard != n.BelongsIn }

type survey struct {
	placement placement.Placement
	live      generation.Generation
	networks  []Network
}

func (k Keeper) survey(ctx context.Context) (s survey, err error) {
	if s.placement, err = placement.Open(k.Files).Read(ctx); err != nil {
		return s, err
	}
	if s.live, err = generation.Live(ctx, k.Files); err != nil {
		return s, err
	}
	holders, err := s.live.Holders(ctx, k.Files)
	if err != nil {
		return s, err
	}
	networks, err := k.Catalog.Networks(ctx)
	for _, network := range networks {
		n := Network{ID: network.ID, Name: network.Name, Shard: s.placement.Of(network.ID), BelongsIn: s.placement.Of(network.ID)}
		if holder, loaded := holders[n.ID]; loaded {
			n.Shard = holder.Number()
		}
		s.networks = append(s.networks, n)
	}
	return s, err
}

// Networks returns every network, by id.
func (k Keeper) Networks(ctx context.Context) ([]Network, error) {
	s, err := k.survey(ctx)
	return s.networks, err
}

// List returns every shard, by number.
func (k Keeper) List(ctx context.Context, now time.Time) ([]Shard, error) {
	s, err := k.survey(ctx)
	if err != nil {
		return nil, err
	}
	networks := map[int]int{}
	for _, n := range s.networks {
		networks[n.Shard]++
	}
	shards := make([]Shard, s.placement.Shards)
	for number := range shards {
		name := generation.NetworkShard(number)
		manifest, err := generation.ReadPages(ctx, k.Files, s.live.Manifests[name], func(p generation.Page) bool { return p.End.After(now) })
		if err != nil {
			return nil, err
		}
		shards[number] = Shard{Number: number, State: stateOf(s.live, name), Networks: networks[number], HeldSince: s.live.Holds[name].Since}
		shards[number].measure(manifest, now)
	}
	return shards, nil
}

func stateOf(live generation.Generation, shard generation.Shard) State {
	switch hold, held := live.Holds[shard]; {
	case !held:
		return Loading
	case hold.Released:
		return CatchingUp
	case hold.RolledBack:
		return RolledBack
	}
	return Held
}

// measure needs the pages of days that are not over.
func (s *Shard) measure(manifest generation.Manifest, now time.Time) {
	holdings := manifest.Holdings(generation.NetworkShard(s.Number))
	if s.Loaded = manifest.Written; len(holdings) == 0 {
		return
	}
	s.First, s.Last = holdings[0].Date, holdings[len(holdings)-1].Date
	bytes, unfinished := map[table.Date]int64{}, table.DateOf(now)+2 // later than any zone's today
	for _, holding := range holdings {
		s.Rows, s.Bytes = s.Rows+holding.Rows, s.Bytes+holding.Bytes
		bytes[holding.Date] += holding.Bytes
	}
	for _, partition := range manifest.Partitions {
		if partition.End.After(now) {
			unfinished = min(unfinished, partition.Date)
		}
	}
	s.Days = len(bytes)
	last := min(s.Last, unfinished-1)
	first := max(s.First, last-growthDays+1)
	for date := first; date <= last; date++ {
		s.Growth += bytes[date]
	}
	s.Growth /= max(1, int64(last-first)+1)
}
