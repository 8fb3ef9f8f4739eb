package catalog

import (
	"errors"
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
				c.load(files{"videos.csv": videosHeader + fmt.Sprintf("%d,1,k%[1]d,Last\n%d,1,k%[2]d,Last\n", slices.Min(ids), slices.Max(ids))})
				assert.Equal(t, 2, catchUp())
			})
		})
	}
}

func TestOnlyNamesGiveARangeANewVersion(t *testing.T) {
	c := openSQLite(t)
	check := func(table Table, reported, renamed bool, write func() Summary) {
		t.Helper()
		before, beforeErr := c.Ranges(t.Context(), table)
		summary := write()
		after, afterErr := c.Ranges(t.Context(), table)
		require.NoError(t, errors.Join(beforeErr, afterErr))
		require.True(t, summary.Changed())
		assert.Equal(t, reported, summary.Reported)
		assert.Equal(t, renamed, !slices.Equal(before, after))
	}
	load := func(name, text string) func() Summary {
		return func() Summary { return c.load(files{name + ".csv": text}) }
	}
	check(Networks, true, true, load("networks", networksHeader+"1,One\n"))
	check(Networks, true, true, load(archivedNetworks, networksHeader+"2,Gone\n"))
	check(Networks, true, false, load("networks", "id,name,timezone\n1,One,Asia/Tokyo\n"))
	check(Networks, true, false, load("networks", "id,name,timezone\n2,Gone,Asia/Tokyo\n")) // back, and on another clock

	const header = "id,network_id,key,title,series,genre,duration\n"
	for _, row := range []string{"a,A,S,G,5", "b,A,S,G,5", "b,B,S,G,5", "b,B,,G,5", "b,B,,H,5"} {
		check(Videos, true, true, load("videos", header+"1,1,"+row+"\n"))
	}
	check(Videos, false, false, load("videos", header+"1,1,b,B,,H,6\n"))
	check(Videos, false, false, func() Summary { return c.remove(Videos, 1) })
	check(Videos, true, true, load("videos", header+"1,1,b,Back,,H,6\n"))
}
