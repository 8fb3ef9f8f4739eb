// Package load prepares each shard's next manifest beside the live one, and
// reconciles the new files against what went into them, so that a switch shows
// readers only whole and right results.
package load

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
)

// Candidate is a partition on offer.
type Candidate struct {
	generation.Partition
	// Expected is what reduce counted for each network of a day, or as the gross of an hour.
	Expected map[int64]table.Sums `json:"expected,omitempty"`
}

// Offer is what a run has made for a shard: all that the shard should hold for
// some spans of time, which may be nothing.
type Offer struct {
	Spans      map[generation.Span]bool
	Candidates []Candidate
}

// Input is the difference between a shard's live manifest and its next.
type Input struct {
	Shard generation.Shard `json:"shard"`
	From  string           `json:"from"`
	// Pages are those of From to open, and Drop the indexes of the partitions to drop then, in order.
	Pages []string    `json:"pages,omitempty"`
	Drop  []int       `json:"drop,omitempty"`
	Add   []Candidate `json:"add,omitempty"`
	// Settings is for the next manifest.
	Settings uint64 `json:"settings,omitzero,string"`
}

// Empty reports whether the shard is to stay as it is.
func (in Input) Empty() bool { return len(in.Drop)+len(in.Add) == 0 }

// Rows returns how many rows are to be checked.
func (in Input) Rows() (rows int64) {
	for _, candidate := range in.Add {
		for _, file := range candidate.Files {
			rows += file.Rows
		}
	}
	return rows
}

// Shard is a live shard.
type Shard struct {
	Key string // of its manifest
	generation.Manifest
	// Held says that no load may touch it, and Released that the next must bring all of it up to date.
	Held, Released bool
	// Undone is that of its hold.
	Undone generation.Span
	// Kept is the generation's.
	Kept generation.Horizons
}

// LiveShards reads every shard of the live generation that loads fill, with none of its pages.
func LiveShards(ctx context.Context, files store.Store) (map[generation.Shard]Shard, error) {
	live, err := generation.Live(ctx, files)
	if err != nil {
		return nil, err
	}
	delete(live.Manifests, generation.Forecasts)
	shards := map[generation.Shard]Shard{}
	for _, name := range slices.Sorted(maps.Keys(live.Manifests)) {
		manifest, err := generation.ReadHead(ctx, files, live.Manifests[name])
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		shards[name] = Shard{Key: live.Manifests[name], Manifest: manifest, Kept: live.Kept}
	}
	for name, hold := range live.Holds {
		shard := shards[name] // which may never have been loaded
		shard.Held, shard.Released, shard.Undone, shard.Kept = !hold.Released, hold.Released, hold.Undone, live.Kept
		shards[name] = shard
	}
	return shards, nil
}

// Plan compares what is live with what is on offer, and opens the pages of those months.
func Plan(ctx context.Context, files store.Store, name generation.Shard, live Shard, offer Offer) (Input, error) {
	months := map[generation.Span]bool{}
	for span := range offer.Spans {
		months[span.Month()] = true
	}
	manifest, err := live.Open(ctx, files, func(p generation.Page) bool { return months[p.Month()] })
	in := Input{Shard: name, From: live.Key, Pages: manifest.Opened()}
	missing := map[string]bool{}
	for _, candidate := range offer.Candidates {
		missing[candidate.Attempt] = true
	}
	for i, partition := range manifest.Partitions {
		if missing[partition.Attempt] {
			missing[partition.Attempt] = false
		} else if offer.Spans[partition.Span] {
			in.Drop = append(in.Drop, i)
		}
	}
	for _, candidate := range offer.Candidates {
		if missing[candidate.Attempt] {
			in.Add = append(in.Add, candidate)
		}
	}
	return in, err
}
