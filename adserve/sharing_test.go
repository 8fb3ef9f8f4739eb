package adserve

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/fixtures/memcached"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/erasure"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/token"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

const (
	cappedAd, houseAd, sportsAd = `<Ad id="1"`, `<Ad id="2"`, `<Ad id="3"`
	premiere                    = "/vast?site=news&video=Premiere"
	newVideo                    = "id,network_id,key,title,genre,cue_points\n77,2,Premiere,P,Sports,60 120\n"
)

// installation is a catalog that was pushed once. Network 1 shows its own videos
// and network 2's; line 1 has a cap, and is for the video "film" alone.
type installation struct {
	t        *testing.T
	settings config.Config
	catalog  *catalog.Catalog
	files    store.Store
}

func newInstallation(t *testing.T, dsn string, caches ...*memcached.Server) *installation {
	in := &installation{t: t, settings: config.Default(config.Home(t.TempDir())), files: store.Folder(t.TempDir())}
	in.settings.Catalog.MySQL, in.settings.Cache.Wait = dsn, time.Minute // so that a busy machine fails no test
	for _, c := range caches {
		in.settings.Cache.Memcached = append(in.settings.Cache.Memcached, c.Addr)
	}
	var err error
	in.catalog, err = catalog.Open(t.Context(), sqldb.Source{DSN: dsn, File: in.settings.Home.Catalog()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, in.catalog.Close()) })
	in.add("networks", "id,name\n1,A\n2,B\n")
	in.add("sites", "id,network_id,key,name\n1,1,news,N\n2,2,own,O\n")
	in.add("videos", "id,network_id,key,title\n3,1,film,F\n")
	in.add("agreements", "id,owner_id,distributor_id,seller_id,owner_share,distributor_share\n1,2,1,1,60,10\n")
	in.add("line_items", `id,network_id,advertiser,name,priority,start,end,price_model,price,frequency_cap,targeting
1,1,A,L,price,2020-01-01,2099-01-01,cpm,9,3/day,video = film
2,1,A,L,house,2020-01-01,2099-01-01,cpm,0,,
3,1,A,L,price,2020-01-01,2099-01-01,cpm,5,,genre = sports
4,2,A,L,house,2020-01-01,2099-01-01,cpm,0,,
`)
	in.add("creatives", `id,line_item_id,name,duration,wrapper_url
1,1,C,15,https://ads.example
2,1,C,15,https://ads.example
3,2,C,15,https://ads.example
4,3,C,15,https://ads.example
5,4,C,15,https://ads.example
`)

	b := snapshot.NewBuilder(t.TempDir(), decision.Rank)
	defer b.Close()
	require.NoError(t, in.catalog.Compile(t.Context(), b, snapshot.Position{}))
	b.Header.Keys, b.Header.ViewerKey = []token.Key{token.NewKey(1, 0)}, viewerKey
	part, err := b.Store(t.Context(), in.files)
	require.NoError(t, err)
	_, err = snapshot.Publish(t.Context(), in.files, snapshot.Release{}, snapshot.Release{Base: part})
	require.NoError(t, err)
	return in
}

func (in *installation) add(table, text string) {
	path := filepath.Join(in.t.TempDir(), table+".csv")
	require.NoError(in.t, os.WriteFile(path, []byte(text), 0o600))
	_, err := in.catalog.Import(in.t.Context(), path)
	require.NoError(in.t, err)
}

func (in *installation) serve(servers int) (sites []*site) {
	for range servers {
		sites = append(sites, newSite(in.t, func(s *Server) { s.Config, s.Store = in.settings, in.files }))
	}
	return sites
}

func (s *site) awaitAnswer(path, part string) {
	require.Eventually(s.t, func() bool { return strings.Contains(s.get(path).body, part) }, time.Minute, 10*time.Millisecond, path)
}

// atOnce deals so many requests among servers, and counts a part in their answers.
func atOnce(sites []*site, requests int, path, part string) int {
	var count atomic.Int64
	var clients sync.WaitGroup
	gun := make(chan struct{})
	for i := range requests {
		clients.Go(func() {
			<-gun
			got := sites[i%len(sites)].get(path)
			assert.Equal(sites[0].t, http.StatusOK, got.status)
			count.Add(int64(strings.Count(got.body, part)))
		})
	}
	close(gun)
	clients.Wait()
	http.DefaultClient.CloseIdleConnections() // a server that stops would wait for those never used
	return int(count.Load())
}

func TestConcurrentRequestsOfOneViewerGetExactlyTheCap(t *testing.T) {
	test := func(t *testing.T, sites []*site) {
		for viewer := range 5 {
			assert.Equal(t, 3, atOnce(sites, 60, fmt.Sprint(film, "&max_ads=2&viewer=v", viewer), cappedAd))
		}
	}
	t.Run("one server", func(t *testing.T) { test(t, newInstallation(t, "").serve(1)) })
	t.Run("three on memcached", func(t *testing.T) { test(t, newInstallation(t, "", memcached.Start(t)).serve(3)) })
}

func TestAnErasedViewerLeavesAServersOwnCache(t *testing.T) {
	in := newInstallation(t, "")
	in.settings.Serve.ShipEvery = 100 * time.Millisecond
	sites := in.serve(1)
	capped := func(viewer string) int { return atOnce(sites, 5, film+"&viewer="+viewer, cappedAd) }
	var state erasure.State
	erase := func(viewer string) {
		state.Open = append(state.Open, erasure.Erasure{Entry: erasure.Entry{ID: viewer}, StandIns: map[uint64]uint64{state.Tag(viewerKey.Hash(viewer)): 1}})
		require.NoError(t, state.Save(t.Context(), in.files))
		sites[0].awaitAnswer(film+"&viewer="+viewer, cappedAd)
	}
	require.Equal(t, []int{3, 3}, []int{capped("ann"), capped("bob")})
	erase("ann")
	assert.Equal(t, []int{2, 0}, []int{capped("ann"), capped("bob")})
	erase("bob")
	assert.Zero(t, capped("ann"), "an erasure is carried out once")
}

func TestACookieCountsOnceItComesBack(t *testing.T) {
	in := newInstallation(t, "")
	in.settings.Serve.PublicURL = "https://ads.example"
	s := in.serve(1)[0]
	first := s.get(film + "&viewer=[IFA]")
	assert.Contains(t, first.body, houseAd)
	cookie, err := http.ParseSetCookie(first.header.Get("Set-Cookie"))
	require.NoError(t, err)
	assert.True(t, cookie.Secure && cookie.HttpOnly && cookie.SameSite == http.SameSiteNoneMode, cookie)

	jar := "Cookie: other=1; " + cookieName + "=" + cookie.Value
	assert.Contains(t, s.get(film+"&lmt=1", jar).body, houseAd)
	for _, want := range []string{cappedAd, cappedAd, cappedAd, houseAd} {
		got := s.get(film, jar)
		assert.Contains(t, got.body, want)
		assert.Empty(t, got.header.Get("Set-Cookie"))
	}
	assert.Contains(t, s.get(film+"&viewer=v", jar).body, cappedAd, "an id comes before a cookie")
	assert.Equal(t, viewerKey.Hash(cookie.Value), s.logged(ad.Request)[2].Context.Viewer)
}

func TestWhoGetsNoCookieAndNoCappedAd(t *testing.T) {
	in := newInstallation(t, "")
	in.settings.Serve.Proxies, in.settings.Serve.Stitchers = networks(t, "127.0.0.1"), networks(t, "192.0.2.1")
	s := in.serve(1)[0]
	for _, request := range [][]string{
		{film + "&viewer=v&coppa=1"}, {film + "&country=DE"}, {film, "Sec-GPC: 1"}, {film, "X-Forwarded-For: 192.0.2.1"},
		{film + "&viewer=00000000-0000-0000-0000-000000000000"}, {film + "&viewer=-2"},
		{"/vast?site=news"}, // which meets no capped line
	} {
		for _, jar := range []string{"Cookie: other=1", "Cookie: " + cookieName + "=known"} {
			got := s.get(request[0], append(request[1:], jar)...)
			assert.Contains(t, got.body, houseAd, request)
			assert.Empty(t, got.header.Get("Set-Cookie"), request)
		}
	}
}

func TestCappedLinesAreWithheldWhileTheCacheFails(t *testing.T) {
	shared := memcached.Start(t)
	in := newInstallation(t, "", shared)
	patient := in.serve(1)[0]
	assert.Contains(t, patient.get(film+"&viewer=v").body, cappedAd)
	viewer, err := ViewerOf("site=news&viewer=v", &snapshot.Snapshot{ViewerKey: viewerKey}, in.settings.Cache)
	require.NoError(t, err)
	history, _ := viewer.History()
	assert.Len(t, history, 1, "as explain sees it")

	require.NoError(t, shared.Freeze())
	in.settings.Cache.Wait = config.Default("").Cache.Wait
	hasty := in.serve(1)
	assert.Equal(t, 100, atOnce(hasty, 100, film+"&viewer=v", houseAd))
	shared.Kill()
	assert.Contains(t, patient.get(film+"&viewer=v").body, houseAd)
	require.NoError(t, shared.Restart())
	patient.awaitAnswer(film+"&viewer=v", cappedAd)
}

func TestANewVideoIsSoldAsItsOwners(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		in := newInstallation(t, source.DSN)
		in.add("videos", newVideo)
		s := in.serve(1)[0]
		assert.NotContains(t, s.get("/vast?site=own&video=Premiere").body, "<Ad", "its owner is not known yet")
		s.awaitAnswer(premiere, sportsAd)
		assert.Equal(t, 2, strings.Count(s.get("/vmap?site=news&video=Premiere").body, "slot=midroll"))
		assert.Contains(t, s.get(premiere+"+").body, sportsAd, "spaces around a key are no part of it")
		for _, key := range []string{"premiere", "Premi+ere", "%27%5C%22", "%FF"} {
			s.awaitAnswer("/vast?site=own&video="+key, "<Ad")
			assert.NotContains(t, s.get("/vast?site=news&video="+key).body, "<Ad", "it may be someone else's")
		}
		served := s.logged(ad.Served)[0]
		assert.Equal(t, "77 2 60", fmt.Sprint(served.Context.Video, served.Context.Owner, served.Ad.OwnerShare))
	})
}

func TestAThousandRequestsForANewVideoOnThreeServersMakeOneQuery(t *testing.T) {
	shared, dsn := memcached.Start(t), mariadb.DSN(t)
	in := newInstallation(t, dsn, shared)
	sites := in.serve(3)
	db, err := sql.Open("mysql", dsn)
	require.NoError(t, err)
	defer db.Close()
	execute := func(statement string) {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
	premiereOf := func(id int) (queries int, took time.Duration) {
		in.add("videos", fmt.Sprintf("id,network_id,key,title,genre\n%d,2,Premiere%[1]d,P,Sports\n", id))
		execute("TRUNCATE mysql.general_log") // the server outlives a test
		execute("SET GLOBAL log_output = 'TABLE', GLOBAL general_log = 1")
		path, start := fmt.Sprint(premiere, id), time.Now()
		assert.Zero(t, atOnce(sites, 1000, path, houseAd), "none is sold as video 0")
		for _, s := range sites {
			s.awaitAnswer(path, sportsAd)
		}
		took = time.Since(start)
		execute("SET GLOBAL general_log = 0")
		require.NoError(t, db.QueryRowContext(t.Context(), "SELECT count(*) FROM mysql.general_log WHERE argument LIKE '%video_keys%'").Scan(&queries))
		return queries, took
	}

	// A server that waits a second for the cache rightly loads for itself, so a premiere that slow proves nothing.
	queries, took := premiereOf(100)
	for id := 101; queries > 1 && took > time.Second && id < 105; id++ {
		queries, took = premiereOf(id)
	}
	assert.Equal(t, 1, queries)
}

func TestAServerStartsAndServesWithTheDatabaseAndTheCacheDown(t *testing.T) {
	dead := memcached.Start(t)
	dead.Kill()
	in := newInstallation(t, "", dead)
	in.settings.Catalog.MySQL = "nobody@tcp(" + dead.Addr + ")/none"
	s := in.serve(1)[0]
	assert.Contains(t, s.get(film+"&viewer=v").body, houseAd)
	s.awaitAnswer("/vast?site=own&video=first", "<Ad")
	assert.Contains(t, s.get("/vast?site=own&video=second").body, "<Ad", "nothing waits for a database that is known to be down")
	assert.NotContains(t, s.get(premiere).body, "<Ad")
}
