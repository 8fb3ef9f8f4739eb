package generation

import (
	"context"
	"crypto/rand"

	"example.com/sprocket/internal/store"
)

// Purge switches to a generation whose partitions are as edit leaves them, those that held shards
// see too. It also tells nodes to delete at once every file that they no longer need.
func Purge(ctx context.Context, files store.Store, edit func(*Partition) (changed bool, _ error)) error {
	return update(ctx, files, func(live Generation, next *Generation) (err error) {
		if live.Number == 0 {
			return nil
		}
		next.Purges++
		edited := map[string]string{} // manifests, by their old keys
		after := func(shard Shard, key string) string {
			if _, done := edited[key]; !done && err == nil {
				var retired []string
				edited[key], retired, err = editManifest(ctx, files, shard, key, edit)
				next.Retired = append(next.Retired, retired...)
			}
			return edited[key]
		}
		for shard, key := range live.Manifests {
			next.Manifests[shard] = after(shard, key)
		}
		for shard, hold := range live.Holds {
			hold.Hours = after(Hours, hold.Hours)
			next.Holds[shard] = hold
		}
		return err
	})
}

// editManifest returns the key of the edited manifest, which is the old one if nothing changed, and those that it replaces.
func editManifest(ctx context.Context, files store.Store, shard Shard, key string, edit func(*Partition) (bool, error)) (next string, retired []string, _ error) {
	manifest, err := ReadManifest(ctx, files, key)
	if err != nil {
		return "", nil, err
	}
	next = key
	for i := range manifest.Partitions {
		changed, err := edit(&manifest.Partitions[i])
		if err != nil {
			return "", nil, err
		}
		if changed && next == key {
			next = ManifestKey(shard, rand.Text())
		}
	}
	if next == key {
		return key, nil, nil
	}
	_, retired, err = Revise(ctx, files, shard, next, manifest)
	return next, append(retired, key), err
}
