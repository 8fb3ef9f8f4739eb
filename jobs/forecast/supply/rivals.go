package supply

import (
	"slices"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/snapshot"
)

// KeepRivals drops the lines that can make no difference to a seller. It keeps those of the
// sellers who have a right to some of the same requests, of their rivals in turn, and so on.
func (inv *Inventory) KeepRivals(s *snapshot.Snapshot, seller int64) {
	mayHave := map[int64][]decision.Parties{} // of the sellers who have lines, and have yet to be reached
	for _, line := range inv.Lines {
		mayHave[line.Seller] = nil
	}
	sellersOf := map[decision.Parties][]int64{}
	for _, class := range inv.Classes {
		if _, seen := sellersOf[class.Parties]; seen {
			continue
		}
		sellersOf[class.Parties] = class.Sellers(s)
		for _, other := range sellersOf[class.Parties] {
			if supply, hasLines := mayHave[other]; hasLines {
				mayHave[other] = append(supply, class.Parties)
			}
		}
	}
	for reached := []int64{seller}; len(reached) > 0; reached = reached[1:] {
		for _, parties := range mayHave[reached[0]] {
			reached = append(reached, sellersOf[parties]...)
			delete(sellersOf, parties)
		}
		delete(mayHave, reached[0])
	}
	inv.Lines = slices.DeleteFunc(inv.Lines, func(line Line) bool {
		_, apart := mayHave[line.Seller]
		return apart
	})
}
