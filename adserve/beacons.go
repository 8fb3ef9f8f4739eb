package adserve

import (
	"bytes"
	"slices"

	"github.com/valyala/fasthttp"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/token"
	"example.com/sprocket/formats/vast"
)

// links makes the URLs of the ad that its sealer last sealed.
type links struct {
	base   []byte
	sealer token.Sealer
}

func (l *links) AppendBeacon(dst []byte, event ad.Event) []byte {
	dst = append(append(append(dst, l.base...), beaconPath...), event.String()...)
	return l.sealer.Append(append(dst, '/'), event)
}

func (l *links) AppendRedirect(dst []byte, destination string) []byte {
	return l.sealer.AppendClick(append(append(dst, l.base...), clickPath...), destination)
}

// pathAfter returns the rest of the path, less a cache buster that was added with & for want of a ?.
func (x *exchange) pathAfter(prefix string) []byte {
	rest, _, _ := bytes.Cut(x.URI().PathOriginal()[len(prefix):], []byte("&"))
	return rest
}

func (h *handler) beacon(x *exchange) {
	name, text, _ := bytes.Cut(x.pathAfter(beaconPath), []byte("/"))
	event := slices.Index(ad.EventNames[:], view(name))
	if event < int(ad.Impression) || !x.opener.Open(x.snapshot.Keys, text, ad.Event(event), &x.record) {
		sayNotOurs(x, text)
	} else if h.count(x) {
		x.SetStatusCode(fasthttp.StatusNoContent)
	}
}

func (h *handler) click(x *exchange) {
	text := x.pathAfter(clickPath)
	if destination, ok := x.opener.OpenClick(x.snapshot.Keys, text, &x.record); !ok {
		sayNotOurs(x, text)
	} else if h.count(x) {
		x.body = vast.AppendURL(x.body[:0], view(destination))
		x.SetStatusCode(fasthttp.StatusFound)
		x.Response.Header.SetCanonical([]byte("Location"), x.body)
	}
}

func sayNotOurs(x *exchange, text []byte) {
	why := "the URL is not as the server made it"
	if token.IsNewer(text) {
		why = "the URL is " + frame.ErrNewer.Error()
	}
	say(x.RequestCtx, fasthttp.StatusBadRequest, why)
}

// count logs a token's event however late it comes, or answers that it cannot.
func (h *handler) count(x *exchange) bool {
	if x.caller.speculative {
		return true
	}
	x.record.Time, x.record.Invalid = x.now, h.agents.Read(x.caller.userAgent).Robot
	x.rows = x.record.AppendRow(x.rows[:0])
	if h.spool.Append(x.rows) != nil {
		sayCannotLog(x.RequestCtx)
		return false
	}
	return true
}
