package generation_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
)

func TestAManifestInPagesIsTheSameAsOneList(t *testing.T) {
	ctx, files, dice := t.Context(), store.Folder(t.TempDir()), rand.New(rand.NewPCG(1, 2))
	const shard = generation.Hours
	var plain generation.Manifest
	var key string
	for step := range 60 {
		// The first and the last hour of each month, so that months often come and go.
		start := time.Date(2026, time.Month(dice.IntN(4)), 1, -dice.IntN(2), 0, 0, 0, time.UTC)
		hour := generation.Span{Start: start, End: start.Add(time.Hour)}
		var buckets []generation.Partition
		for i := range dice.IntN(3) {
			name := fmt.Sprint(step, "-", i)
			buckets = append(buckets, generation.Partition{
				Span: hour, Attempt: name, Networks: []int64{dice.Int64N(9)}, Fates: table.Fates{Records: dice.Int64N(9)},
				Files: []table.File{{Table: table.ServedAds, Key: name, Rows: 2, Bytes: 3, Checksum: 4}, {Table: table.Sales, Key: name + "s", Bytes: 5}},
			})
		}
		replace := func(m *generation.Manifest) {
			m.Partitions = append(slices.DeleteFunc(m.Partitions, func(p generation.Partition) bool { return p.Span == hour }), buckets...)
		}
		replace(&plain)
		slices.SortStableFunc(plain.Partitions, func(a, b generation.Partition) int { return a.Start.Compare(b.Start) })

		openAll := step%3 == 0
		next, err := generation.ReadPages(ctx, files, key, func(p generation.Page) bool { return openAll || p.Month() == hour.Month() })
		require.NoError(t, err)
		replace(&next)
		key = generation.ManifestKey(shard, fmt.Sprint(step))
		written, replaced, err := generation.Revise(ctx, files, shard, key, next)
		require.NoError(t, err)
		assert.LessOrEqual(t, len(written), 3, "the manifest, the month that changed and the one that was in the manifest")
		for _, key := range replaced {
			require.NoError(t, files.Delete(ctx, key))
		}

		whole, err := generation.ReadManifest(ctx, files, key)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(plain.Partitions), fmt.Sprint(whole.Partitions))
		head, err := generation.ReadHead(ctx, files, key)
		require.NoError(t, err)
		assert.Equal(t, plain.Fates(), head.Fates())
		assert.Equal(t, plain.Holdings(shard), head.Holdings(shard))
		for network := range int64(9) {
			assert.Equal(t, plain.Holds(network), head.Holds(network))
		}
	}
}

func TestAPurgeReplacesOnlyThePagesThatItChanges(t *testing.T) {
	ctx, files := t.Context(), store.Folder(t.TempDir())
	var hours generation.Manifest
	for month := range time.Month(3) {
		start := time.Date(2026, month+1, 1, 0, 0, 0, 0, time.UTC)
		hours.Partitions = append(hours.Partitions, generation.Partition{Span: generation.Span{Start: start, End: start.Add(time.Hour)}, Tally: "old"})
	}
	key := generation.ManifestKey(generation.Hours, "first")
	_, _, err := generation.Revise(ctx, files, generation.Hours, key, hours)
	require.NoError(t, err)
	require.NoError(t, generation.Switch(ctx, files, []generation.Change{{Shard: generation.Hours, To: key}}))

	require.NoError(t, generation.Purge(ctx, files, func(p *generation.Partition) (changed bool, _ error) {
		if changed = p.Start.Month() == time.February; changed {
			p.Tally = "new"
		}
		return changed, nil
	}))
	live, err := generation.Live(ctx, files)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{key, "warehouse/manifests/hours-first.2026-02.manifest"}, live.Retired)
	purged, err := generation.ReadManifest(ctx, files, live.Manifests[generation.Hours])
	require.NoError(t, err)
	hours.Partitions[1].Tally = "new"
	assert.Equal(t, hours.Partitions, purged.Partitions)
}
