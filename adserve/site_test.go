package adserve

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/fixtures/ramdisk"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/targeting"
	"example.com/sprocket/formats/token"
	"example.com/sprocket/formats/viewer"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
)

const (
	landing = "https://shop.example/é?a=1&b=2"
	film    = "/vast?site=news&video=film"
	chrome  = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36"
	iPhone  = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_4 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148"
)

var viewerKey = viewer.Key{1}

// pushed returns a store with a snapshot of three lines. The dearest is for Washington and for staff.
func pushed(t testing.TB) store.Store {
	files := store.Folder(t.TempDir())
	b := snapshot.NewBuilder(t.TempDir(), decision.Rank)
	defer b.Close()
	b.Header = snapshot.Header{
		Position: snapshot.Position{Revision: 5, Mark: "m"}, Zones: map[int64]string{1: "UTC"},
		Keys: []token.Key{token.NewKey(1, 0)}, ViewerKey: viewerKey,
	}
	b.AddSite("news", snapshot.Property{ID: 2, Network: 1})
	b.AddVideo("film", snapshot.Property{ID: 3, Network: 1, Cues: []time.Duration{0, time.Minute}})
	for i, text := range []string{"region = wa or kv.tier = staff", "site = news", "site = news"} {
		id := int64(i + 1)
		expr, err := targeting.Parse(text)
		require.NoError(t, err)
		b.AddLine(snapshot.LineItem{Advertiser: "Acme", Targeting: expr, Dayparts: []daypart.Span{daypart.Week}, Booking: snapshot.Booking{
			ID: id, Seller: 1, Price: ad.Micros(30-i) * 1_000_000, Priority: ad.PricePriority, Flight: daypart.Dates{Last: 40_000}, Goal: 1 << 40,
		}})
		b.AddCreative(id, snapshot.Creative{ID: id + 10, Name: "Spot", ClickURL: landing, Duration: 15 * time.Second, SkipAfter: snapshot.NoSkip})
		b.AddRendition(id+10, snapshot.Rendition{ID: id + 20, URL: "https://media.example/spots/spot-720p.mp4", Type: "video/mp4", Width: 1280, Height: 720})
	}
	part, err := b.Store(t.Context(), files)
	require.NoError(t, err)
	_, err = snapshot.Publish(t.Context(), files, snapshot.Release{}, snapshot.Release{Base: part})
	require.NoError(t, err)
	return files
}

// site is a server on loopback.
type site struct {
	t     *testing.T
	url   string
	files store.Store
	stop  func()
}

// newSite returns once the server is ready.
func newSite(t *testing.T, adjust ...func(*Server)) *site {
	s := startSite(t, adjust...)
	s.awaitReady()
	return s
}

func (s *site) awaitReady() {
	require.Eventually(s.t, func() bool { return s.get("/readyz").status == http.StatusOK }, patience, time.Millisecond)
}

func startSite(t *testing.T, adjust ...func(*Server)) *site {
	server := Server{Config: config.Default(config.Home(ramdisk.TempDir(t))), Store: pushed(t), Log: slog.New(slog.DiscardHandler)}
	server.Config.Serve.FeedbackEvery = time.Minute // a first round that gave up on a slow disk would leave out lines with goals
	for _, change := range adjust {
		change(&server)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := start(func() { assert.NoError(t, server.Serve(ctx, listener)) })
	s := &site{t: t, url: "http://" + listener.Addr().String(), files: server.Store, stop: sync.OnceFunc(func() { cancel(); <-stopped })}
	t.Cleanup(s.stop)
	return s
}

type answer struct {
	status int
	header http.Header
	body   string
}

// ask follows no redirect. Headers are lines such as "DNT: 1".
func (s *site) ask(method, path string, headers ...string) answer {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, nil)
	require.NoError(s.t, err)
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		if request.Header.Add(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	assert.Equal(s.t, "no-store", response.Header.Get("Cache-Control"), path)
	return answer{response.StatusCode, response.Header, string(body)}
}

func (s *site) get(path string, headers ...string) answer {
	return s.ask(http.MethodGet, path, headers...)
}

// pathIn returns the first path in a document that has a prefix.
func pathIn(t testing.TB, document, prefix string) string {
	path := regexp.MustCompile(prefix + `[^\]]+`).FindString(document)
	require.NotEmpty(t, path, document)
	return path
}

// logged stops the server and returns the records of an event that it shipped, oldest first.
func (s *site) logged(event ad.Event) (records []adlog.Record) {
	s.stop()
	for arrival, err := range journal.Entries(s.t.Context(), s.files, 0) {
		require.NoError(s.t, err)
		_, err := journal.Read(s.t.Context(), s.files, arrival.Segments, func(block *adlog.Block) error {
			for record := range block.Records() {
				var own adlog.Record
				if own.ReadRow(record.AppendRow(nil)); own.Event == event {
					records = append(records, own)
				}
			}
			return nil
		})
		require.NoError(s.t, err)
	}
	return records
}
