package mapreduce

import (
	"bytes"
	"iter"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/internal/arena"
)

type transaction struct {
	hash           uint64 // of the id
	idStart, idEnd uint32
	first          link
	counted        ad.EventSet // for any of its entries
}

// slot is a place in the hash table. Part of the hash is kept in it, so that a
// probe seldom has to look at a transaction in vain.
type slot struct {
	tag         uint32
	transaction link
}

func tagOf(hash uint64) uint32 { return uint32(hash >> 16) }

// combiner dedupes and pivots records of one request hour. Merging is
// commutative and associative, so map and reduce both use it.
type combiner struct {
	ids          []byte
	transactions []transaction // in order of first sight
	entries      []entry
	slots        []slot
	// fates lacks Counted, which is not known until all records have met.
	fates table.Fates

	// hashes is of the ids in the block or batch at hand. Those from warmed on are yet to be read ahead for.
	hashes  []uint64
	warmed  int
	touched uint32 // keeps the compiler from dropping the reads ahead
}

// maxSlotsEach is the most slots that the table has for each transaction.
const maxSlotsEach = 4

// memoryFor returns the most that a combiner needs for some blocks.
func memoryFor(counts adlog.Counts) int64 {
	const perPlacement = unsafe.Sizeof(entry{}) + unsafe.Sizeof(transaction{}) + maxSlotsEach*unsafe.Sizeof(slot{})
	return counts.Placements*int64(perPlacement) + counts.IDBytes
}

// newCombiner returns a combiner with room for some blocks.
func newCombiner(memory *arena.Arena, counts adlog.Counts) *combiner {
	placements := int(counts.Placements)
	c := &combiner{
		entries:      arena.Make[entry](memory, placements),
		transactions: arena.Make[transaction](memory, placements),
		ids:          arena.Make[byte](memory, int(counts.IDBytes)),
		slots:        arena.Make[slot](memory, maxSlotsEach*placements),
	}
	c.index(placements / 8) // a guess: most transactions have many
	return c
}

// index rebuilds the hash table with room for a number of transactions.
func (c *combiner) index(transactions int) {
	size := 2 << bits.Len(uint(transactions))
	c.slots = slices.Grow(c.slots[:0], size)[:size]
	clear(c.slots)
	for i := range c.transactions {
		t := &c.transactions[i]
		*c.find(c.id(t), t.hash) = slot{tag: tagOf(t.hash), transaction: link(i + 1)}
	}
}

func (c *combiner) id(t *transaction) adlog.TransactionID { return c.ids[t.idStart:t.idEnd] }

// find returns an id's slot, or the empty one where it belongs.
func (c *combiner) find(id adlog.TransactionID, hash uint64) *slot {
	mask := uint64(len(c.slots) - 1)
	for at := hash; ; at++ {
		s := &c.slots[at&mask]
		if s.transaction == 0 || s.tag == tagOf(hash) && bytes.Equal(c.id(c.transaction(s.transaction)), id) {
			return s
		}
	}
}

func (c *combiner) transaction(n link) *transaction { return &c.transactions[n-1] }

// expect hashes the ids that are about to be interned.
func (c *combiner) expect(ids iter.Seq2[int, adlog.TransactionID]) {
	c.hashes, c.warmed = c.hashes[:0], 0
	for _, id := range ids {
		c.hashes = append(c.hashes, xxh3.Hash(id))
	}
}

// intern returns the transaction with the nth of the expected ids, adding it if it is new.
func (c *combiner) intern(n int, id adlog.TransactionID) link {
	if 2*len(c.transactions) >= len(c.slots) {
		c.index(len(c.transactions))
	}
	if n >= c.warmed {
		c.warmed = min(n+lookahead, len(c.hashes))
		c.warmHashes(c.hashes[n:c.warmed])
	}
	hash := c.hashes[n]
	s := c.find(id, hash)
	if s.transaction == 0 {
		start := len(c.ids)
		c.ids = append(c.ids, id...)
		c.transactions = append(c.transactions, transaction{hash: hash, idStart: uint32(start), idEnd: uint32(len(c.ids))})
		*s = slot{tag: tagOf(hash), transaction: link(len(c.transactions))}
	}
	return s.transaction
}

// merge folds an entry into its transaction.
func (c *combiner) merge(e *entry) {
	t := c.transaction(e.transaction)
	t.counted |= e.counted
	for known := range c.entriesOf(t) {
		if !known.isSameAs(e) {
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
	c.expect(block.Transactions())
	interned := -1
	var e entry
	for p := range block.Placements() {
		if c.pivot(p, expireAfter, &e); e.counted == 0 {
			continue
		}
		if interned != p.TransactionIndex {
			interned, e.transaction = p.TransactionIndex, c.intern(p.TransactionIndex, p.Transaction)
		}
		c.merge(&e)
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
