package decision

import (
	"slices"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
)

// Hindsight is the ads that a request once got. No log has the luck, the
// allowances or the viewer's history that chose them. So a decision with hindsight
// settles each of those in favour of these ads, and leaves the rest to the rules:
// if it gives other ads, no luck, pacing or cap could have given these.
type Hindsight []adlog.Ad

// awaited returns the ads of the hindsight that the pod has yet to reach.
func (r *Response) awaited() Hindsight { return (*r.hindsight)[min(len(r.Ads), len(*r.hindsight)):] }

func (h Hindsight) hasLine(id int64) bool {
	return slices.ContainsFunc(h, func(a adlog.Ad) bool { return a.LineItem == id })
}

func (h Hindsight) competed(s *seller) bool {
	return s.inventoryShare == ad.WholeShare || slices.ContainsFunc(h, func(a adlog.Ad) bool { return a.Seller == s.id })
}

// heldThen reports whether a line that is not awaited may have met a goal or a cap.
func (r *Response) heldThen(line snapshot.Line) bool {
	return (hasGoal(line) || line.Cap.Count > 0) && !r.awaited().hasLine(line.ID)
}

func (r *Response) coveredThen(sponsorship snapshot.Line) bool {
	return sponsorship.Share == ad.WholeShare || r.awaited().hasLine(sponsorship.ID)
}

// rivalThen returns the rival that is awaited first, or else the one that was drawn.
func (r *Response) rivalThen(drawn int) int {
	for _, next := range r.awaited() {
		if i := slices.IndexFunc(r.rivals, func(rival rival) bool { return rival.line.ID == next.LineItem }); i >= 0 {
			return i
		}
	}
	return drawn
}

// creativeThen is rivalThen for a line's usable creatives.
func (r *Response) creativeThen(line snapshot.Line, drawn int) int {
	for i, next := 0, r.awaited(); len(next) > 0 && i < line.Creatives(); i++ {
		if line.Creative(i).ID == next[0].Creative && r.usable(line, i) {
			return i
		}
	}
	return drawn
}
