package arrivals_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/arrivals"
)

// journalOf returns a store whose journal has an arrival for each of some hours.
func journalOf(t *testing.T, hours ...adlog.Hour) store.Store {
	files := store.Folder(t.TempDir())
	for i, hour := range hours {
		entry := fmt.Appendf(nil, `{"version": 1, "id": "id%d", "segments": [{"hour": %[1]d}]}`, hour)
		require.NoError(t, store.Put(t.Context(), files, fmt.Sprintf("logs/journal/000000/%010d.json", i+1), entry))
	}
	return files
}

func TestSinceAPosition(t *testing.T) {
	_, position, err := arrivals.Since(t.Context(), journalOf(t, 5, 6), "")
	require.NoError(t, err)
	for name, c := range map[string]struct{ journal, want []adlog.Hour }{
		"nothing new":       {[]adlog.Hour{5, 6}, nil},
		"more":              {[]adlog.Hour{5, 6, 9, 1}, []adlog.Hour{1, 9}},
		"restored, shorter": {[]adlog.Hour{5}, []adlog.Hour{5}},
		"restored, longer":  {[]adlog.Hour{5, 7, 8}, []adlog.Hour{5, 7, 8}},
	} {
		hours, _, err := arrivals.Since(t.Context(), journalOf(t, c.journal...), position)
		require.NoError(t, err)
		assert.Equal(t, c.want, hours, name)
	}
}
