package generation_test

import (
	"context"
	"strings"
	"testing"
	"time"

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

// overtaken is a store in which something happens just before the first file is read.
type overtaken struct {
	store.Store
	by func()
}

func (o *overtaken) Open(ctx context.Context, key string) (store.File, error) {
	o.by()
	o.by = func() {}
	return o.Store.Open(ctx, key)
}

func TestACollectorThatIsOvertakenDeletesNothingLive(t *testing.T) {
	ctx, files, later := t.Context(), store.Folder(t.TempDir()), time.Now().Add(48*time.Hour)
	load := func(shard generation.Shard) {
		key := "warehouse/" + string(shard) + ".json"
		require.NoError(t, generation.WriteManifest(ctx, files, key, generation.Manifest{}))
		require.NoError(t, generation.Switch(ctx, files, []generation.Change{{Shard: shard, To: key}}))
	}
	collect := func(files store.Store) {
		garbage, err := generation.Search{Sweep: true, Needed: func(context.Context) ([]string, error) { return nil, nil }}.Garbage(ctx, files, later)
		require.NoError(t, err)
		for _, key := range garbage {
			require.NoError(t, files.Delete(ctx, key))
		}
	}
	load("old")
	slow := &overtaken{files, func() {
		load("new")
		collect(files)
	}}
	collect(slow)
	assert.FileExists(t, files.Path("warehouse/old.json"))
}

func TestWhatIsLoadedOrReplacedDuringASweepIsNoGarbage(t *testing.T) {
	ctx, files := t.Context(), store.Folder(t.TempDir())
	require.NoError(t, generation.WriteManifest(ctx, files, "warehouse/waiting", generation.Manifest{}))
	require.NoError(t, generation.WriteManifest(ctx, files, "warehouse/read", generation.Manifest{}))
	require.NoError(t, generation.Switch(ctx, files, []generation.Change{{Shard: "a", To: "warehouse/read"}}))
	loadedAndForgotten := func(context.Context) ([]string, error) {
		return nil, generation.Switch(ctx, files, []generation.Change{{Shard: "a", From: "warehouse/read", To: "warehouse/waiting"}})
	}
	garbage, err := generation.Search{Sweep: true, Needed: loadedAndForgotten}.Garbage(ctx, files, time.Now().Add(48*time.Hour))
	require.NoError(t, err)
	assert.Empty(t, garbage)
}

func TestASwitchThatStoodStillPastCollectionKnowsThatItLost(t *testing.T) {
	ctx, files := t.Context(), store.Folder(t.TempDir())
	load := func(files store.Store, shard generation.Shard, from, to string) error {
		require.NoError(t, generation.WriteManifest(ctx, files, to, generation.Manifest{}))
		return generation.Switch(ctx, files, []generation.Change{{Shard: shard, From: from, To: to}})
	}
	require.NoError(t, load(files, "a", "", "a1"))
	frozen := &stalled{files, func() {
		require.NoError(t, load(files, "a", "a1", "a2"))
		require.NoError(t, load(files, "a", "a2", "a3"))
		for _, number := range []string{"1", "2"} {
			require.NoError(t, files.Delete(ctx, "warehouse/generations/000000000"+number+".json"))
		}
	}}
	require.NoError(t, load(frozen, "b", "", "b1"))

	live, err := generation.Live(ctx, files)
	require.NoError(t, err)
	assert.Equal(t, map[generation.Shard]string{"a": "a3", "b": "b1"}, live.Manifests)
	assert.NoFileExists(t, files.Path("warehouse/generations/0000000002.json"))
}

// stalled is a store in which something happens just before the first generation is written.
type stalled struct {
	store.Store
	meanwhile func()
}

func (s *stalled) Create(ctx context.Context, key string) (store.Writer, error) {
	if strings.Contains(key, "/generations/") {
		s.meanwhile()
		s.meanwhile = func() {}
	}
	return s.Store.Create(ctx, key)
}
