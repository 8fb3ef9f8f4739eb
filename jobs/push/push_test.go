package push

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/token"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

type home struct {
	Job
	t testing.TB
}

func openCatalog(t testing.TB, source sqldb.Source) *catalog.Catalog {
	c, err := catalog.Open(t.Context(), source)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func sqlite(t testing.TB) sqldb.Source {
	return sqldb.Source{File: filepath.Join(t.TempDir(), "catalog.db")}
}

// newHome has the example catalog.
func newHome(t *testing.T, source sqldb.Source) home {
	h := home{Job{Catalog: openCatalog(t, source), Files: store.Folder(t.TempDir()), Temp: t.TempDir()}, t}
	_, err := h.Catalog.Import(t.Context(), "../../fixtures/example/catalog")
	require.NoError(t, err)
	return h
}

func (h home) tryImport(table catalog.Table, text string) error {
	path := filepath.Join(h.t.TempDir(), string(table)+".csv")
	require.NoError(h.t, os.WriteFile(path, []byte(text), 0o600))
	_, err := h.Catalog.Import(h.t.Context(), path)
	return err
}

func (h home) addVideo(id int) {
	assert.NoError(h.t, h.tryImport(catalog.Videos, fmt.Sprintf("id,network_id,key,title\n%d,1,new-%[1]d,New\n", id)))
}

func (h home) must(result Result, err error) Result {
	require.NoError(h.t, err)
	return result
}

func (h home) quick() Result { return h.must(h.Quick(h.t.Context())) }

func (h home) full() Result { return h.must(h.Full(h.t.Context())) }

// served returns what a new server would have.
func (h home) served() *snapshot.Snapshot {
	follower := snapshot.NewFollower(h.Files, h.t.TempDir(), slog.New(slog.DiscardHandler))
	defer follower.Close()
	require.NoError(h.t, follower.Poll(h.t.Context()))
	s := follower.Acquire()
	h.t.Cleanup(s.Release)
	return s
}

func (h home) hasVideo(id int) bool {
	_, found := h.served().Video(fmt.Append(nil, "new-", id))
	return found
}

// backup returns a copy of a SQLite catalog as it is now.
func backup(t testing.TB, source sqldb.Source) *catalog.Catalog {
	to := sqlite(t)
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(source.File + suffix)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(to.File+suffix, data, 0o600))
	}
	return openCatalog(t, to)
}

// change makes a random write, which the catalog may refuse.
func (h home) change(dice *rand.Rand) error {
	pick := func(texts ...string) string { return texts[dice.IntN(len(texts))] }
	id := func(most int) int64 { return int64(1 + dice.IntN(most)) }
	put := func(table catalog.Table, columns string, values ...any) error {
		return h.tryImport(table, columns+"\n"+strings.ReplaceAll(fmt.Sprintln(values...), " ", ","))
	}
	switch dice.IntN(11) {
	case 0:
		return put(catalog.Networks, "id,name,timezone", id(3), "N", pick("UTC", "Pacific/Kiritimati", "America/New_York"))
	case 1:
		return put(catalog.Sites, "id,network_id,key,name", id(5), id(3), fmt.Sprint("site-", id(5)), "S")
	case 2:
		return put(catalog.Videos, "id,network_id,key,title,genre,cue_points", 100+id(4), id(3), fmt.Sprint("new-", id(4)), "V", pick("news", ""), pick("", "7.5"))
	case 3:
		return put(catalog.Agreements, "id,owner_id,distributor_id,seller_id,owner_share,distributor_share,start,end", id(48), id(3), id(3), id(3), id(50), id(50),
			pick("2027-06-01", "2020-01-01"), pick("2027-06-01", "2020-01-01", ""))
	case 4, 5:
		return h.tryImport(catalog.LineItems, fmt.Sprintf("id,network_id,advertiser,name,priority,start,end,price_model,price,status,targeting\n%d,%d,A,L,price,2020-01-01,%s,cpm,%d,%s,%s\n",
			id(8), id(3), pick("2027-06-01", "2099-01-01"), id(30), pick("active", "active", "paused"), pick("", "genre = news or site = site-1", "site != site-2")))
	case 6:
		return put(catalog.Creatives, "id,line_item_id,name,duration,skip_after,wrapper_url", id(14), id(8), "C", id(30), pick("", "0", "5"), pick("", "https://tag.example"))
	case 7:
		return put(catalog.Renditions, "id,creative_id,url,type,width,height", id(14), id(14), "https://media.example", "video/mp4", id(900), 360)
	case 8:
		return put(catalog.Trackers, "id,creative_id,event,url", id(3), id(14), pick("start", "click"), "https://count.example")
	}
	table := []catalog.Table{catalog.Sites, catalog.Videos, catalog.Agreements, catalog.LineItems, catalog.Creatives, catalog.Renditions, catalog.Trackers}[dice.IntN(7)]
	_, err := h.Catalog.Remove(h.t.Context(), table, map[catalog.Table]int64{catalog.Videos: 100}[table]+id(6))
	return err
}

// transcript is all that can be learnt from a snapshot.
func transcript(s *snapshot.Snapshot) (facts []string) {
	for _, line := range s.Lines() {
		facts = append(facts, fmt.Sprint(s.Revision, line.Booking))
		for i := range line.Creatives() {
			c := line.Creative(i)
			facts = append(facts, fmt.Sprint(line.ID, c.ID, c.Duration, c.SkipAfter, c.WrapperURL, slices.Collect(c.Renditions()), slices.Collect(c.Trackers())))
		}
	}
	noon := adlog.Millis(time.Date(2027, time.June, 1, 12, 0, 0, 0, time.UTC).UnixMilli())
	for i := range 25 {
		request := decision.Request{Site: fmt.Append(nil, "site-", 1+i/5), Video: fmt.Append(nil, "new-", i%5), MaxAds: 99, Time: noon}
		var r decision.Response
		err := decision.Decide(s, &request, &r)
		explanations, _ := decision.Explain(s, &request)
		video, _ := s.Video(request.Video)
		facts = append(facts, fmt.Sprint(i, err, r.Context, video, explanations))
		for _, chosen := range r.Ads {
			facts = append(facts, fmt.Sprint(i, chosen.Ad))
		}
	}
	slices.Sort(facts) // equal lines may come in another order
	return facts
}

func TestBasePlusOverlayEqualsAFreshPush(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		h, dice := newHome(t, source), rand.New(rand.NewPCG(1, 2))
		base := h.full().Release.Base
		for step := 1; step <= 120; step++ {
			for h.change(dice) != nil { //nolint:revive // until one is accepted
			}
			require.Equal(t, base, h.quick().Release.Base)
			fresh := h
			fresh.Files, fresh.StartOver = store.Folder(t.TempDir()), true
			require.Len(t, fresh.full().Release.Parts(), 1)
			require.Equal(t, transcript(fresh.served()), transcript(h.served()), "step %d", step)
			if step%4 == 0 { // often, so that one change seldom covers for another
				base = h.full().Release.Base
			}
		}
	})
}

func TestAnUnchangedCatalogPushesNothing(t *testing.T) {
	h := newHome(t, sqlite(t))
	first := h.quick()
	assert.True(t, first.Published)
	assert.Equal(t, Result{Release: first.Release}, h.quick())
	assert.Equal(t, Result{Release: first.Release}, h.full())

	h.addVideo(100)
	second := h.quick()
	assert.Equal(t, first.Release.Base, second.Release.Base)
	assert.Empty(t, h.quick().Published)
	assert.Len(t, h.full().Release.Parts(), 1)
}

func TestRacingPushesNeverGoBack(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		h := newHome(t, source)
		var pushers errgroup.Group
		for n := range 4 {
			pushers.Go(func() error {
				for i := range 5 {
					h.addVideo(100 + 10*n + i)
					revision, _ := h.Catalog.Revision(t.Context())
					result, err := h.push(t.Context(), n == 0)
					if err != nil {
						return err
					}
					assert.GreaterOrEqual(t, result.Release.Position().Revision, revision)
				}
				return nil
			})
		}
		require.NoError(t, pushers.Wait())
		assert.Equal(t, uint32(22), h.served().Revision, "the import, one key and 20 videos")

		var last snapshot.Release
		for info, err := range h.Files.List(t.Context(), "private/snapshots/releases") {
			require.NoError(t, err)
			text, err := store.Get(t.Context(), h.Files, info.Key)
			require.NoError(t, err)
			var next snapshot.Release
			require.NoError(t, json.Unmarshal(text, &next))
			assert.GreaterOrEqual(t, next.Position().Revision, last.Position().Revision)
			last = next
		}
		assert.NotZero(t, last)
	})
}

func TestALaggingReplicaHoldsNothingBack(t *testing.T) {
	source := sqlite(t)
	h := newHome(t, source)
	h.Replica = backup(t, source) // from before there was a key
	h.addVideo(100)
	release := h.full().Release
	assert.Equal(t, uint32(1), release.Base.Revision)
	assert.True(t, h.hasVideo(100))
	assert.NotNil(t, h.served().Keys)
	assert.False(t, h.full().Published)

	h.Replica = newHome(t, sqlite(t)).Catalog
	_, err := h.Full(t.Context())
	assert.ErrorContains(t, err, "another catalog")
	h.addVideo(101)
	assert.True(t, h.quick().Published)
}

func TestARestoredCatalogGetsANewBase(t *testing.T) {
	for _, writesSince := range []int{0, 1, 3} { // behind, level with and past the one that was pushed
		source := sqlite(t)
		h := newHome(t, source)
		h.full()
		restored := backup(t, source)
		h.addVideo(100)
		before := h.quick().Release

		h.Catalog = restored
		for i := range writesSince {
			h.addVideo(200 + i)
		}
		assert.Greater(t, h.quick().Release.Base.Revision, before.Position().Revision)
		assert.False(t, h.hasVideo(100))
		assert.Equal(t, writesSince > 0, h.hasVideo(200))
		assert.False(t, h.full().Published)
	}
}

func TestAMissingCatalogReplacesNoSnapshot(t *testing.T) {
	h := newHome(t, sqlite(t))
	h.addVideo(100)
	h.full()
	missing := h
	missing.Catalog = openCatalog(t, sqlite(t))
	for _, full := range []bool{true, false} {
		_, err := missing.push(t.Context(), full)
		assert.ErrorIs(t, err, errEmptyCatalog)
	}
	assert.True(t, h.hasVideo(100))
	assert.False(t, h.full().Published)
}

func TestKeysOutliveTheirCatalog(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, replacement sqldb.Source) {
		source := sqlite(t)
		h := newHome(t, source)
		h.full()
		restored := backup(t, source)
		_, err := h.Catalog.RotateSigningKey(t.Context(), time.Now())
		require.NoError(t, err)
		h.quick()
		want := h.served().Keys.Keys()
		require.Len(t, want, 2)

		for _, h.Catalog = range []*catalog.Catalog{restored, newHome(t, replacement).Catalog} {
			assert.True(t, h.quick().Published)
			assert.Equal(t, want, h.served().Keys.Keys())
		}
	})
}

func TestAPushMendsTheStore(t *testing.T) {
	h := newHome(t, sqlite(t))
	h.addVideo(100)
	path := h.Files.(store.Folder).Path
	base := h.full().Release.Base

	require.NoError(t, os.WriteFile(path(base.Key), make([]byte, base.Size), 0o600))
	mended := h.full()
	assert.True(t, h.hasVideo(100))

	require.NoError(t, os.Remove(path(mended.Release.Base.Key)))
	h.quick()
	assert.True(t, h.hasVideo(100))

	require.NoError(t, os.Truncate(path("private/snapshots/releases/0000000003.json"), 10))
	assert.Equal(t, int64(4), h.quick().Release.Number)
	assert.True(t, h.hasVideo(100))
}

func TestALargeChangeGetsANewBase(t *testing.T) {
	h := newHome(t, sqlite(t))
	h.full()
	videos := []byte("id,network_id,key,title\n")
	for id := range maxOverlayRows {
		videos = fmt.Appendf(videos, "%d,1,new-%[1]d,V\n", 100+id)
	}
	require.NoError(t, h.tryImport(catalog.Videos, string(videos)))
	assert.Len(t, h.quick().Release.Parts(), 1)
	s := h.served()
	for id := int64(100); id < 100+maxOverlayRows; id++ {
		if video, _ := s.Video(fmt.Append(nil, "new-", id)); video.ID != id {
			t.Fatalf("video %d is %+v", id, video)
		}
	}
}

func TestKeys(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		h := newHome(t, source)
		h.full()
		if source.File != "" {
			info, err := os.Stat(source.File + "-wal")
			require.NoError(t, err)
			assert.Zero(t, info.Mode().Perm()&0o007, "other users can read the keys")
		}
		now := time.Now()
		added, err := h.Catalog.RotateSigningKey(t.Context(), now)
		require.NoError(t, err)
		assert.True(t, h.quick().Published)

		keys, err := h.Catalog.SigningKeys(t.Context())
		require.NoError(t, err)
		require.Len(t, keys, 2)
		assert.Equal(t, added, keys[1])
		assert.NotEqual(t, keys[0].Secret, keys[1].Secret)
		switchover := adlog.Millis(now.Add(catalog.SigningDelay).UnixMilli())
		assert.Equal(t, []int{0, 1}, []int{keys.Signing(switchover - 1), keys.Signing(switchover)})

		want, err := token.NewKeyring(keys)
		require.NoError(t, err)
		viewerKey, err := h.Catalog.ViewerKey(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, h.served().Keys)
		assert.EqualValues(t, viewerKey, h.served().ViewerKey)
	})
}

func TestRefreshWaitsForTheFirstPush(t *testing.T) {
	h := newHome(t, sqlite(t))
	assert.Zero(t, h.must(h.Refresh(t.Context())))
	h.full()
	h.addVideo(100)
	assert.True(t, h.must(h.Refresh(t.Context())).Published)
}

func TestFollowPushesAnotherWritersChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := sqlite(t)
		h := newHome(t, source)
		other := home{Job{Catalog: openCatalog(t, source)}, t}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go h.Follow(ctx, slog.New(slog.DiscardHandler))
		synctest.Wait()
		assert.False(t, h.hasVideo(100))

		other.addVideo(100)
		time.Sleep(followInterval)
		synctest.Wait()
		assert.True(t, h.hasVideo(100))
	})
}
