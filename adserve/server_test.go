package adserve

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/outside"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
)

func TestABeaconIsLoggedAsItsAdWasServedHoweverLate(t *testing.T) {
	const noon, late adlog.Millis = 1_780_315_200_000, 25 * 3_600_000
	var now atomic.Int64
	now.Store(int64(noon))
	s := newSite(t, func(s *Server) { s.Now = func() time.Time { return time.UnixMilli(now.Load()) } })
	pod := s.get(film+"&max_ads=3&slot=Midroll&country=us&viewer=v", "User-Agent: "+iPhone).body
	_, second, _ := strings.Cut(pod, `<Ad id="3" sequence="2">`)
	now.Add(int64(late))
	assert.Equal(t, http.StatusNoContent, s.get(pathIn(t, second, "/event/impression/")).status)

	requests := s.logged(ad.Request)
	require.Len(t, requests, 1)
	id, _ := requests[0].Transaction.UUID()
	assert.EqualValues(t, 4, id.Version())
	assert.Contains(t, second, id.String())
	us, _ := ad.ParseCountry("US")
	want := adlog.Record{Transaction: requests[0].Transaction, Time: noon, Context: adlog.Context{
		RequestTime: noon, Site: 2, Video: 3, Owner: 1, Distributor: 1, Viewer: viewerKey.Hash("v"), Revision: 5,
		Country: us, Slot: ad.Midroll, Device: ad.Phone,
	}}
	want.Query = (&adlog.Query{MaxAds: 3}).Pack(nil)
	assert.Equal(t, want, requests[0])
	want.Query = nil
	served := s.logged(ad.Served)
	require.Len(t, served, 2)
	want.Event, want.Position, want.Ad = ad.Served, 2, adlog.Ad{LineItem: 3, Creative: 13, Seller: 1, Terms: ad.Terms{Price: 28_000_000}}
	assert.Contains(t, served, want)
	want.Event, want.Time = ad.Impression, noon+late
	assert.Equal(t, []adlog.Record{want}, s.logged(ad.Impression))
}

func TestOnlyWhatPlayersAddLeavesABeaconGood(t *testing.T) {
	s := newSite(t)
	document := s.get(film).body
	beacon, click := pathIn(t, document, "/event/error/"), pathIn(t, document, "/click/")
	for _, path := range []string{beacon, click} {
		for at := 1; at < len(path); at++ {
			got := s.get(path[:at] + map[bool]string{true: "B", false: "A"}[path[at] == 'A'] + path[at+1:])
			require.Contains(t, []int{http.StatusBadRequest, http.StatusNotFound}, got.status, at)
			require.Empty(t, got.header.Get("Location"))
		}
	}
	for _, event := range []string{"impression", "served", "request", "click"} {
		assert.Equal(t, http.StatusBadRequest, s.get(strings.Replace(beacon, "error", event, 1)).status)
	}
	assert.Equal(t, http.StatusBadRequest, newSite(t).get(beacon).status, "another installation")

	for _, added := range []string{"?cb=1", "&cb=2", "?code=[ERRORCODE]&cb=[CACHEBUSTING]"} {
		assert.Equal(t, http.StatusNoContent, s.get(beacon+added).status)
	}
	assert.Equal(t, http.StatusNoContent, s.ask(http.MethodPost, beacon).status)
	got := s.get(click + "?url=https://other.example/")
	assert.Equal(t, http.StatusFound, got.status)
	assert.Equal(t, "https://shop.example/%C3%A9?a=1&b=2", got.header.Get("Location"))
	assert.Len(t, s.logged(ad.Error), 4)
	assert.Len(t, s.logged(ad.Click), 1)
	assert.Empty(t, s.logged(ad.Impression))
}

func TestLookingAheadCountsNothing(t *testing.T) {
	s := newSite(t)
	document := s.get(film).body
	for _, path := range []string{film, pathIn(t, document, "/event/start/"), pathIn(t, document, "/click/")} {
		assert.Less(t, s.ask(http.MethodHead, path).status, http.StatusBadRequest)
		assert.Equal(t, http.StatusNoContent, s.ask(http.MethodOptions, path).status)
		assert.Equal(t, http.StatusMethodNotAllowed, s.ask(http.MethodPut, path).status)
		for _, header := range []string{"Sec-Purpose: prefetch;prerender", "Purpose: Prefetch", "X-Purpose: preview", "X-Moz: prefetch"} {
			assert.NotContains(t, s.get(path, header).body, "<Ad")
		}
	}
	assert.Len(t, s.logged(ad.Request), 1)
	assert.Empty(t, append(s.logged(ad.Start), s.logged(ad.Click)...))
}

func TestACrawlerGetsNoAdAndIsLoggedInvalid(t *testing.T) {
	const crawler = "User-Agent: Googlebot/2.1"
	s := newSite(t)
	assert.NotContains(t, s.get(film+"&device=tv", crawler).body, "<Ad")
	s.get(pathIn(t, s.get(film, "User-Agent: okhttp/4.12.0").body, "/event/impression/"), crawler)
	requests := s.logged(ad.Request)
	assert.Equal(t, []bool{true, false, true}, []bool{requests[0].Invalid, requests[1].Invalid, s.logged(ad.Impression)[0].Invalid})
	assert.Len(t, s.logged(ad.Served), 1)
}

func TestABadParameterIsNamedAndNotLogged(t *testing.T) {
	s := newSite(t)
	for _, path := range []string{"/vast", "/vmap"} {
		for _, bad := range []string{
			"site=", "site=other", "slot=mid", "max_ads=0", "max_ads=51", "max_ads=1.5", "max_duration=-1", "max_duration=NaN",
			"max_duration=30s", "country=USA", "region=US-WA&country=AU", "device=fridge", "version=2", "kv.a=1" + strings.Repeat("&kv.a=1", adlog.MaxKeyValues),
		} {
			name, _, _ := strings.Cut(bad, "=")
			if name != "site" {
				bad += "&site=news"
			}
			got := s.get(path + "?" + bad)
			assert.Equal(t, http.StatusBadRequest, got.status, bad)
			assert.True(t, strings.HasPrefix(got.body, name+": "), got.body)
		}
	}
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, s.get(film+strings.Repeat("m", bufferSize)).status)
	assert.Empty(t, s.logged(ad.Request))
}

func TestWhoseIDIsKept(t *testing.T) {
	s := newSite(t)
	for _, query := range []string{"viewer=v", "viewer=+v+", "viewer=+-1", "viewer=+[IFA]", "viewer=v&lmt=1", "viewer=v&country=uk"} {
		s.get(film + "&" + query)
	}
	s.get(film+"&viewer=v", "Sec-GPC: 1")
	var hashes []uint64
	requests := s.logged(ad.Request)
	for _, record := range requests {
		hashes = append(hashes, record.Context.Viewer)
	}
	require.Equal(t, []uint64{viewerKey.Hash("v"), viewerKey.Hash("v"), 0, 0, 0, 0, 0}, hashes)
	assert.Equal(t, "GB", requests[5].Context.Country.String())
}

func TestAnUnknownVideoKeyIsLoggedAsShortText(t *testing.T) {
	s := newSite(t)
	for _, key := range []string{"film", "", "new+one", "a%00%0A%FFb", strings.Repeat("é", 200)} {
		assert.Contains(t, s.get("/vast?site=news&video="+key).body, "<Ad")
	}
	var keys []string
	for _, record := range s.logged(ad.Request) {
		var query adlog.Query
		query.Unpack(record.Query)
		keys = append(keys, string(query.UnknownVideo))
	}
	assert.Equal(t, []string{"", "", "new one", "a\ufffd\ufffd\ufffdb", strings.Repeat("é", 127)}, keys)
}

func TestAVMAPPassesItsParametersOn(t *testing.T) {
	s := newSite(t)
	document := s.get("/vmap?site=news&slot=postroll&video=film&kv.a=b%26c&viewer=[IFA]&lmt=1").body
	assert.Equal(t, 3, strings.Count(document, "<vmap:AdBreak"))
	for _, slot := range ad.SlotNames {
		assert.Contains(t, document, "["+s.url+"/vast?site=news&video=film&kv.a=b%26c&viewer=[IFA]&lmt=1&slot="+slot+"]")
	}
	assert.Empty(t, s.logged(ad.Request))
}

func TestPagesMayReadAnswersWithCredentials(t *testing.T) {
	s := newSite(t)
	for _, path := range []string{film, "/vast"} {
		header := s.get(path, "Origin: https://news.example").header
		assert.Equal(t, "https://news.example", header.Get("Access-Control-Allow-Origin"))
		assert.Equal(t, "true", header.Get("Access-Control-Allow-Credentials"))
	}
	assert.Equal(t, "*", s.get(film).header.Get("Access-Control-Allow-Origin"))
	assert.Equal(t, "x-player", s.ask(http.MethodOptions, film, "Access-Control-Request-Headers: x-player").header.Get("Access-Control-Allow-Headers"))
}

func TestWithoutASnapshotAServerIsAliveButNotReady(t *testing.T) {
	t.Parallel()
	s := startSite(t, func(s *Server) { s.Store = store.Folder(t.TempDir()) })
	assert.Equal(t, http.StatusOK, s.get("/healthz").status)
	for _, path := range []string{"/readyz", film, "/event/start/x"} {
		assert.Equal(t, http.StatusServiceUnavailable, s.get(path).status)
	}
}

func networks(t testing.TB, texts ...string) config.Networks {
	set := make(config.Networks, len(texts))
	for i, text := range texts {
		require.NoError(t, set[i].UnmarshalText([]byte(text)))
	}
	return set
}

func TestURLsAreBuiltOnWhatCanBeTrusted(t *testing.T) {
	forwarded := []string{"Host: ads.example:81", "X-Forwarded-Host: first.example, cdn.example", "X-Forwarded-Proto: https"}
	direct := newSite(t)
	proxied := newSite(t, func(s *Server) { s.Config.Serve.Proxies = networks(t, "127.0.0.1") })
	public := newSite(t, func(s *Server) { s.Config.Serve.PublicURL = "https://public.example/ads" })
	assert.Contains(t, direct.get(film, forwarded...).body, "[http://ads.example:81/event/")
	assert.Contains(t, direct.get(film, "Host: [::1]:81").body, "[http://[::1]:81/event/")
	assert.Contains(t, proxied.get(film, forwarded...).body, "[https://cdn.example/event/")
	assert.Contains(t, proxied.get(film, "Host: a", "X-Forwarded-Proto: javascript").body, "[http://a/event/")
	assert.Contains(t, public.get(film, forwarded...).body, "[https://public.example/ads/event/")
	for _, host := range []string{"a]]><x>", "a/b", "a@b", "a&b", "[a]]", "a:b", ":1", "é"} {
		assert.Equal(t, http.StatusBadRequest, proxied.get(film, "X-Forwarded-Host: "+host).status, host)
	}
	assert.Equal(t, http.StatusBadRequest, direct.get(film, "Host: a&b").status)
}

// The addresses are only looked up, in MaxMind's test file.
func TestWhoIsBelievedAboutTheViewer(t *testing.T) {
	const britain, washington, sweden, japan, proxy, stitcher = "81.2.69.142", "216.160.83.56", "89.160.20.112", "2001:218::1", "192.0.2.1", "198.51.100.1"
	const via, device, deviceAgent = "X-Forwarded-For: ", "X-Device-IP: " + sweden, "X-Device-User-Agent: " + iPhone
	type request struct {
		query   string
		headers []string
		want    string // country, device and line item
	}
	for name, c := range map[string]struct {
		proxies, stitchers []string
		requests           []request
	}{
		"nobody": {[]string{proxy}, []string{stitcher}, []request{{"", []string{via + britain + ", " + stitcher, device, deviceAgent}, "ZZ desktop 2"}}},
		"proxies": {[]string{"127.0.0.0/8", proxy}, []string{stitcher}, []request{
			{"", []string{via + washington}, "US desktop 1"},
			{"&country=CA&device=tv", []string{via + washington}, "CA tv 2"},
			{"&region=WA", nil, "ZZ desktop 1"},
			{"&region=au-wa", []string{via + britain}, "AU desktop 1"},
			{"", []string{via + sweden + ", " + britain + ":5000 ," + proxy}, "GB desktop 2"},
			{"", []string{via + sweden, via + "[" + japan + "]:80"}, "JP desktop 2"},
			{"", []string{via + sweden + ", unknown"}, "ZZ desktop 2"},
			{"", []string{via + stitcher + ", " + britain, device, deviceAgent}, "GB desktop 2"},
			{"", []string{via + stitcher, device, deviceAgent}, "SE phone 2"},
		}},
		"a stitcher": {nil, []string{"127.0.0.1"}, []request{
			{"", []string{via + britain, device, deviceAgent}, "SE phone 2"},
			{"", []string{via + britain}, "GB desktop 2"},
		}},
	} {
		s := newSite(t, func(s *Server) {
			s.Config.Serve.GeoDatabase = outside.GeoFile(t)
			s.Config.Serve.Proxies, s.Config.Serve.Stitchers = networks(t, c.proxies...), networks(t, c.stitchers...)
		})
		for _, r := range c.requests {
			s.get(film+r.query, append(r.headers, "User-Agent: "+chrome)...)
		}
		served := s.logged(ad.Served)
		require.Len(t, served, len(c.requests))
		for i, r := range served {
			assert.Equal(t, c.requests[i].want, fmt.Sprint(r.Context.Country, r.Context.Device, r.Ad.LineItem), "%s %d", name, i)
		}
	}
}
