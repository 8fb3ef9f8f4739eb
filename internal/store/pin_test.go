package store_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/internal/store"
)

func TestAPinLastsWhileItsHolderDoes(t *testing.T) {
	files := store.Folder(t.TempDir())
	pinned := func() bool {
		pinned, err := store.Pinned(t.Context(), files)
		assert.NoError(t, err)
		return pinned
	}
	assert.False(t, pinned())
	require.NoError(t, store.Pin(t.Context(), files, func(context.Context) error {
		assert.True(t, pinned())
		return nil
	}))
	assert.False(t, pinned())

	const killed = store.Pins + "/killed"
	require.NoError(t, store.Put(t.Context(), files, killed, nil))
	assert.True(t, pinned())
	require.NoError(t, os.Chtimes(files.Path(killed), time.Time{}, time.Now().Add(-time.Hour)))
	assert.False(t, pinned())
	assert.NoFileExists(t, files.Path(killed))
}
