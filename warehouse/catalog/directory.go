package catalog

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"strconv"
)

// Property is a site or a video, with the network that it belongs to.
type Property struct {
	ID, Network int64
}

// directory finds sites or videos by id and by key. It holds millions, so it
// is a few flat arrays, with no pointers for the collector to follow.
type directory struct {
	properties []Property
	byID       hashIndex

	keyText []byte // every key, end to end
	keyEnds []int  // key i is keyText[keyEnds[i]:keyEnds[i+1]]
	byKey   hashIndex
	seed    maphash.Seed
}

func readDirectory(withKeys bool, scan func(columns []string, visit visitor) error) (*directory, error) {
	d := &directory{keyEnds: []int{0}, seed: maphash.MakeSeed()}
	columns := []string{"network_id"}
	if withKeys {
		columns = append(columns, "key", "archived")
	}
	archived := map[int]int64{} // the revision, by position
	err := scan(columns, func(id int64, cells []string) error {
		network, err := strconv.ParseInt(cells[0], 10, 64)
		if err == nil && withKeys {
			d.keyText = append(d.keyText, cells[1]...)
			d.keyEnds = append(d.keyEnds, len(d.keyText))
			if cells[2] != "0" {
				archived[len(d.properties)], err = strconv.ParseInt(cells[2], 10, 64)
			}
		}
		d.properties = append(d.properties, Property{id, network})
		return err
	})
	if err != nil {
		return nil, err
	}

	d.byID = newHashIndex(len(d.properties))
	for i, p := range d.properties {
		*d.idSlot(p.ID) = uint32(i + 1)
	}
	if withKeys {
		d.indexKeys(archived)
	}
	return d, nil
}

// indexKeys gives each key to its live row or else to the last one archived.
func (d *directory) indexKeys(archived map[int]int64) {
	d.byKey = newHashIndex(len(d.properties))
	for i := range d.properties {
		slot := d.keySlot(d.key(i))
		if *slot != 0 {
			holder, claimant := archived[int(*slot-1)], archived[i]
			if holder == 0 || claimant != 0 && claimant < holder {
				continue
			}
		}
		*slot = uint32(i + 1)
	}
}

func (d *directory) key(i int) []byte { return d.keyText[d.keyEnds[i]:d.keyEnds[i+1]] }

func (d *directory) idSlot(id int64) *uint32 {
	const goldenRatio = 0x9e3779b97f4a7c15 // spreads ids that count up evenly
	return d.byID.slot(uint64(id)*goldenRatio, func(i int) bool { return d.properties[i].ID == id })
}

func (d *directory) keySlot(key []byte) *uint32 {
	return d.byKey.slot(maphash.Bytes(d.seed, key), func(i int) bool { return bytes.Equal(d.key(i), key) })
}

func (d *directory) property(slot *uint32) (Property, bool) {
	if *slot == 0 {
		return Property{}, false
	}
	return d.properties[*slot-1], true
}

// hashIndex is an open-addressed table of positions in an array, each plus one.
type hashIndex []uint32

func newHashIndex(entries int) hashIndex { return make(hashIndex, 2*entries+1) }

// slot returns the slot of the entry that matches, or the empty one where it belongs.
func (h hashIndex) slot(hash uint64, matches func(position int) bool) *uint32 {
	i, _ := bits.Mul64(hash, uint64(len(h)))
	for h[i] != 0 && !matches(int(h[i]-1)) {
		if i++; i == uint64(len(h)) {
			i = 0
		}
	}
	return &h[i]
}
