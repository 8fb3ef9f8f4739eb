package generation_test

import (
	"context"
	"iter"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
)

type listCounter struct {
	store.Store
	lists int
}

func (c *listCounter) List(ctx context.Context, folder string) iter.Seq2[store.Info, error] {
	c.lists++
	return c.Store.List(ctx, folder)
}

func TestAWatcherMissesNoSwitchAndListsOnlyAfterOne(t *testing.T) {
	ctx, folder := t.Context(), store.Folder(t.TempDir())
	var watcher generation.Watcher
	load := func(from, to string) {
		require.NoError(t, generation.Switch(ctx, folder, []generation.Change{{Shard: "a", From: from, To: to}}))
	}
	sees := func(want string) {
		files := &listCounter{Store: folder}
		for range 3 {
			live, err := watcher.Live(ctx, files)
			require.NoError(t, err)
			assert.Equal(t, want, live.Manifests["a"])
		}
		assert.Equal(t, 1, files.lists)
	}
	const first, second = "warehouse/generations/0000000001.json", "warehouse/generations/0000000002.json"

	load("", "lost")
	require.NoError(t, os.Chtimes(folder.Path(first), time.Time{}, time.Now().Add(-time.Minute)))
	sees("lost")
	require.NoError(t, folder.Delete(ctx, first))
	load("", "1")
	sees("1")

	load("1", "2")
	load("2", "3")
	require.NoError(t, folder.Delete(ctx, first))
	require.NoError(t, folder.Delete(ctx, second))
	sees("3")
	load("3", "4")
	sees("4")
}
