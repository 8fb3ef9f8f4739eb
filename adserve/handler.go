package adserve

import (
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"example.com/sprocket/adserve/agent"
	"example.com/sprocket/adserve/capping"
	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/adserve/feedback"
	"example.com/sprocket/adserve/geo"
	"example.com/sprocket/adserve/spool"
	"example.com/sprocket/adserve/stage"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/token"
	"example.com/sprocket/formats/vast"
)

// handler answers requests. Those that succeed allocate nothing, but for /vmap and those
// that are sampled, meet a capped line or bring a new key.
type handler struct {
	*front
	snapshots *stage.Stager
	spool     *spool.Log
	feedback  *feedback.Loop
	agents    *agent.Reader
	caps      *caps
	library   decision.Library
	temp      string           // a folder for spill files
	places    *geo.Database    // or nil
	now       func() time.Time // or nil
}

// exchange is one request with all the working memory that answering it takes.
type exchange struct {
	*fasthttp.RequestCtx
	snapshot *snapshot.Snapshot
	now      adlog.Millis
	caller   caller
	located  ad.Country // by the caller's address, where that can be told
	consents bool       // whether an id of the viewer may be kept
	viewer   uint64     // a keyed hash; 0 if there is none, or no consent
	viewerID []byte     // as it came
	visit    capping.Visit

	query    query
	decision decision.Response
	links    links
	opener   token.Opener
	ad       vast.Ad
	record   adlog.Record
	logged   loggedQuery

	transaction adlog.TransactionID
	rows, body  []byte
	touched     byte // see touch
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

func (h *handler) answer(ctx *fasthttp.RequestCtx, p page) {
	x, _ := exchanges.Get().(*exchange)
	x.RequestCtx, x.now = ctx, adlog.Millis(ctx.Time().UnixMilli())
	if h.now != nil {
		x.now = adlog.Millis(h.now().UnixMilli())
	}
	x.caller.read(ctx, h.settings)
	if x.snapshot = h.snapshots.Acquire(); x.snapshot != nil {
		defer x.snapshot.Release()
	}
	switch {
	case x.snapshot == nil:
		say(ctx, fasthttp.StatusServiceUnavailable, "there is no snapshot yet: make one with 'sprocket run push'")
	case p == vastPage:
		h.vast(x)
	case p == vmapPage:
		h.vmap(x)
	case p == beaconPage:
		h.beacon(x)
	case p == clickPage:
		h.click(x)
	case p == probePage:
		h.probe(x)
	case p == readyPage:
		h.ready(x)
	}
	exchanges.Put(x) // not after a panic, which may have left it in any state
}

func (h *handler) ready(x *exchange) {
	switch {
	case h.spool.Err() != nil:
		sayCannotLog(x.RequestCtx)
	case !h.feedback.HasBegun(): // so it would pass over every line with a goal
		say(x.RequestCtx, fasthttp.StatusServiceUnavailable, "the server is reading the fleet's counts")
	default:
		say(x.RequestCtx, fasthttp.StatusOK, "ok")
	}
}

func sendXML(x *exchange) {
	x.SetContentType(xmlType)
	x.body = x.Response.SwapBody(x.body)
}
