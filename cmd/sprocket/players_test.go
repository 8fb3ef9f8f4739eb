package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/outside"
	"example.com/sprocket/fixtures/players"
)

// Text that would end a tag, an attribute or a CDATA section, and what XML cannot hold at all.
const (
	markup      = `<b>"l'été" & 夏🎬 ]]> &amp; <!-- --> </VAST>`
	hostileName = markup + "\x01\uFFFF"
	hostileURL  = `https://media.example/é夏/{a}|b^.mp4?x=]]>&y=<"'>&z=a\b&amp;list[0]=1`
)

var events = strings.Fields("impression start first_quartile midpoint third_quartile complete click skip error")

func needsOutsiders(t *testing.T) {
	if testing.Short() {
		t.Skip("needs other people's programs")
	}
}

// hostilePublisher has two inline ads and, for kv.wrap=yes, a wrapper.
func hostilePublisher(t *testing.T) (p publisher, server adServer, query string) {
	needsOutsiders(t)
	p = newPublisher(t)
	names := cells{"name": hostileName, "advertiser": hostileName, "campaign": hostileName, "price": 30}
	booked := rows{
		"sites":  {{"id": 2, "network_id": 1, "key": markup, "name": hostileName}},
		"videos": {{"id": 2, "network_id": 1, "key": markup, "title": hostileName, "duration": 4000, "cue_points": "420 3725"}},
	}.
		book(1, names, cells{"name": hostileName, "click_url": hostileURL, "duration": 30, "skip_after": 5}, cells{"url": hostileURL, "bitrate": 900}).
		book(2, nil, nil, cells{"url": "https://media.example/100%.mp4#a#b"}).
		book(3, cells{"targeting": "kv.wrap = yes"}, cells{"name": hostileName, "wrapper_url": hostileURL}, nil)
	for _, event := range events {
		booked.track(1, event, hostileURL+"&cb=[CACHEBUSTING]")
		booked.track(3, event, hostileURL)
	}
	p.publish(booked)
	return p, p.serve(), url.Values{"site": {markup}, "video": {markup}}.Encode()
}

func TestResponsesFitTheSchemas(t *testing.T) {
	p, server, query := hostilePublisher(t)
	for schema, version := range map[outside.Schema]string{outside.VAST4: "", outside.VAST3: "&version=3"} {
		for options, ads := range map[string]int{"": 1, "&max_ads=3": 2, "&max_ads=3&kv.wrap=yes": 3, "&max_duration=1": 0} {
			tag := server.url + "/vast?" + query + version + options
			assert.Len(t, p.ads(tag), ads, tag)
			assert.NoError(t, schema.Validate(t, p.get(tag)), tag)
		}
		tag := server.url + "/vmap?" + query + version + "&kv.note=" + url.QueryEscape(hostileName)
		assert.NoError(t, outside.VMAP.Validate(t, p.get(tag)), tag)
		assert.Error(t, schema.Validate(t, p.get(tag)), "a VMAP is no VAST")
	}
}

func TestParsersReadWhatWasBooked(t *testing.T) {
	p, server, query := hostilePublisher(t)
	unescaped := func(link string) string {
		text, err := url.PathUnescape(link)
		require.NoError(t, err)
		return text
	}

	breaks := players.VMAP(t, server.url+"/vmap?"+query+"&max_ads=2")
	var offsets []string
	for _, b := range breaks {
		offsets = append(offsets, strings.TrimSuffix(b.Offset, ".000"))
	}
	require.Equal(t, []string{"start", "00:07:00", "01:02:05", "end"}, offsets)

	for _, tag := range []string{breaks[0].URL, breaks[1].URL + "&version=3"} {
		ads := players.VAST(t, tag)
		require.Len(t, ads, 2)
		first := ads[0]
		assert.Equal(t, []any{"1", 1, "2", 2}, []any{first.ID, first.Sequence, ads[1].ID, ads[1].Sequence})
		assert.Equal(t, []float64{30, 5}, []float64{first.Duration, first.SkipAfter})
		assert.Contains(t, first.Title, markup)
		assert.Equal(t, hostileURL, unescaped(first.Media[0]))
		assert.Equal(t, hostileURL, unescaped(p.send(http.MethodGet, first.Click).header.Get("Location")))
		assert.Contains(t, first.Errors[0], server.url)
		for _, urls := range [][]string{
			first.Impressions, first.Trackers["start"], first.Trackers["firstQuartile"], first.Trackers["midpoint"],
			first.Trackers["thirdQuartile"], first.Trackers["complete"], first.Trackers["skip"],
		} {
			require.Len(t, urls, 2, "ours and the third party's")
			assert.Contains(t, urls[0], server.url)
			assert.Equal(t, hostileURL+"&cb=[CACHEBUSTING]", unescaped(urls[1]))
			assert.Contains(t, urls[1], "[CACHEBUSTING]")
		}
	}

	server.stop()
	p.backfill()
	assert.Equal(t, []string{"midroll,2,2,2,1", "preroll,2,2,2,1"},
		p.selects("SELECT slot, site_id, video_id, count(*), sum(click::INT) FROM served_ads GROUP BY ALL ORDER BY ALL"))
}

// A partner is a third party that notes each path asked of it, and never has an ad.
type partner struct {
	url  string
	hits sync.Map
}

func newPartner(t *testing.T) *partner {
	p := new(partner)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.hits.Store(r.URL.Path, true)
		w.Header().Set("Content-Type", "application/xml")
		fmt.Fprint(w, `<VAST version="4.2" xmlns="http://www.iab.com/VAST"/>`)
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

// saw returns 1 if the path was asked for, and else 0.
func (p *partner) saw(path string) int {
	if _, ok := p.hits.Load(path); ok {
		return 1
	}
	return 0
}

func TestTheTablesShowWhatABrowserPlayed(t *testing.T) {
	needsOutsiders(t)
	p, page, witness := newPublisher(t), players.NewPage(t), newPartner(t)
	booked := rows{}
	for id, terms := range map[int]cells{1: {"price": 25}, 2: {"price_model": "cpcv", "price": "0.04"}, 3: {"priority": "house", "price": 0}} {
		booked.book(id, terms, cells{"duration": players.VideoSeconds, "click_url": witness.url},
			cells{"url": fmt.Sprint(page.VideoURL(), "?ad=", id), "type": players.VideoType})
		for _, event := range events {
			booked.track(id, event, fmt.Sprintf("%s/%d/%s", witness.url, id, event))
		}
	}
	p.publish(booked)
	server := p.serve()

	page.Play(t, server.url+adTag+"&max_ads=2&viewer=[IFA]&cb=[CACHEBUSTING]")

	server.stop()
	p.backfill()
	// The player passes over a start or a quartile if the machine stalls for that
	// second. What it did report, it reported to the third party too.
	var played []string
	for _, id := range []int{1, 2} {
		row := fmt.Sprint(id)
		for _, event := range events {
			row += fmt.Sprint(",", witness.saw(fmt.Sprintf("/%d/%s", id, event)))
		}
		played = append(played, row)
	}
	assert.Equal(t, played, p.selects(`SELECT line_item_id, impressions, starts, first_quartiles, midpoints, third_quartiles, completes,
		clicks, skips, errors FROM delivery ORDER BY ALL`))
	assert.Equal(t, []string{"1,1,1,1,0,0.025000", "2,1,1,1,0,0.040000"},
		p.selects("SELECT line_item_id, served, impressions, completes, errors, revenue FROM delivery ORDER BY ALL"))
	assert.Equal(t, []string{"Web,preroll,desktop,1,1"}, p.selects("SELECT site, slot, device, requests, filled_requests FROM inventory"))
}

func TestAWrapperThatResolvesToNothingIsOneErrorAndNoRevenue(t *testing.T) {
	needsOutsiders(t)
	p, agency := newPublisher(t), newPartner(t)
	p.publish(rows{}.book(1, nil, cells{"wrapper_url": agency.url + "/tag"}, nil))
	server := p.serve()

	assert.Empty(t, players.VAST(t, server.url+adTag))
	assert.Equal(t, 1, agency.saw("/tag"))

	server.stop()
	p.backfill()
	assert.Equal(t, []string{"1,0,1,0.000000"}, p.selects("SELECT served, impressions, errors, revenue FROM delivery"))
}
