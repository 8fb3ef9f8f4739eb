package generation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
)

func TestSwitchIsAnIdempotentCompareAndSwap(t *testing.T) {
	files := store.Folder(t.TempDir())
	first := []generation.Change{{Shard: "a", To: "a1"}, {Shard: "b", To: "b1"}}
	require.NoError(t, generation.Switch(t.Context(), files, first))
	require.NoError(t, generation.Switch(t.Context(), files, first))
	require.NoError(t, generation.Switch(t.Context(), files, []generation.Change{{Shard: "a", From: "a1", To: "a2"}}))
	late := []generation.Change{{Shard: "b", From: "b1", To: "b2"}, {Shard: "a", From: "a1", To: "stale"}}
	assert.ErrorContains(t, generation.Switch(t.Context(), files, late), "loaded by another run")

	live, err := generation.Live(t.Context(), files)
	require.NoError(t, err)
	assert.EqualValues(t, 2, live.Number)
	assert.Equal(t, map[generation.Shard]string{"a": "a2", "b": "b1"}, live.Manifests)
}

func TestANewerGenerationIsRefused(t *testing.T) {
	files := store.Folder(t.TempDir())
	require.NoError(t, store.Put(t.Context(), files, "warehouse/generations/0000000001.json", []byte(`{"version": 2, "manifests": 7}`)))
	_, err := generation.Live(t.Context(), files)
	assert.ErrorIs(t, err, frame.ErrNewer)
}

func TestALostOrBrokenManifestSaysHowToRebuild(t *testing.T) {
	files := store.Folder(t.TempDir())
	require.NoError(t, store.Put(t.Context(), files, "cut.json", []byte(`{"version": 1, "parti`)))
	for _, key := range []string{"lost.json", "cut.json"} {
		_, err := generation.ReadManifest(t.Context(), files, key)
		assert.ErrorContains(t, err, key)
		assert.ErrorContains(t, err, "delete the store's warehouse folder and backfill")
	}
}
