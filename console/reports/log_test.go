package reports_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/console/access"
	"example.com/sprocket/fixtures/consoletest"
	"example.com/sprocket/warehouse/querylog"
)

func TestReportsAreLoggedWithTheirNetworkAndSource(t *testing.T) {
	site := consoletest.Example(t)
	site.As(access.Viewer, 1).Get("/reports/download?by=slot&format=csv")
	site.As(access.Viewer, 2).Get("/api/reports?by=slot")
	book, err := querylog.Open(t.Context(), site.Config)
	require.NoError(t, err)
	defer book.Close()
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		entries, err := book.Latest(t.Context(), 10)
		require.NoError(c, err)
		var got []string
		for _, e := range entries {
			got = append(got, fmt.Sprint(e.Network, " ", e.Source, " ", e.Outcome))
		}
		assert.Equal(c, []string{"2 api ok", "1 console ok"}, got)
	}, time.Minute, 5*time.Millisecond)
}
