package forecast

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
)

func TestForecastsThatArePublishedAtOnceAreAllKept(t *testing.T) {
	const dates = 6
	files := store.Folder(t.TempDir())
	var publishers errgroup.Group
	for day := range table.Date(dates) {
		publishers.Go(func() error {
			asOf, attempt := 20_000+day, fmt.Sprint("attempt-", int(day))
			_, err := add(t.Context(), files, keyPrefix(asOf, attempt), generation.Partition{
				Span: generation.Span{Start: asOf.Midnight(), End: (asOf + Horizon).Midnight()}, Attempt: attempt,
				Files: []table.File{{Table: recordFile, Key: attempt + ".json"}, {Key: attempt + ".parquet"}},
			})
			return err
		})
	}
	require.NoError(t, publishers.Wait())
	_, live, err := liveManifest(t.Context(), files)
	require.NoError(t, err)
	assert.Len(t, live.Partitions, dates)
}
