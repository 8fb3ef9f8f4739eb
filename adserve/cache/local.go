package cache

import (
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryOverhead is about what the list and the map spend on an entry.
const entryOverhead = 200

// Local is a [Cache] in this process. It never waits, so it ignores deadlines.
type Local struct {
	mu      sync.Mutex
	entries *simplelru.LRU[string, localEntry]
	room    int // in bytes
	version Version
}

type localEntry struct {
	Entry
	expires time.Time
}

func (e localEntry) size(key string) int { return entryOverhead + len(key) + cap(e.Value) }

// NewLocal returns a cache that keeps within so many bytes by dropping what was used longest ago.
func NewLocal(memory int) *Local {
	c := &Local{room: memory}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(key string, e localEntry) { c.room += e.size(key) }) // fails only for a size below 1
	return c
}

// Get implements [Cache].
func (c *Local) Get(_ time.Time, key string) (Entry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.get(key), nil
}

// Swap implements [Cache].
func (c *Local) Swap(_ time.Time, key string, old Version, value []byte, life time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.get(key).Version != old {
		return ErrChanged
	}
	c.set(key, value, life)
	return nil
}

// Set implements [Cache].
func (c *Local) Set(_ time.Time, key string, value []byte, life time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.set(key, value, life)
	return nil
}

// DeleteFunc deletes the keys that match. It asks while others go on using the cache.
func (c *Local) DeleteFunc(matches func(key string) bool) {
	c.mu.Lock()
	keys := c.entries.Keys()
	c.mu.Unlock()
	for _, key := range keys {
		if matches(key) {
			c.mu.Lock()
			c.entries.Remove(key)
			c.mu.Unlock()
		}
	}
}

// Close implements [Cache].
func (c *Local) Close() error { return nil }

func (c *Local) get(key string) Entry {
	e, found := c.entries.Get(key)
	if found && time.Now().After(e.expires) {
		c.entries.Remove(key)
		return Entry{}
	}
	return e.Entry
}

func (c *Local) set(key string, value []byte, life time.Duration) {
	c.entries.Remove(key)
	c.version++
	e := localEntry{Entry{value, c.version}, time.Now().Add(life)}
	c.entries.Add(key, e)
	for c.room -= e.size(key); c.room < 0; {
		c.entries.RemoveOldest()
	}
}
