package adserve

import (
	"bytes"

	"github.com/valyala/fasthttp"
)

const (
	beaconPath = "/event/"
	clickPath  = "/click/"

	xmlType = "application/xml; charset=utf-8"
)

// page is what a request's path asks for.
type page uint8

const (
	vastPage page = iota
	vmapPage
	beaconPage
	clickPage
	readyPage
	healthPage
	probePage
	otherPage
)

var pageNames = [...]string{"vast", "vmap", "beacon", "click", "readyz", "healthz", "probe", "other"}

func pageOf(ctx *fasthttp.RequestCtx) page {
	switch path := ctx.URI().PathOriginal(); { // not decoded or cleaned, so that a beacon has one spelling
	case bytes.HasPrefix(path, []byte(beaconPath)):
		return beaconPage
	case string(path) == "/vast":
		return vastPage
	case string(path) == "/vmap":
		return vmapPage
	case bytes.HasPrefix(path, []byte(clickPath)):
		return clickPage
	case string(path) == "/readyz":
		return readyPage
	case string(path) == "/healthz":
		return healthPage
	case string(path) == "/probe":
		return probePage
	}
	return otherPage
}

func (p page) isAds() bool   { return p == vastPage || p == vmapPage }
func (p page) isEvent() bool { return p == beaconPage || p == clickPage }

func (p page) methods() string {
	if p == beaconPage {
		return "GET, HEAD, POST" // navigator.sendBeacon posts
	}
	return "GET, HEAD"
}

// setCommonHeaders forbids caching, which would make many viewers one
// transaction, and lets any page read the answer. Players ask with credentials,
// for which browsers want the page's own origin named.
func setCommonHeaders(ctx *fasthttp.RequestCtx) {
	header, origin := &ctx.Response.Header, ctx.Request.Header.Peek("Origin")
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
	setCommonHeaders(ctx)
	say(ctx, status, line)
}
