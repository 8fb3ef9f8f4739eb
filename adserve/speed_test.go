package adserve

import (
	"log/slog"
	"net"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"example.com/sprocket/adserve/agent"
	"example.com/sprocket/adserve/capping"
	"example.com/sprocket/adserve/spool"
	"example.com/sprocket/internal/config"
)

// hotPaths returns, for the requests that come most, a function that handles one.
func hotPaths(t testing.TB) map[string]func() {
	log := slog.New(slog.DiscardHandler)
	h := &handler{
		agents: agent.NewReader(), now: time.Now,
	}
	h.front = newFront(&config.Serve{Proxies: networks(t, "127.0.0.1"), MaxQueue: 1}, log, h.answer)
	server, own := Server{Config: config.Default(""), Store: pushed(t), Log: log}, folder{path: t.TempDir()}
	var err error
	h.snapshots, err = server.stager(own, "test", "", h.metrics, time.Now)
	require.NoError(t, err)
	h.feedback = server.feedback(own, "test", h)
	following := start(func() { h.snapshots.Run(t.Context()) })
	t.Cleanup(func() { <-following })
	<-h.snapshots.Started()
	h.caps = newCaps(capping.Histories{}, h.metrics, log) // no cache, since no line is capped
	h.spool, err = spool.Open(t.Context(), own.log())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, h.spool.Close()) })
	go h.spool.Run(t.Context(), log)
	h.feedback.Round(t.Context())

	var ctx fasthttp.RequestCtx
	ctx.Init(new(fasthttp.Request), &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, nil)
	for name, value := range map[string]string{"Host": "ads.example", "User-Agent": chrome, "Origin": "https://news.example", "X-Forwarded-For": "192.0.2.7"} {
		ctx.Request.Header.Set(name, value)
	}
	handling := func(uri string, status int) func() {
		return func() {
			ctx.Response.Reset()
			ctx.Request.SetRequestURI(uri)
			if h.handle(&ctx); ctx.Response.StatusCode() != status {
				t.Fatal(ctx.Response.String())
			}
		}
	}
	vast := handling(film+"&viewer=9049941b-41aa-db55-3cab-be9d03f7b11c&country=US&us_privacy=1YNN&kv.tier=free&max_duration=30", fasthttp.StatusOK)
	vast()
	document := string(ctx.Response.Body())
	return map[string]func(){
		"vast":   vast,
		"beacon": handling(pathIn(t, document, "/event/impression/"), fasthttp.StatusNoContent),
		"click":  handling(pathIn(t, document, "/click/"), fasthttp.StatusFound),
	}
}

func TestHotPathsAllocateNothing(t *testing.T) {
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools")
	}
	for name, handle := range hotPaths(t) {
		assert.Zero(t, testing.AllocsPerRun(10_000, handle), name) // so many that those which are sampled round to none
	}
}

func BenchmarkHandle(b *testing.B) {
	for name, handle := range hotPaths(b) {
		b.Run(name, func(b *testing.B) {
			for b.ReportAllocs(); b.Loop(); {
				handle()
			}
		})
	}
}
