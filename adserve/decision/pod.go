package decision

import (
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
)

// fillPod takes one creative from each eligible line, best first. Room that
// paying lines leave goes to their other creatives before it goes to house lines.
func (r *Response) fillPod(maxAds int) {
	r.limitSearch()
	r.rivals = r.rivals[:0]
	for paying := true; len(r.Ads) < maxAds; {
		if r.recall.unknown { // else a dead cache would have each request judge every capped line
			r.search.HideCapped()
		}
		line, number, found := r.next()
		if !found || paying && line.Priority == ad.House {
			r.repeatLines(maxAds)
			paying = false
		}
		if !found || len(r.Ads) == maxAds {
			return
		}
		if by := &r.sellers[number]; r.judge(line, by) == eligible && r.withinShare(line) {
			r.offer(line, by)
		}
	}
}

// repeatLines goes round the pod's lines until it is full or they have no more to give.
func (r *Response) repeatLines(maxAds int) {
	for i := 0; i < len(r.Ads) && len(r.Ads) < maxAds; i++ {
		if line, by := r.Ads[i].line, r.Ads[i].seller; r.judge(line, by) == eligible {
			r.offer(line, by)
		}
	}
}

// offer adds an eligible line's ad, unless another request has just taken the
// last of its allowance. Its usable creatives are equally likely.
func (r *Response) offer(line snapshot.Line, by *seller) {
	if !r.pacer.spend(line, r.cost) {
		return
	}
	creative := -1
	for skipped := r.dice.IntN(r.usableCreatives(line)); skipped >= 0; {
		if creative++; r.usable(line, creative) {
			skipped--
		}
	}
	if r.hindsight != nil {
		creative = r.creativeThen(line, creative)
	}
	media := line.Creative(creative)
	terms := ad.Terms{Price: line.Price, Model: line.Model, OwnerShare: by.ownerShare, DistributorShare: by.distributorShare}
	r.Ads = append(r.Ads, Ad{
		Ad:         adlog.Ad{LineItem: line.ID, Creative: media.ID, Seller: line.Seller, Terms: terms},
		Advertiser: line.Advertiser(), Media: media, line: line, creative: creative, seller: by,
	})
	if r.timeLeft != noLimit {
		r.timeLeft -= media.Duration
		r.limitSearch()
	}
}

func (r *Response) limitSearch() {
	if r.timeLeft != noLimit {
		r.search.Limit(r.timeLeft)
	}
}
