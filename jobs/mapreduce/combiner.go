package mapreduce

import (
	"bytes"
	"cmp"
	"iter"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/table"
)

// entry is a request, or an ad, with its events pivoted into a set.
type entry struct {
	// context and ad come from the record that describes the entry.
	context adlog.Context
	ad      adlog.Ad
	// time and event are that record's, to rank it against others.
	time  adlog.Millis
	event ad.Event

	position uint16
	counted  ad.EventSet
	next     link // the transaction's next entry
}

// link is an index plus one, so that zero ends a list.
type link uint32

// outranks reports whether e's record, and not other's, describes their request
// or ad. It is a total order, so the result is the same in whatever order
// records, or combined entries, meet.
func (e *entry) outranks(other *entry) bool {
	switch {
	case e.context.Revision != other.context.Revision:
		return e.context.Revision < other.context.Revision
	case e.time != other.time:
		return e.time < other.time
	case e.event != other.event:
		return e.event < other.event
	}
	a, b := &e.context, &other.context
	x, y := &e.ad, &other.ad
	return cmp.Or(
		cmp.Compare(a.RequestTime, b.RequestTime), cmp.Compare(a.Site, b.Site), cmp.Compare(a.Video, b.Video),
		cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Distributor, b.Distributor),
		cmp.Compare(a.Slot, b.Slot), cmp.Compare(a.Country, b.Country), cmp.Compare(a.Device, b.Device),
		cmp.Compare(x.LineItem, y.LineItem), cmp.Compare(x.Creative, y.Creative), cmp.Compare(x.Seller, y.Seller),
		cmp.Compare(x.Model, y.Model), cmp.Compare(x.Price, y.Price),
		cmp.Compare(x.OwnerShare, y.OwnerShare), cmp.Compare(x.DistributorShare, y.DistributorShare),
		cmp.Compare(a.Viewer, b.Viewer), // last, as it depends on the installation's key
	) < 0
}

type transaction struct {
	hash           uint64 // of the id
	idStart, idEnd uint32
	first          link
}

// slot is a place in the hash table. Part of the hash is kept in it, so that a
// probe seldom has to look at a transaction in vain.
type slot struct {
	tag         uint32
	transaction link
}

// combiner dedupes and pivots records of one request hour. Merging is
// commutative and associative, so map and reduce both use it.
type combiner struct {
	ids          []byte
	transactions []transaction // in order of first sight
	entries      []entry
	slots        []slot
	// fates lacks Counted, which is not known until all records have met.
	fates table.Fates
}

// memoryFor returns the most that a combiner needs for some blocks.
func memoryFor(counts adlog.Counts) int64 {
	const perPlacement = unsafe.Sizeof(entry{}) + unsafe.Sizeof(transaction{}) + 2*unsafe.Sizeof(slot{})
	return counts.Placements*int64(perPlacement) + counts.IDBytes
}

// reset empties the combiner and makes room for some blocks.
func (c *combiner) reset(counts adlog.Counts) {
	placements := int(counts.Placements)
	*c = combiner{
		ids:          slices.Grow(c.ids[:0], int(counts.IDBytes)),
		transactions: slices.Grow(c.transactions[:0], placements),
		entries:      slices.Grow(c.entries[:0], placements),
		slots:        c.slots,
	}
	c.index(placements / 4) // a guess: most transactions have several
}

// index rebuilds the hash table with room for a number of transactions.
func (c *combiner) index(transactions int) {
	size := 2 << bits.Len(uint(transactions))
	c.slots = slices.Grow(c.slots[:0], size)[:size]
	clear(c.slots)
	for i := range c.transactions {
		t := &c.transactions[i]
		*c.find(c.id(t), t.hash) = slot{tag: uint32(t.hash >> 16), transaction: link(i + 1)}
	}
}

func (c *combiner) id(t *transaction) adlog.TransactionID { return c.ids[t.idStart:t.idEnd] }

// find returns an id's slot, or the empty one where it belongs.
func (c *combiner) find(id adlog.TransactionID, hash uint64) *slot {
	mask := uint64(len(c.slots) - 1)
	for at := hash; ; at++ {
		s := &c.slots[at&mask]
		if s.transaction == 0 || s.tag == uint32(hash>>16) && bytes.Equal(c.id(&c.transactions[s.transaction-1]), id) {
			return s
		}
	}
}

// transaction returns the transaction with an id, which is good until the next call.
func (c *combiner) transaction(id adlog.TransactionID) *transaction {
	if 2*len(c.transactions) >= len(c.slots) {
		c.index(len(c.transactions))
	}
	hash := xxh3.Hash(id)
	s := c.find(id, hash)
	if s.transaction == 0 {
		start := len(c.ids)
		c.ids = append(c.ids, id...)
		c.transactions = append(c.transactions, transaction{hash: hash, idStart: uint32(start), idEnd: uint32(len(c.ids))})
		*s = slot{tag: uint32(hash >> 16), transaction: link(len(c.transactions))}
	}
	return &c.transactions[s.transaction-1]
}

// merge folds an entry into a transaction.
func (c *combiner) merge(t *transaction, e *entry) {
	for known := range c.entriesOf(t) {
		if known.position != e.position {
			continue
		}
		c.fates.Duplicates += int64((known.counted & e.counted).Len())
		counted, next := known.counted|e.counted, known.next
		if e.outranks(known) {
			*known = *e
		}
		known.counted, known.next = counted, next
		return
	}
	c.entries = append(c.entries, *e)
	c.entries[len(c.entries)-1].next, t.first = t.first, link(len(c.entries))
}

func (c *combiner) entriesOf(t *transaction) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for at := t.first; at != 0 && yield(&c.entries[at-1]); {
			at = c.entries[at-1].next
		}
	}
}

// addBlock gives each record of a log block its fate.
func (c *combiner) addBlock(block *adlog.Block, expireAfter adlog.Millis) {
	var t *transaction
	var e entry
	for p := range block.Placements() {
		if !p.Continues {
			t = nil
		}
		if c.pivot(p, expireAfter, &e); e.counted == 0 {
			continue
		}
		if t == nil {
			t = c.transaction(p.Transaction)
		}
		c.merge(t, &e)
	}
}

// pivot makes an entry of a placement's valid, unexpired records.
func (c *combiner) pivot(p *adlog.Placement, expireAfter adlog.Millis, e *entry) {
	e.context, e.ad, e.position, e.counted = p.Context, p.Ad, p.Position, 0
	c.fates.Records += int64(p.Len())
	for i := range p.Len() {
		event, delay, invalid := p.Event(i)
		switch {
		case invalid:
			c.fates.Invalid++
			continue
		case delay > expireAfter || delay < -expireAfter:
			c.fates.Expired++
			continue
		}
		c.fates.Duplicates += e.counted.Count(event)
		if time := p.Context.RequestTime + delay; e.counted == 0 || time < e.time || time == e.time && event < e.event {
			e.time, e.event = time, event
		}
		e.counted = e.counted.With(event)
	}
}
