package dags_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/dags"
	"example.com/sprocket/warehouse/catalog"
)

func TestANewNameRewritesOnlyItsRange(t *testing.T) {
	if testing.Short() {
		t.Skip("imports enough videos for two ranges")
	}
	h := loadedExample(t)
	publish := func(videos string) (files int) {
		before := len(h.stored("warehouse/names"))
		h.changeCatalog("videos.csv", "id,network_id,key,title\n"+videos)
		h.with(func(p *dags.Pipeline) {
			report, _, err := p.PublishNames(t.Context())
			require.NoError(t, err)
			require.Empty(t, report.Failures)
		})
		return len(h.stored("warehouse/names")) - before
	}
	const first, added = 1_000_000, 2 * catalog.RangeRows
	var videos strings.Builder
	for id := first; id < first+added; id++ {
		fmt.Fprintf(&videos, "%d,1,k%[1]d,Old\n", id)
	}
	assert.Equal(t, 2, publish(videos.String()))
	for _, id := range []int{first, first + added - 1} {
		assert.Equal(t, 1, publish(fmt.Sprintf("%d,1,k%[1]d,New\n", id)))
	}
	assert.Equal(t, []string{"New 2", fmt.Sprint("Old ", added-2)},
		h.rows(fmt.Sprintf(`SELECT name, count(*) FROM files.video_names WHERE id >= %d GROUP BY ALL ORDER BY ALL`, first)))
}
