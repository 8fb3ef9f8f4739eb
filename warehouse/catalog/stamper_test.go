package catalog

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/ad"
)

func (c fixture) stamper() *Stamper {
	s, err := c.StamperWithVideoKeys(c.t.Context())
	require.NoError(c.t, err)
	return s
}

// found turns a lookup's answer into a value that is nil if there is none.
func found[T any](value T, ok bool) any {
	if !ok {
		return nil
	}
	return value
}

func TestNetworks(t *testing.T) {
	onBoth(t, func(t *testing.T, c fixture) {
		c.load(files{"networks.csv": "id,name,long_tail_threshold,omit\n2,Two,0,device video\n"})
		c.remove(Networks, 3)
		networks, err := c.Networks(t.Context())
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprintf("[{1 One America/New_York 10 0} {2 Two Asia/Kolkata 0 %d} {3 Three UTC 10 0}]", ad.VideoDimension|ad.DeviceDimension),
			fmt.Sprint(networks))
	})
}

func TestStamperKnowsArchivedRows(t *testing.T) {
	onBoth(t, func(t *testing.T, c fixture) {
		c.load(full)
		c.remove(LineItems, 1)
		c.remove(Sites, 1)
		s := c.stamper()
		assert.EqualValues(t, 4, s.Revision)
		assert.Equal(t, LineItem{Seller: 1, Price: ad.MaxPrice, Model: ad.CPCV}, found(s.LineItem(1)))
		assert.Equal(t, Property{ID: 1, Network: 1}, found(s.Site(1)))
		assert.Equal(t, Property{ID: 2, Network: 1}, found(s.SiteByKey([]byte("a"))))
		assert.Equal(t, "Asia/Kolkata", fmt.Sprint(found(s.Zone(2))))
		assert.True(t, s.HasCreative(1))

		assert.False(t, s.HasCreative(3))
		for _, missing := range []any{found(s.LineItem(3)), found(s.Site(5)), found(s.Video(ad.NoVideo)), found(s.VideoByKey(nil)), found(s.Zone(4))} {
			assert.Nil(t, missing)
		}
	})
}

func TestKeyFindsTheLiveRowOrElseTheLastArchived(t *testing.T) {
	onBoth(t, func(t *testing.T, c fixture) {
		for _, id := range []int64{5, 9, 2, 7} {
			c.load(files{"videos.csv": fmt.Sprintf("%s%d,2,a,T\n", videosHeader, id)})
			assert.Equal(t, Property{id, 2}, found(c.stamper().VideoByKey([]byte("a"))))
			c.remove(Videos, id)
			assert.Equal(t, Property{id, 2}, found(c.stamper().VideoByKey([]byte("a"))))
		}
	})
}

func TestStamperForKnowsOnlyWhatIsMentioned(t *testing.T) {
	onBoth(t, func(t *testing.T, c fixture) {
		c.load(full)
		c.load(files{"videos.csv": videosHeader + "71,2,gone,T\n72,2,reused,T\n73,2,other,T\n"})
		c.remove(Videos, 71)
		c.remove(Videos, 72)
		c.load(files{"videos.csv": videosHeader + "74,1,reused,T\n"})

		s, err := c.StamperFor(t.Context(), Mentions{Videos: []int64{72, 71, 72, 99}, VideoKeys: []string{"reused"}, LineItems: []int64{1}})
		require.NoError(t, err)
		assert.Equal(t, Property{71, 2}, found(s.Video(71)))
		assert.Equal(t, Property{74, 1}, found(s.VideoByKey([]byte("reused"))))
		assert.Equal(t, found(c.stamper().LineItem(1)), found(s.LineItem(1)))
		assert.Nil(t, found(s.Video(73)))
		assert.False(t, s.HasCreative(1))

		for _, key := range []string{"gone", "OTHER", "\xff"} {
			_, err = c.StamperFor(t.Context(), Mentions{Videos: []int64{71}, VideoKeys: []string{"other", key}})
			require.ErrorIs(t, err, ErrKeyNotLive, key)
		}

		keys := map[int64]string{71: "", 74: "", 99: ""}
		require.NoError(t, c.FillKeys(t.Context(), Videos, keys))
		assert.Equal(t, map[int64]string{71: "gone", 74: "reused", 99: ""}, keys)
	})
}

func TestSharesFollowTheOwnersClock(t *testing.T) {
	onBoth(t, func(t *testing.T, c fixture) {
		c.load(files{"agreements.csv": agreementsHeader +
			"1,1,2,3,20,2,2026-06-02,2026-11-01\n2,1,2,3,10,1,,2026-06-01\n3,1,2,3,30,3,2026-12-01,\n4,2,1,3,40,4,2026-06-02,\n5,3,2,1,50,5,,\n6,1,1,1,60,6,,\n"})
		c.remove(Agreements, 5)
		s := c.stamper()
		for _, c := range []struct {
			parties Parties
			at      string
			want    any
		}{
			{Parties{1, 2, 3}, "2026-06-02T03:59:59Z", Shares{100000, 10000}},
			{Parties{1, 2, 3}, "2026-06-02T04:00:00Z", Shares{200000, 20000}},
			{Parties{1, 2, 3}, "2026-11-02T04:59:59Z", Shares{200000, 20000}}, // a day of 25 hours
			{Parties{1, 2, 3}, "2026-11-02T05:00:00Z", nil},
			{Parties{1, 2, 3}, "2099-01-01T00:00:00Z", Shares{300000, 30000}},
			{Parties{2, 1, 3}, "2026-06-01T18:29:59Z", nil},
			{Parties{2, 1, 3}, "2026-06-01T18:30:00Z", Shares{400000, 40000}},
			{Parties{3, 2, 1}, "2026-06-01T00:00:00Z", nil},
			{Parties{1, 1, 1}, "2026-06-01T00:00:00Z", Shares{}},
			{Parties{9, 1, 1}, "2026-06-01T00:00:00Z", nil},
		} {
			at, err := time.Parse(time.RFC3339, c.at)
			require.NoError(t, err)
			assert.Equal(t, c.want, found(s.Shares(c.parties, at)), "%v at %s", c.parties, c.at)
		}
	})
}

func TestManyVideos(t *testing.T) {
	const n = 2*packRows + 1
	video := func(i int) Name {
		return Name{ID: int64(i) * int64(i) << 20, Key: fmt.Sprint("key-", i), Name: fmt.Sprint("Title ", i), Genre: "drama"[:i%3*2]}
	}
	onBoth(t, func(t *testing.T, c fixture) {
		c.load(files{"videos.csv": "id,network_id,key,title,genre\n" + lines(n, func(i int) string {
			v := video(n + 1 - i)
			return fmt.Sprintf("%d,%d,%s,%s,%s", v.ID, v.ID%3+1, v.Key, v.Name, v.Genre)
		})})
		names, s := c.names(Videos), c.stamper()
		require.Len(t, names, n)
		for i, name := range names {
			require.Equal(t, video(i+1), name)
			require.Equal(t, Property{name.ID, name.ID%3 + 1}, found(s.Video(name.ID)))
			require.Equal(t, found(s.Video(name.ID)), found(s.VideoByKey([]byte(name.Key))))
			require.Nil(t, found(s.Video(name.ID+1)))
		}
		for name, err := range c.Names(t.Context(), Videos) {
			require.NoError(t, err)
			assert.Equal(t, video(1), name)
			break
		}
	})
}

func TestLookupsAllocateNothing(t *testing.T) {
	c := openSQLite(t)
	_, err := c.Import(t.Context(), example)
	require.NoError(t, err)
	s, key, at := c.stamper(), "ep-1", time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	assert.Zero(t, testing.AllocsPerRun(10_000, func() {
		video, _ := s.VideoByKey([]byte(key))
		site, _ := s.Site(1)
		line, _ := s.LineItem(3)
		if _, ok := s.Shares(Parties{video.Network, site.Network, line.Seller}, at); !ok {
			t.Fatal("no agreement")
		}
	}))
}
