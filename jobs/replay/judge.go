package replay

import (
	"slices"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
)

// Cause is why a decision differs.
type Cause string

// The causes.
const (
	Binary  Cause = "binary"
	Catalog Cause = "catalog" // has been edited since
	Rates   Cause = "rates"   // of clicks and completions, which rank lines, have moved
	Import  Cause = "import"  // another ad server decided it
)

// Kind is how a decision first differs.
type Kind string

// The kinds.
const (
	Fails         Kind = "fails"
	OtherPlace    Kind = "other site, video or owner"
	AdLost        Kind = "ad lost"
	AdGained      Kind = "ad gained"
	OtherLine     Kind = "other line"
	OtherCreative Kind = "other creative"
	OtherTerms    Kind = "other price or shares"
)

// difference has the first ads that differ. One that is missing is zero.
type difference struct {
	cause            Cause
	kind             Kind
	position         int // of those ads, from 1
	logged, replayed adlog.Ad
	failure          error
}

type judge struct {
	revision uint32
	lines    map[int64]snapshot.Line
	changes  *snapshot.Changes
	// The revisions of the last edits. An edit does not say whose a row was before.
	agreements, renditions uint32
}

func newJudge(s *snapshot.Snapshot, changes *snapshot.Changes) *judge {
	j := &judge{revision: s.Revision, lines: map[int64]snapshot.Line{}, changes: changes}
	for _, line := range s.Lines() {
		j.lines[line.ID] = line
	}
	j.agreements, j.renditions = lastOf(changes.Agreements), lastOf(changes.Renditions)
	return j
}

func lastOf(edits snapshot.Edits) (revision uint32) {
	for _, edit := range edits {
		revision = max(revision, edit.Revision)
	}
	return revision
}

func (j *judge) compare(t *transaction, r *decision.Response, failure error) (d difference, differs bool) {
	replayed, same := adsOf(r), 0
	for same < min(len(t.ads), len(replayed)) && t.ads[same] == replayed[same] {
		same++
	}
	d = difference{position: same + 1, failure: failure}
	if same < len(t.ads) {
		d.logged = t.ads[same]
	}
	if same < len(replayed) {
		d.replayed = replayed[same]
	}
	switch c := &r.Context; {
	case failure != nil:
		d.kind = Fails
	case c.Site != t.Site || c.Video != t.Video || c.Owner != t.Owner || c.Distributor != t.Distributor:
		d.kind = OtherPlace
	case d.logged == d.replayed:
		return d, false
	case same == len(replayed):
		d.kind = AdLost
	case same == len(t.ads):
		d.kind = AdGained
	case d.logged.LineItem != d.replayed.LineItem:
		d.kind = OtherLine
	case d.logged.Creative != d.replayed.Creative:
		d.kind = OtherCreative
	default:
		d.kind = OtherTerms
	}
	switch {
	case t.imported:
		d.cause = Import
	case j.placeEdited(t, r) || slices.ContainsFunc(append(replayed[:same:same], d.logged, d.replayed), func(a adlog.Ad) bool { return j.adEdited(t, a) }):
		d.cause = Catalog
	case d.kind == OtherLine && rankedByRate(j.lines[d.logged.LineItem], j.lines[d.replayed.LineItem]):
		d.cause = Rates
	default:
		d.cause = Binary
	}
	return d, true
}

// placeEdited also holds for a request from a later catalog than this, as after a restore.
func (j *judge) placeEdited(t *transaction, r *decision.Response) bool {
	return t.Revision > j.revision || j.changes.PlaceSince(t.Revision, &t.Context) ||
		j.changes.Videos.Since(t.Revision, r.Context.Video) || r.UnknownVideo && j.agreements > t.Revision
}

func (j *judge) adEdited(t *transaction, a adlog.Ad) bool {
	if a == (adlog.Ad{}) {
		return false
	}
	agreed := a.Seller != t.Owner || a.Seller != t.Distributor
	if j.changes.AdSince(t.Revision, a) || agreed && j.agreements > t.Revision {
		return true
	}
	line, live := j.lines[a.LineItem]
	for i := 0; live && i < line.Creatives(); i++ {
		if creative := line.Creative(i); creative.ID == a.Creative {
			return j.changes.RenditionSince(t.Revision, creative)
		}
	}
	return j.renditions > t.Revision // it has nothing left to play
}

// rankedByRate reports whether two lines' order depends on rates. One that is gone is zero.
func rankedByRate(a, b snapshot.Line) bool {
	return a != snapshot.Line{} && a.Priority == ad.PricePriority && b.Priority == ad.PricePriority &&
		(decision.RankedByRate(a.Booking) || decision.RankedByRate(b.Booking))
}
