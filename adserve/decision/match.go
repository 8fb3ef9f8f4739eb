package decision

import (
	"iter"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
)

// Matcher lists all the lines that could be a request's first ad, by the rules
// of [Decide] but for those that count what has been delivered. It draws no
// inventory share. Reuse it, on one goroutine.
type Matcher struct{ r Response }

// Begin takes the next request, and returns its parties. It reports false if no
// line may ever serve there, because the site or the video's owner is unknown.
func (m *Matcher) Begin(s *snapshot.Snapshot, request *Request) (_ Parties, sellable bool) {
	if m.r.begin(s, request) != nil {
		return Parties{}, false
	}
	m.r.pacer = nil
	return Parties{m.r.Context.Owner, m.r.Context.Distributor}, !m.r.ownerUnknown
}

// Eligible yields the lines that may serve at the request's time, best first.
// It passes over those that a gate hides, which may be nil.
func (m *Matcher) Eligible(gate *snapshot.Gate) iter.Seq[snapshot.Line] {
	return func(yield func(snapshot.Line) bool) {
		r := &m.r
		r.search.Reset(r.facts, gate)
		for i, seller := range r.sellers {
			r.search.Admit(seller.id, seller.clock, i)
		}
		r.limitSearch()
		for line, number := range r.search.All() {
			if r.judge(line, &r.sellers[number]) == eligible && !yield(line) {
				return
			}
		}
	}
}

// Suited yields the lines, best first, that could serve the request at its time
// of the week if dates were no bar: neither their flights' nor agreements'.
// [Parties.Rights] tells the latter for any one date.
func (m *Matcher) Suited(s *snapshot.Snapshot) iter.Seq[snapshot.Line] {
	return func(yield func(snapshot.Line) bool) {
		r := &m.r
		r.search.Reset(r.facts, nil)
		r.sellers = r.sellers[:0]
		admit := func(id int64) {
			if n := len(r.sellers); !r.hasSeller(id) {
				r.sellers = append(r.sellers, seller{id: id, clock: s.Clock(id, r.Context.RequestTime.Time()), inventoryShare: ad.WholeShare})
				r.search.AdmitUndated(id, r.sellers[n].clock.Minute, n)
			}
		}
		if r.Context.Owner == r.Context.Distributor {
			admit(r.Context.Owner)
		}
		for a := range s.Agreements(r.Context.Distributor, r.Context.Owner) {
			admit(a.Seller)
		}
		r.limitSearch()
		for line, number := range r.search.All() {
			by := &r.sellers[number]
			if by.clock.Day = line.Flight.First; r.judge(line, by) == eligible && !yield(line) {
				return
			}
		}
	}
}

func (r *Response) hasSeller(id int64) bool {
	for i := range r.sellers {
		if r.sellers[i].id == id {
			return true
		}
	}
	return false
}

// Parties are the networks whose video and site a request is for.
type Parties struct{ Owner, Distributor int64 }

// Right lets a seller compete for a share of requests, which is drawn for each seller apart.
type Right struct {
	Seller int64
	Share  ad.Share
}

// Sellers returns all who may sell the parties' requests at some time. One may be there twice.
func (p Parties) Sellers(s *snapshot.Snapshot) (sellers []int64) {
	if p.Owner == p.Distributor {
		sellers = append(sellers, p.Owner)
	}
	for a := range s.Agreements(p.Distributor, p.Owner) {
		sellers = append(sellers, a.Seller)
	}
	return sellers
}

// Rights returns who may sell the parties' requests at a time.
func (p Parties) Rights(s *snapshot.Snapshot, at adlog.Millis) (rights []Right) {
	r := Response{Context: adlog.Context{Owner: p.Owner, Distributor: p.Distributor, RequestTime: at}}
	r.findSellers(s, Present)
	for _, seller := range r.sellers {
		rights = append(rights, Right{seller.id, seller.inventoryShare})
	}
	return rights
}
