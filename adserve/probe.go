package adserve

import (
	"bytes"
	"time"

	"github.com/valyala/fasthttp"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/targeting"
)

const (
	probeSite = "probe"
	// passLife allows for clocks that differ.
	passLife = 5 * time.Minute
)

// probe answers the bearer of a pass as /vast would, but from a catalog of one ad
// that is nobody's. No rollout samples or counts it, and it meets no goal or cap.
func (h *handler) probe(x *exchange) {
	text, _ := bytes.CutPrefix(x.Request.Header.Peek("Authorization"), []byte("Bearer "))
	pass, ok := x.opener.OpenPass(x.snapshot.Keys, text)
	if !ok || x.now.Time().Sub(pass.Time.Time()).Abs() > passLife {
		say(x.RequestCtx, fasthttp.StatusForbidden, "the pass is not this installation's, or its time is not this server's")
		return
	}
	own, err := probeSnapshot(h.temp)
	if err == nil {
		defer own.Release()
		x.links.base, err = x.caller.appendBase(x.links.base[:0], h.settings.PublicURL)
	}
	if err == nil {
		x.now, x.viewer, x.query = pass.Time, 0, query{Request: decision.Request{Site: []byte(probeSite), MaxAds: 1, Time: pass.Time}}
		err = decision.Decide(own, &x.query.Request, &x.decision)
	}
	if err != nil {
		say(x.RequestCtx, fasthttp.StatusServiceUnavailable, err.Error())
		return
	}
	h.sendAds(x, pass.Transaction, false)
}

// probeSnapshot is made for each probe, as they are rare and it takes a millisecond.
func probeSnapshot(temp string) (*snapshot.Snapshot, error) {
	onSite, err := targeting.Parse("site = " + probeSite)
	if err != nil {
		return nil, err
	}
	b := snapshot.NewBuilder(temp, decision.Rank)
	defer b.Close()
	b.AddSite(probeSite, snapshot.Property{ID: ad.Probe, Network: ad.Probe})
	b.AddLine(snapshot.LineItem{
		Booking:    snapshot.Booking{ID: ad.Probe, Seller: ad.Probe, Priority: ad.House, Flight: daypart.Dates{First: daypart.Always, Last: daypart.Forever}},
		Advertiser: "Sprocket", Targeting: onSite, Dayparts: []daypart.Span{daypart.Week},
	})
	b.AddCreative(ad.Probe, snapshot.Creative{ID: ad.Probe, Name: "Probe", Duration: time.Second, SkipAfter: snapshot.NoSkip})
	b.AddRendition(ad.Probe, snapshot.Rendition{ID: ad.Probe, URL: "https://probe.invalid/probe.mp4", Type: "video/mp4", Width: 1, Height: 1})
	return b.Open()
}
