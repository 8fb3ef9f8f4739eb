package dags

import (
	"fmt"
	"maps"
	"strings"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/load"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
)

// offer is what a run has made for a shard.
type offer struct {
	load.Offer
	incomplete bool // some of it failed
}

// offersOf sorts a run's results by the shard that they are for.
func offersOf(upstream scheduler.Upstream, live map[generation.Shard]load.Shard) (map[generation.Shard]*offer, error) {
	offers, err := dayOffers(upstream[rollupTask], live)
	if err != nil {
		return nil, err
	}
	if offers[generation.Hours], err = wholeOffer(upstream[reduceTask], hourCandidate); err != nil {
		return nil, err
	}
	offers[generation.Names], err = wholeOffer(upstream[namesTask], asCandidate)
	return offers, err
}

func spansOf(results []scheduler.Result) map[generation.Span]bool {
	spans := map[generation.Span]bool{}
	for _, result := range results {
		spans[generation.Span(result.Step.Interval)] = true
	}
	return spans
}

// wholeOffer is for a task whose parts all go to one shard.
func wholeOffer[M any](results []scheduler.Result, candidate func(generation.Span, M) load.Candidate) (*offer, error) {
	o := &offer{Offer: load.Offer{Spans: spansOf(results)}}
	for _, result := range results {
		manifests, err := manifestsOf[M](result.Parts)
		if err != nil {
			return nil, err
		}
		for _, manifest := range manifests {
			o.Candidates = append(o.Candidates, candidate(generation.Span(result.Step.Interval), manifest))
		}
		o.incomplete = o.incomplete || len(result.Failed) > 0
	}
	return o, nil
}

func hourCandidate(hour generation.Span, bucket reduceManifest) load.Candidate {
	// An hour's gross is what all its parties earned.
	var earned table.Sums
	for _, section := range bucket.Facts.Sections {
		for _, quarter := range section.Quarters {
			earned.Gross += quarter.Revenue
		}
	}
	return load.Candidate{
		Partition: generation.Partition{
			Span: hour, Attempt: bucket.Attempt, Files: bucket.Files, Fates: bucket.Fates, Tally: bucket.Tally, Through: bucket.Through,
			Facts: bucket.FactsFile, Digest: bucket.Digest, Counted: generation.Counted{Corrections: bucket.Corrections},
		},
		Expected: map[int64]table.Sums{table.NoNetwork: earned},
	}
}

// dayOffers offers each day to every shard of networks that is not held, since one
// that gets nothing for it must drop what it has.
func dayOffers(results []scheduler.Result, live map[generation.Shard]load.Shard) (map[generation.Shard]*offer, error) {
	days, err := manifestsOf[rollupManifest](partsOf(results))
	if err != nil {
		return nil, err
	}
	offers, spans := map[generation.Shard]*offer{}, spansOf(results)
	to := func(shard generation.Shard) *offer {
		if offers[shard] == nil {
			offers[shard] = &offer{Offer: load.Offer{Spans: spans}}
		}
		return offers[shard]
	}
	for shard := range live {
		to(shard)
	}
	for _, day := range days {
		for _, shard := range day.Held {
			to(shard).incomplete = true
		}
		if len(day.Held) == 0 {
			o := to(day.Shard)
			o.Candidates = append(o.Candidates, day.Candidate)
		}
	}
	for _, result := range results {
		for _, part := range result.Failed {
			if part == heldPart { // then nothing says whom the day lacks
				return nil, fmt.Errorf("%v did not note which shards were held", result.Step)
			}
			shard, _, _ := strings.Cut(part, "/")
			to(generation.Shard(shard)).incomplete = true
		}
	}
	maps.DeleteFunc(offers, func(shard generation.Shard, _ *offer) bool { return live[shard].Held })
	return offers, nil
}

// asCandidate is for a task whose manifests are partitions.
func asCandidate(_ generation.Span, p generation.Partition) load.Candidate {
	return load.Candidate{Partition: p}
}
