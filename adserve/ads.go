package adserve

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/vast"
)

// understand reads what /vast and /vmap share, or answers why it cannot.
func (h *handler) understand(x *exchange) bool {
	err := x.query.parse(x.QueryArgs())
	if err == nil {
		x.links.base, err = x.caller.appendBase(x.links.base[:0], h.settings.PublicURL)
	}
	if err != nil {
		say(x.RequestCtx, fasthttp.StatusBadRequest, err.Error())
	}
	return err == nil
}

func sayUnknownSite(x *exchange) {
	say(x.RequestCtx, fasthttp.StatusBadRequest, fmt.Sprintf("site: no site has the key %.100q", x.query.Site))
}

func (h *handler) vast(x *exchange) {
	if !h.understand(x) {
		return
	}
	robot := h.completeRequest(x)
	h.snapshots.Sample(&x.query.Request)
	x.query.Library = h.library
	if err := h.caps.decide(x); err != nil {
		sayUnknownSite(x)
		return
	}
	if h.sendAds(x, newUUID(), robot) {
		h.metrics.filled.Inc()
	}
}

// sendAds logs a decision and answers with it.
func (h *handler) sendAds(x *exchange, transaction uuid.UUID, robot bool) (filled bool) {
	version := x.query.version
	x.body = version.Begin(x.body[:0])
	if !x.caller.speculative {
		noAds := len(x.body)
		x.appendTransaction(transaction, robot)
		if h.spool.Append(x.rows) != nil { // an ad that cannot be counted is not played
			x.body = x.body[:noAds]
		}
		filled = len(x.body) > noAds
	}
	x.body = version.End(x.body)
	sendXML(x)
	return filled
}

// completeRequest adds what the parameters leave to the server.
func (h *handler) completeRequest(x *exchange) (robot bool) {
	q := &x.query
	q.Time, q.Seed, q.Pacer = x.now, rand.Uint64(), h.feedback.Pacer(x.snapshot)
	agent := h.agents.Read(x.caller.userAgent)
	if !q.hasDevice {
		q.Device = agent.Device
	}
	if agent.Robot || x.caller.speculative {
		q.MaxAds = 0
	}
	x.located = q.Country
	if h.places != nil {
		place := h.places.Find(x.caller.address)
		x.located = place.Country
		if !q.hasCountry {
			q.Country = place.Country
		}
		if q.Region == nil && q.Country == place.Country {
			q.Region = place.Region
		}
	}
	x.identify()
	return agent.Robot
}

// appendTransaction puts a decision's records in rows, and its ads in the body.
func (x *exchange) appendTransaction(id uuid.UUID, robot bool) {
	x.transaction = adlog.AppendUUID(x.transaction[:0], id)
	x.record = adlog.Record{Transaction: x.transaction, Context: x.decision.Context, Event: ad.Request, Time: x.now, Invalid: robot}
	x.record.Context.Viewer, x.record.Query = x.viewer, x.packQuery()
	x.rows = x.record.AppendRow(x.rows[:0])

	for i := range x.decision.Ads {
		chosen := &x.decision.Ads[i]
		x.describe(chosen)
		x.record.Event, x.record.Position, x.record.Ad = ad.Served, uint16(i+1), chosen.Ad
		x.rows = x.record.AppendRow(x.rows)
		x.links.sealer.Seal(x.snapshot.Keys, &x.record)
		x.ad.Transaction, x.ad.Position, x.ad.InPod = id, i+1, len(x.decision.Ads) > 1
		x.body = x.query.version.AppendAd(x.body, &x.ad)
	}
}

// newUUID is [uuid.New] from the runtime's ChaCha8, which neither allocates nor calls the system.
func newUUID() (id uuid.UUID) {
	binary.BigEndian.PutUint64(id[:], rand.Uint64())
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // version 4, and its variant
	return id
}

func (x *exchange) describe(chosen *decision.Ad) {
	media := &chosen.Media
	x.ad = vast.Ad{
		LineItem: chosen.LineItem, Creative: chosen.Creative, Title: media.Name, Advertiser: chosen.Advertiser,
		Duration: media.Duration, SkipAfter: media.SkipAfter, ClickURL: media.ClickURL, WrapperURL: media.WrapperURL,
		Renditions: x.ad.Renditions[:0], Trackers: x.ad.Trackers[:0], Links: &x.links,
	}
	x.touch(media.Name)
	x.touch(chosen.Advertiser)
	for r := range media.Renditions() {
		x.touch(r.URL)
		x.ad.Renditions = append(x.ad.Renditions, vast.Rendition{URL: r.URL, Type: r.Type, Width: r.Width, Height: r.Height, Bitrate: r.Bitrate})
	}
	for t := range media.Trackers() {
		x.touch(t.URL)
		x.ad.Trackers = append(x.ad.Trackers, vast.Tracker{Event: t.Event, URL: t.URL})
	}
}

// touch starts fetching a snapshot's text from memory, so that an ad's cache
// misses overlap instead of each stalling the XML in turn.
func (x *exchange) touch(text string) {
	if text != "" {
		x.touched ^= text[0] ^ text[len(text)-1]
	}
}

// vmap logs nothing: each break is a request of its own, once a player reaches it.
func (h *handler) vmap(x *exchange) {
	if !h.understand(x) {
		return
	}
	if _, found := x.snapshot.Site(x.query.Site); !found {
		sayUnknownSite(x)
		return
	}
	breaks := []vast.Break{{Slot: ad.Preroll}}
	video, _ := decision.FindVideo(x.snapshot, h.library, x.query.Video)
	for _, cue := range video.Cues {
		if cue > 0 { // which is the preroll
			breaks = append(breaks, vast.Break{Slot: ad.Midroll, At: cue})
		}
	}
	// The parameters go on as they were spelt, so that a player can still fill their macros.
	tag := append(x.links.base, "/vast?"...) //nolint:gocritic // the base is not needed again
	for parameter := range strings.SplitSeq(view(x.URI().QueryString()), "&") {
		if name, _, _ := strings.Cut(parameter, "="); name != "slot" && name != "" {
			tag = append(append(tag, parameter...), '&')
		}
	}
	x.body = vast.AppendVMAP(x.body[:0], string(tag)+"slot=", append(breaks, vast.Break{Slot: ad.Postroll}))
	sendXML(x)
}
