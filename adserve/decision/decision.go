// Package decision chooses the ads for a request.
//
// It is pure: it reads no clock and no file, and all chance comes from the
// request's seed. So the same snapshot, request and [Pacer] give the same ads,
// whether to a player, to [Explain] or in a simulation.
//
// The snapshot's index only proposes lines, best first. The rules, all of which
// are in rules.go, have the last word on each.
package decision

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
)

// ErrUnknownSite says that no live site has the request's key.
var ErrUnknownSite = errors.New("no site has that key")

// Request is a break to fill. Letter case counts only in finding the site and the video.
type Request struct {
	Site, Video []byte // keys; the video's may be empty
	Slot        ad.Slot
	Country     ad.Country
	Region      []byte
	Device      ad.Device
	KeyValues   []KeyValue
	// MaxAds may be 0, to stamp a request that is to get no ad.
	MaxAds int
	// MaxDuration bounds all the ads together, unless it is 0.
	MaxDuration time.Duration
	Time        adlog.Millis
	Seed        uint64
	// Pacer holds lines to their goals, and must be the snapshot's. Without one,
	// lines serve as if they had none.
	Pacer *Pacer
	// Weight is how many requests this one stands for, if it is not 0.
	Weight float64
	// Viewer gives the history that frequency caps need. Nil is one who has had no ad.
	Viewer Viewer
	// Library, if it is set, gives videos that the snapshot lacks.
	Library Library
	// Memo, if it is set, is for a caller that decides the same request again and again.
	Memo *Memo
	// Hindsight, if it is set, is for a replay. It takes the place of the pacer and the viewer.
	Hindsight *Hindsight
}

// KeyValue is a kv.NAME parameter. A name may come with several values.
type KeyValue = adlog.KeyValue

// Response is a decision. Its text points into the snapshot. Reuse it: it
// holds the working memory, and then deciding allocates nothing.
type Response struct {
	// Context lacks only the viewer.
	Context adlog.Context
	// UnknownVideo says that the request names a video which was not found.
	UnknownVideo bool
	Ads          []Ad // in order of play

	ownerUnknown bool
	recall       recall
	sellers      []seller
	timeLeft     time.Duration
	pacer        *Pacer
	hindsight    *Hindsight
	cost         allowance // of one ad
	// untilSponsor is how far the request's point lies past the shares of the sponsorships seen so far.
	untilSponsor ad.Share
	rivals       []rival
	looked       Memo
	facts        *snapshot.Facts // those, or the request's
	search       snapshot.Search
	source       *rand.PCG
	dice         *rand.Rand
}

// Ad is one ad of a response.
type Ad struct {
	adlog.Ad
	Advertiser string
	Media      snapshot.Creative

	line     snapshot.Line
	creative int // which of the line's
	seller   *seller
}

// Decide fills a response.
func Decide(s *snapshot.Snapshot, request *Request, r *Response) error {
	if err := r.begin(s, request); err != nil || request.MaxAds == 0 {
		return err
	}
	r.seed(request.Seed)
	r.untilSponsor = ad.Share(r.dice.Uint32N(uint32(ad.WholeShare)))
	r.search.Reset(r.facts, r.pacer.gate())
	for i := range r.sellers {
		if seller := &r.sellers[i]; r.competes(seller) {
			r.search.Admit(seller.id, seller.clock, i)
		}
	}
	r.fillPod(request.MaxAds)
	return nil
}

// begin stamps the request and works out all that the rules ask about it.
func (r *Response) begin(s *snapshot.Snapshot, request *Request) error {
	r.Ads, r.pacer, r.cost = r.Ads[:0], request.Pacer, allowanceOf(cmp.Or(request.Weight, 1))
	r.hindsight = request.Hindsight
	known := request.Memo
	if known == nil || !known.filled {
		if err := r.looked.fill(s, request); err != nil {
			return err
		}
		if known = &r.looked; request.Memo != nil {
			*request.Memo = known.clone()
		}
	}
	r.facts, r.UnknownVideo = &known.facts, known.presence != Present && len(request.Video) > 0
	r.Context = adlog.Context{
		RequestTime: request.Time, Site: known.site, Video: known.video, Owner: known.parties.Owner, Distributor: known.parties.Distributor,
		Revision: s.Revision, Country: request.Country, Slot: request.Slot, Device: request.Device,
	}
	r.findSellers(s, known.presence)
	r.recall = recall{viewer: request.Viewer}
	if r.timeLeft = request.MaxDuration; r.timeLeft == 0 {
		r.timeLeft = noLimit
	}
	return nil
}

const noLimit time.Duration = math.MaxInt64

func (r *Response) seed(seed uint64) {
	if r.dice == nil {
		r.source = new(rand.PCG)
		r.dice = rand.New(r.source)
	}
	const goldenRatio = 0x9e3779b97f4a7c15 // so that seeds which count up start far apart
	r.source.Seed(seed, seed*goldenRatio)
}
