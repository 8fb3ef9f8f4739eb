package ingest

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShortFileIsStampedAsAPipeIsWithoutTheWholeCatalog(t *testing.T) {
	log := logOf(cells{}, cells{"transaction_id": "u", "video_id": "", "video_key": "pilot"}, cells{"transaction_id": "v", "video_id": ""})
	file, pipe := newHome(t, smallCatalog), newHome(t, smallCatalog)
	file.mustImport(log)
	_, err := pipe.Import(t.Context(), io.MultiReader(strings.NewReader(log)), "log.csv")
	require.NoError(t, err)

	assert.Len(t, file.records(), 3)
	assert.Equal(t, pipe.records(), file.records())
	assert.Nil(t, file.stamper)
	assert.NotNil(t, pipe.stamper)
}
