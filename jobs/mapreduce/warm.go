package mapreduce

// A combiner is far larger than the cache, and the way to an entry is a chain of
// reads: slot, transaction, entry, next entry. Taken a transaction at a time, each
// read would wait for the last. So these functions first take each step for many
// transactions, whose cache misses overlap. They change no result.

// lookahead is enough transactions to overlap, and few enough that theirs stays in cache.
const lookahead = 64

// warmHashes reads ahead for the transactions that some hashes may be of.
func (c *combiner) warmHashes(hashes []uint64) {
	mask := uint64(len(c.slots) - 1)
	for _, hash := range hashes {
		c.touched += c.slots[hash&mask].tag
	}
	known := make([]link, 0, lookahead)
	for _, hash := range hashes {
		for at := hash; c.slots[at&mask].transaction != 0; at++ {
			if s := c.slots[at&mask]; s.tag == tagOf(hash) {
				known = append(known, s.transaction)
				break
			}
		}
	}
	c.warmTransactions(known)
}

// warmTransactions reads the ids and entries of at most lookahead transactions.
func (c *combiner) warmTransactions(transactions []link) {
	var next [lookahead]link
	for i, n := range transactions {
		next[i] = c.transaction(n).first
	}
	for _, n := range transactions {
		if id := c.id(c.transaction(n)); len(id) > 0 {
			c.touched += uint32(id[0] + id[len(id)-1])
		}
	}
	for more := true; more; {
		more = false
		for i, n := range next[:len(transactions)] {
			if n != 0 {
				e := &c.entries[n-1]
				c.touched += uint32(e.context.RequestTime) // in its other cache line
				next[i], more = e.next, true
			}
		}
	}
}
