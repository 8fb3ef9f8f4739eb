package journal

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/internal/store"
)

// rangesOnly refuses to open a whole file.
type rangesOnly struct{ store.Store }

func (rangesOnly) Open(context.Context, string) (store.File, error) { return nil, os.ErrPermission }

func TestOneSegmentOfAJoinedFileIsReadByItself(t *testing.T) {
	folder := t.TempDir()
	files := store.Folder(folder)
	var segments []Segment
	for range 3 {
		arrival, err := commit(t, files, Server)
		require.NoError(t, err)
		segments = append(segments, arrival.Segments...)
	}
	require.NoError(t, Replace(t.Context(), files, [][]Segment{segments}, 3, nil))
	entry, err := Entry(t.Context(), files, 4)
	require.NoError(t, err)
	for i, move := range entry.Moves {
		segments[i].Moved = move.To
	}
	cut := segments[1].Moved
	require.NoError(t, os.Truncate(filepath.Join(folder, cut.File), cut.Offset+cut.Length/2))

	ignore := func(*adlog.Block) error { return nil }
	together, err := Read(t.Context(), files, segments, ignore)
	require.NoError(t, err)
	require.Len(t, together, 2)
	var apart []Damage
	for _, segment := range segments {
		damage, err := Read(t.Context(), rangesOnly{files}, []Segment{segment}, ignore)
		require.NoError(t, err)
		apart = append(apart, damage...)
	}
	assert.Equal(t, together, apart)
}
