package adserve

import (
	"bytes"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"example.com/sprocket/adserve/agent"
	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/adserve/geo"
	"example.com/sprocket/adserve/spool"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/token"
	"example.com/sprocket/formats/vast"
	"example.com/sprocket/internal/config"
)

const (
	beaconPath = "/event/"
	clickPath  = "/click/"
)

// handler answers requests. Those that succeed allocate nothing, but for /vmap.
type handler struct {
	settings  *config.Serve
	snapshots *snapshot.Follower
	spool     *spool.Log
	agents    *agent.Reader
	places    *geo.Database    // or nil
	now       func() time.Time // or nil
	log       *slog.Logger
}

// exchange is one request with all the working memory that answering it takes.
type exchange struct {
	*fasthttp.RequestCtx
	snapshot *snapshot.Snapshot
	now      adlog.Millis
	caller   caller
	located  ad.Country // by the caller's address, where that can be told

	query    query
	decision decision.Response
	links    links
	opener   token.Opener
	ad       vast.Ad
	record   adlog.Record

	transaction adlog.TransactionID
	rows, body  []byte
	touched     byte // see touch
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

func (h *handler) handle(ctx *fasthttp.RequestCtx) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // a mapped file may be cut short under us
	defer h.survive(ctx)
	if conn, ok := ctx.Conn().(*timedConn); ok {
		conn.renew(ctx.Time())
	}
	x, _ := exchanges.Get().(*exchange)
	x.RequestCtx, x.now = ctx, adlog.Millis(ctx.Time().UnixMilli())
	if h.now != nil {
		x.now = adlog.Millis(h.now().UnixMilli())
	}
	x.caller.read(ctx, h.settings)
	setCommonHeaders(ctx, x.caller.origin)
	if x.snapshot = h.snapshots.Acquire(); x.snapshot != nil {
		defer x.snapshot.Release()
	}
	h.route(x)
	exchanges.Put(x) // not after a panic, which may have left it in any state
}

func (h *handler) route(x *exchange) {
	path := x.URI().PathOriginal() // not decoded or cleaned, so that a beacon has one spelling
	var answer func(*handler, *exchange)
	methods := "GET, HEAD"
	switch {
	case bytes.HasPrefix(path, []byte(beaconPath)):
		answer, methods = (*handler).beacon, "GET, HEAD, POST" // navigator.sendBeacon posts
	case string(path) == "/vast":
		answer = (*handler).vast
	case string(path) == "/vmap":
		answer = (*handler).vmap
	case bytes.HasPrefix(path, []byte(clickPath)):
		answer = (*handler).click
	case string(path) == "/readyz":
		answer = (*handler).ready
	case string(path) == "/healthz":
		say(x.RequestCtx, fasthttp.StatusOK, "ok")
		return
	default:
		say(x.RequestCtx, fasthttp.StatusNotFound, "there is no such page: ads are at /vast and /vmap")
		return
	}
	switch {
	case x.IsOptions():
		preflight(x.RequestCtx, methods)
	case !x.IsGet() && !x.IsHead() && (!x.IsPost() || !strings.HasSuffix(methods, fasthttp.MethodPost)):
		x.Response.Header.Set("Allow", methods)
		say(x.RequestCtx, fasthttp.StatusMethodNotAllowed, "the method is not one of "+methods)
	case x.snapshot == nil:
		say(x.RequestCtx, fasthttp.StatusServiceUnavailable, "there is no snapshot yet: make one with 'sprocket run push'")
	default:
		answer(h, x)
	}
}

func (h *handler) ready(x *exchange) {
	if h.spool.Err() != nil {
		sayCannotLog(x.RequestCtx)
	} else {
		say(x.RequestCtx, fasthttp.StatusOK, "ok")
	}
}

// survive keeps a panic to its own request. It logs nothing of that request.
func (h *handler) survive(ctx *fasthttp.RequestCtx) {
	if cause := recover(); cause != nil {
		h.log.Error("a request panicked", "cause", cause, "stack", string(debug.Stack()))
		refuse(ctx, fasthttp.StatusInternalServerError, "the server failed")
	}
}

// setCommonHeaders forbids caching, which would make many viewers one
// transaction, and lets any page read the answer. Players ask with credentials,
// for which browsers want the page's own origin named.
func setCommonHeaders(ctx *fasthttp.RequestCtx, origin []byte) {
	header := &ctx.Response.Header
	header.SetCanonical([]byte("Cache-Control"), []byte("no-store"))
	if len(origin) == 0 {
		header.SetCanonical([]byte("Access-Control-Allow-Origin"), []byte("*"))
		return
	}
	header.SetCanonical([]byte("Access-Control-Allow-Origin"), origin)
	header.SetCanonical([]byte("Access-Control-Allow-Credentials"), []byte("true"))
	header.SetCanonical([]byte("Vary"), []byte("Origin"))
}

func preflight(ctx *fasthttp.RequestCtx, methods string) {
	ctx.SetStatusCode(fasthttp.StatusNoContent)
	ctx.Response.Header.Set("Access-Control-Allow-Methods", methods)
	ctx.Response.Header.Set("Access-Control-Max-Age", "7200")
	if asked := ctx.Request.Header.Peek("Access-Control-Request-Headers"); len(asked) > 0 {
		ctx.Response.Header.SetBytesV("Access-Control-Allow-Headers", asked)
	}
}

// say answers with a line of plain text.
func say(ctx *fasthttp.RequestCtx, status int, line string) {
	ctx.SetStatusCode(status)
	ctx.SetContentType("text/plain; charset=utf-8")
	ctx.Response.Header.Set("X-Content-Type-Options", "nosniff")
	ctx.SetBodyString(line + "\n")
}

func sayCannotLog(ctx *fasthttp.RequestCtx) {
	say(ctx, fasthttp.StatusServiceUnavailable, "the log cannot be written")
}

// refuse is say for a request whose answer may be in any state.
func refuse(ctx *fasthttp.RequestCtx, status int, line string) {
	ctx.Response.Reset()
	setCommonHeaders(ctx, ctx.Request.Header.Peek("Origin"))
	say(ctx, status, line)
}

func sendXML(x *exchange) {
	x.SetContentType("application/xml; charset=utf-8")
	x.body = x.Response.SwapBody(x.body)
}
