package catalog

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANetworksVideosAreListedAsTheyAreAddedMovedArchivedAndRestored(t *testing.T) {
	onBoth(t, func(t *testing.T, c fixture) {
		const videos = 12
		c.load(files{
			"networks.csv": "id,name\n71,A\n72,B\n",
			"videos.csv":   videosHeader + lines(videos, func(i int) string { return fmt.Sprintf("%d,71,v%[1]d,Clip", 1000+i%videos) }),
		})
		dice := rand.New(rand.NewPCG(1, 2))
		for step := range 40 {
			if id := 1000 + dice.Int64N(videos); dice.IntN(3) == 0 {
				c.remove(Videos, id)
			} else {
				c.load(files{"videos.csv": videosHeader + fmt.Sprintf("%d,%d,v%[1]d,Clip %[3]d\n", id, 71+dice.IntN(2), step)})
			}
			for _, network := range []int64{71, 72} {
				for _, state := range []State{Live, Removed} {
					own := Actor{Network: network}
					want, err := own.records(t.Context(), c.db, Videos.table(), state.condition(time.Time{})+" ORDER BY id DESC")
					require.NoError(t, err)
					page, err := c.As(own).List(t.Context(), Listing{Table: Videos, State: state, Limit: videos})
					require.NoError(t, err)
					assert.Equal(t, want, page.Records, "step %d, network %d, %s", step, network, state)
				}
			}
		}
	})
}
