package snapshot

import (
	"cmp"
	"iter"
	"sort"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/daypart"
)

// Agreement lets a seller's ads play on an owner's videos at a distributor's sites.
type Agreement struct {
	ID                           int64
	Owner, Distributor, Seller   int64
	Dates                        daypart.Dates // in the owner's zone
	OwnerShare, DistributorShare ad.Share
	// InventoryShare is the part of requests that the seller may compete for.
	InventoryShare ad.Share
}

func compareAgreements(a, b Agreement) int {
	return cmp.Or(cmp.Compare(a.Distributor, b.Distributor), cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Seller, b.Seller), cmp.Compare(a.ID, b.ID))
}

// AnyOwner stands for all owners in [Snapshot.Agreements].
const AnyOwner int64 = 0

// Agreements yields the live agreements between two networks, whatever their dates.
func (s *Snapshot) Agreements(distributor, owner int64) iter.Seq[*Agreement] {
	return func(yield func(*Agreement) bool) {
		for _, l := range s.layers {
			for i := l.firstAgreement(distributor, owner); i < len(l.agreements); i++ {
				a := &l.agreements[i]
				if a.Distributor != distributor || a.Owner != owner && owner != AnyOwner {
					break
				}
				if !l.hidden.agreements.has(a.ID) && !yield(a) {
					return
				}
			}
		}
	}
}

func (t *tables) firstAgreement(distributor, owner int64) int {
	return sort.Search(len(t.agreements), func(i int) bool {
		a := &t.agreements[i]
		return a.Distributor > distributor || a.Distributor == distributor && a.Owner >= owner
	})
}
