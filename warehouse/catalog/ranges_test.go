package catalog

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A copy that redoes only the ranges with new versions must equal the table, and redo little.
func TestRangesKeepACopyUpToDate(t *testing.T) {
	shapes := map[string]func(dice *rand.Rand, n int) int64{
		"rising":  func(_ *rand.Rand, n int) int64 { return int64(n) },
		"falling": func(_ *rand.Rand, n int) int64 { return math.MaxInt64 - int64(n-1) },
		"sparse":  func(dice *rand.Rand, _ int) int64 { return 1 + dice.Int64N(math.MaxInt64) },
	}
	for name, newID := range shapes {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, c fixture) {
				c.rangeRows = 4
				dice := rand.New(rand.NewPCG(1, 2))
				var ids []int64
				copied := map[Range][]Name{}
				catchUp := func() (redone int) {
					ranges, err := c.Ranges(t.Context(), Videos)
					require.NoError(t, err)
					var all []Name
					for _, r := range ranges {
						if _, known := copied[r]; !known {
							copied[r], redone = c.namesIn(Videos, r.IDs), redone+1
						}
						all = append(all, copied[r]...)
						assert.LessOrEqual(t, len(copied[r]), 2*c.rangeRows)
						assert.True(t, len(ranges) == 1 || len(copied[r]) >= c.rangeRows, "a range of %d rows", len(copied[r]))
					}
					require.Equal(t, c.names(Videos), all)
					return redone
				}
				assert.Equal(t, 1, catchUp())
				for round, adding := range []int{1, 7, 1, 30, 1, 1, 1, 1, 1, 1, 9} {
					c.load(files{"videos.csv": videosHeader + lines(adding, func(int) string {
						ids = append(ids, newID(dice, len(ids)+1))
						return fmt.Sprintf("%d,1,k%[1]d,New", ids[len(ids)-1])
					})})
					assert.LessOrEqual(t, catchUp(), 2*adding)

					id := ids[dice.IntN(len(ids))]
					c.load(files{"videos.csv": videosHeader + fmt.Sprintf("%d,1,k%[1]d,Title %d\n", id, round)})
					assert.Equal(t, 1, catchUp())
					c.load(files{"networks.csv": networksHeader + fmt.Sprintf("1,Name %d\n", round)})
					assert.Zero(t, catchUp())
				}
				c.remove(Videos, slices.Min(ids), slices.Max(ids))
				assert.Equal(t, 2, catchUp())
			})
		})
	}
}
