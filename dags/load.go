package dags

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/load"
	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/query"
)

type loadJob struct{ *env }

// tied names shards that must all switch or all stay, because networks move
// between them and would otherwise be in two or in none.
type tied []generation.Shard

type loadInput struct {
	load.Input
	Tied tied `json:"tied,omitempty"`
	// After names the shards without which this one stays as it is.
	After   []generation.Shard `json:"after,omitempty"`
	Resumes bool               `json:"resumes,omitzero"`
	// Refusal says why the shard must stay as it is, if it must.
	Refusal string `json:"refusal,omitempty"`
}

type loadManifest struct {
	generation.Change
	Tied  tied               `json:"tied,omitempty"`
	After []generation.Shard `json:"after,omitempty"`
}

var errChangedMeanwhile = errors.New("a network's settings or shard changed during the run: run it again")

func (j loadJob) Plan(ctx context.Context, _ scheduler.Step, upstream scheduler.Upstream) (parts []scheduler.Part, err error) {
	networks, err := j.currentNetworks(ctx)
	if err != nil {
		return nil, err
	}
	live, err := networks.liveShards(ctx, j.files)
	if err != nil {
		return nil, err
	}
	offers, err := offersOf(upstream, live)
	if err != nil {
		return nil, err
	}
	if offers[generation.Days], err = j.countedOffer(ctx, upstream, offers, live); err != nil {
		return nil, err
	}
	// A home that has expired anything has hours.
	if err := j.spareExpired(ctx, offers, live[generation.Hours].Kept); err != nil {
		return nil, err
	}
	// After the days, as trouble with probes must keep none open.
	if offers[generation.Probes], err = wholeOffer(upstream[probesTask], asCandidate); err != nil {
		return nil, err
	}
	moving := networks.moving(live)
	for name := range moving {
		if live[name].Held {
			return nil, fmt.Errorf("%s is held while networks move to or from it: release it, or move them back", name)
		}
	}
	var inputs []load.Input
	var together tied
	var changing []generation.Shard
	for _, name := range slices.Sorted(maps.Keys(offers)) {
		// An incomplete shard stays as it is. Its failure is reported already.
		if offer := offers[name]; !offer.incomplete {
			if !networks.settledBy(offer.Offer, name, live) {
				return nil, errChangedMeanwhile
			}
			in, err := load.Plan(ctx, j.files, name, live[name], offer.Offer)
			if err != nil {
				return nil, err
			}
			if in.Settings = networks.ofShard[name]; in.Empty() && !live[name].Released {
				continue
			}
			inputs, changing = append(inputs, in), append(changing, name)
		}
		if moving[name] {
			together = append(together, name)
		}
	}
	for _, in := range inputs {
		const rowsPerRecord = 16 // checking a row costs about this much less than making it
		part := loadInput{Input: in, Tied: together, Resumes: live[in.Shard].Released, Refusal: networks.stranded(in.Shard, live[in.Shard])}
		if in.Shard == generation.Days {
			part.After = slices.DeleteFunc(changing, func(s generation.Shard) bool { return s == generation.Probes })
		}
		input := encode(part)
		parts = append(parts, scheduler.Part{Name: string(in.Shard), Input: input, Fingerprint: fingerprint(input), Cost: in.Rows() / rowsPerRecord})
	}
	return parts, nil
}

// settledBy reports whether a shard is all of the present settings once it has taken an offer.
func (n *networks) settledBy(offer load.Offer, name generation.Shard, live map[generation.Shard]load.Shard) bool {
	for day := range n.owed(name, live) {
		if !offer.Spans[generation.Span(day)] {
			return false
		}
	}
	return !slices.ContainsFunc(offer.Candidates, func(c load.Candidate) bool { return n.outdated(c.Partition) })
}

// moving returns the shards that networks are leaving or joining.
func (n *networks) moving(live map[generation.Shard]load.Shard) map[generation.Shard]bool {
	shards := map[generation.Shard]bool{}
	for from, shard := range live {
		for _, partition := range shard.Partitions {
			for _, settings := range n.settingsOf(partition.Networks) {
				if to := generation.NetworkShard(settings.Shard); to != from {
					shards[from], shards[to] = true, true
				}
			}
		}
	}
	return shards
}

func (j loadJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	in, err := inputOf[loadInput](attempt)
	if err != nil {
		return scheduler.Output{}, err
	}
	if in.Refusal != "" {
		return scheduler.Output{}, errors.New(in.Refusal)
	}
	change, written, err := load.Run(ctx, j.files, attempt.ID, in.Input)
	change.Resumes = in.Resumes
	return scheduler.Output{Manifest: encode(loadManifest{change, in.Tied, in.After}), Digest: attempt.Part.Fingerprint, Files: written}, err
}

// Publish switches every prepared shard in one generation, so that a query over
// several never sees half a load.
func (j loadJob) Publish(ctx context.Context, parts []scheduler.PartResult) error {
	prepared, err := manifestsOf[loadManifest](parts)
	if err != nil {
		return err
	}
	missing := func(shard generation.Shard) bool {
		return !slices.ContainsFunc(prepared, func(m loadManifest) bool { return m.Shard == shard })
	}
	var changes []generation.Change
	for _, shard := range prepared {
		if i := slices.IndexFunc(shard.Tied, missing); i >= 0 {
			return fmt.Errorf("networks are moving between shards and %s is not ready, so none was switched", shard.Tied[i])
		}
		if !slices.ContainsFunc(shard.After, missing) {
			changes = append(changes, shard.Change)
		}
	}
	if err := generation.Switch(ctx, j.files, changes); err != nil {
		return err
	}
	var refresh errgroup.Group
	refresh.Go(func() error { return query.RefreshFile(ctx, j.node) })
	return errors.Join(j.settle(ctx), refresh.Wait())
}

// Digest covers an interval's own hours and their networks' settings. It leaves
// out the days that hold them, which go on changing after the interval is over.
func (j loadJob) Digest(ctx context.Context, _ scheduler.Interval, upstream scheduler.Upstream) (string, error) {
	buckets, err := manifestsOf[reduceManifest](partsOf(upstream[reduceTask]))
	if err != nil {
		return "", err
	}
	networks, err := j.currentNetworks(ctx)
	if err != nil {
		return "", err
	}
	digests, settings := map[adlog.Hour]uint64{}, map[int64]rollup.Settings{}
	var fates table.Fates
	for _, bucket := range buckets {
		digests[bucket.Facts.Hour] += bucket.Digest
		fates.Add(bucket.Fates)
		for _, section := range bucket.Facts.Sections {
			s := networks.settings[section.Network]
			s.Shard = 0 // where rows lie changes no answer
			settings[section.Network] = s
		}
	}
	var held []string // so that what was made without a shard is made again with it
	for _, part := range partsOf(upstream[rollupTask]) {
		if part.Name == heldPart {
			held = append(held, part.Digest)
		}
	}
	return fingerprint(digests, fates, settings, held), nil
}
