package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRemovalTakesPartsAndKeepsNames(t *testing.T) {
	onBoth(t, func(t *testing.T, c fixture) {
		c.load(full)
		assert.Equal(t, Summary{Revision: 3, Tables: []Tally{
			{Table: LineItems, Archived: 1}, {Table: Creatives, Archived: 1}, {Table: Renditions, Archived: 1}, {Table: Trackers, Archived: 1},
		}}, c.remove(LineItems, 1, 1))
		assert.Equal(t, "2,2,W,30,,,HTTP://b.example:8080\n", c.rows(Creatives))
		assert.Equal(t, Name{ID: 1, Name: "L", Advertiser: "A", Campaign: "C"}, c.names(LineItems)[0])
		assert.Equal(t, Summary{Revision: 3, Tables: []Tally{{Table: LineItems, Unchanged: 1}}}, c.remove(LineItems, 1))
		openSQLite(t).load(c.exported()) // what is left stands alone

		assert.Equal(t, []string{"creatives.csv, line 2, column line_item_id: line item 1 was removed: import it again to restore it"},
			c.refuse(files{"creatives.csv": full["creatives.csv"]}))
		assert.Equal(t, []Tally{{Table: LineItems, Added: 1, Unchanged: 1}}, c.load(files{"line_items.csv": full["line_items.csv"]}).Tables)
		assert.Empty(t, c.rows(Trackers))
		c.load(full)
		assert.Equal(t, full["trackers.csv"], c.exported()["trackers.csv"])
	})
}

func TestRemovalIsAllOrNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, c fixture) {
		c.load(files{"videos.csv": videosHeader + "7,1,a,T\n8,1,b,T\n"})
		_, err := c.Remove(t.Context(), Networks, 1, 2, 9)
		assert.EqualError(t, err, "nothing was removed: there is no network 9\n"+
			"network 1 is the network_id of 2 of the videos, such as 7: remove or move them first")
		assert.EqualValues(t, 2, c.revision())

		c.remove(Videos, 7, 8)
		c.remove(Networks, 1, 2)
		assert.Equal(t, "3,Three,UTC,10,\n", c.rows(Networks))
	})
}

func TestRemovalFreesTheKey(t *testing.T) {
	onBoth(t, func(t *testing.T, c fixture) {
		c.load(files{"videos.csv": videosHeader + "1,1,a,First\n"})
		c.remove(Videos, 1)
		c.load(files{"videos.csv": videosHeader + "2,1,a,Second\n"})
		c.remove(Videos, 1) // frees nothing a second time
		assert.Equal(t, []Name{{ID: 1, Key: "a", Name: "First"}, {ID: 2, Key: "a", Name: "Second"}}, c.names(Videos))
		assert.Equal(t, []string{`videos.csv, line 2, column key: "a" is also the key of video 2 in the catalog`},
			c.refuse(files{"videos.csv": videosHeader + "1,1,a,First\n"}))
	})
}
