package dags

import (
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/facts"
	"example.com/sprocket/scheduler"
)

// indexCache spares the days of every zone from each decoding the same hours.
type indexCache struct {
	recent *lru.Cache[xxh3.Uint128, facts.Index]
}

func newIndexCache() indexCache {
	const buckets = 128                                      // all zones' days of one date span 50 hours
	recent, _ := lru.New[xxh3.Uint128, facts.Index](buckets) // fails only without a size
	return indexCache{recent}
}

// of returns the indexes of some reduces' facts, which must not be changed.
func (c indexCache) of(buckets []scheduler.PartResult) ([]facts.Index, error) {
	indexes := make([]facts.Index, len(buckets))
	for i, bucket := range buckets {
		key := xxh3.Hash128(bucket.Manifest)
		index, known := c.recent.Get(key)
		if !known {
			decoded, err := manifestsOf[reduceManifest](buckets[i : i+1])
			if err != nil {
				return nil, err
			}
			index = decoded[0].Facts
			c.recent.Add(key, index)
		}
		indexes[i] = index
	}
	return indexes, nil
}
