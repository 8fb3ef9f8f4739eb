package generation

import (
	"context"
	"slices"

	"example.com/sprocket/internal/store"
)

// Diff returns, in order, the partitions that only the first of two manifests has, and those that only the second has.
func Diff(ctx context.Context, files store.Store, from, to string) (dropped, added []Partition, _ error) {
	before, after, err := readDiffering(ctx, files, from, to)
	count := map[string]int{}
	for _, p := range slices.Concat(before.Partitions, after.Partitions) {
		count[p.Attempt]++
	}
	shared := func(p Partition) bool { return count[p.Attempt] > 1 }
	return slices.DeleteFunc(before.Partitions, shared), slices.DeleteFunc(after.Partitions, shared), err
}

// keysOnlyIn returns the manifests and files that one generation has and another lacks.
func keysOnlyIn(ctx context.Context, files store.Store, g, other Generation) (keys []string, _ error) {
	for shard, key := range g.Manifests {
		if key == "" || key == other.Manifests[shard] {
			continue
		}
		manifest, others, err := readDiffering(ctx, files, key, other.Manifests[shard])
		if err != nil {
			return nil, err
		}
		shared := map[string]bool{}
		for _, file := range others.Files() {
			shared[file.Key] = true
		}
		keys = append(append(keys, key), manifest.Opened()...)
		for _, file := range manifest.Files() {
			if !shared[file.Key] {
				keys = append(keys, file.Key)
			}
		}
	}
	return keys, nil
}

// readDiffering reads two manifests, with the pages that they do not share.
func readDiffering(ctx context.Context, files store.Store, key, otherKey string) (m, other Manifest, _ error) {
	head, err := ReadHead(ctx, files, key)
	if err != nil {
		return m, other, err
	}
	if other, err = ReadPages(ctx, files, otherKey, func(p Page) bool { return !head.hasPage(p.Key) }); err != nil {
		return m, other, err
	}
	m, err = head.Open(ctx, files, func(p Page) bool { return !other.hasPage(p.Key) })
	return m, other, err
}
