package cache

import (
	"errors"
	"fmt"
	"math"
	"net"
	"sync/atomic"
	"time"

	"github.com/bradfitz/gomemcache/memcache"
	"github.com/zeebo/xxh3"
)

const (
	// mostCalls to one node may be under way, each on a connection of its own.
	mostCalls = 64
	// callTimeout ends a call whose caller has long given up. Ending it with the
	// caller would cost a connection for each hiccup.
	callTimeout = time.Second
	// restTime is how long a node that failed is left alone.
	restTime = 250 * time.Millisecond
	// longestSilence is how long callers go on waiting for a node that answers nobody.
	longestSilence = 50 * time.Millisecond
)

var (
	errNoTime  = errors.New("no time was left to ask")
	errResting = errors.New("it failed or fell silent a moment ago")
)

// Memcached is a [Cache] spread over memcached servers. A key belongs to one of them
// and never fails over to another, where it would seem to have no value.
type Memcached struct{ nodes []*node }

// node is one server. It is its client's only selector and address, so that its
// name is resolved at each connection: the library's own list would do so once.
type node struct {
	address string
	seed    uint64
	client  *memcache.Client
	calls   chan struct{}

	restsUntil  atomic.Pointer[time.Time]
	silentSince atomic.Pointer[time.Time] // when a caller gave up, if no call has ended since
	lastTook    atomic.Int64              // a duration
}

func (n *node) Network() string                       { return "tcp" }
func (n *node) String() string                        { return n.address }
func (n *node) PickServer(string) (net.Addr, error)   { return n, nil }
func (n *node) Each(visit func(net.Addr) error) error { return visit(n) }

// NewMemcached returns a cache on some servers, each a host and port. Their order does not matter.
// A call may last for wait, if that is longer than usual.
func NewMemcached(addresses []string, wait time.Duration) *Memcached {
	c := new(Memcached)
	for _, address := range addresses {
		n := &node{address: address, seed: xxh3.HashString(address), calls: make(chan struct{}, mostCalls)}
		n.client = memcache.NewFromSelector(n)
		n.client.Timeout, n.client.MaxIdleConns = max(callTimeout, wait), mostCalls
		c.nodes = append(c.nodes, n)
	}
	return c
}

// Get implements [Cache].
func (c *Memcached) Get(deadline time.Time, key string) (Entry, error) {
	return c.nodeOf(key).call(deadline, func(client *memcache.Client) (Entry, error) {
		item, err := client.Get(key)
		if errors.Is(err, memcache.ErrCacheMiss) {
			return Entry{}, nil
		}
		if err != nil {
			return Entry{}, err
		}
		return Entry{item.Value, Version(item.CasID)}, nil
	})
}

// Swap implements [Cache].
func (c *Memcached) Swap(deadline time.Time, key string, old Version, value []byte, life time.Duration) error {
	n := c.nodeOf(key)
	if time.Until(deadline) < time.Duration(n.lastTook.Load()) { // it would likely take effect after its caller has given up
		return n.fault(errNoTime)
	}
	_, err := n.call(deadline, func(client *memcache.Client) (Entry, error) {
		write := client.CompareAndSwap
		if old == 0 {
			write = client.Add
		}
		err := write(&memcache.Item{Key: key, Value: value, Expiration: expiration(life), CasID: uint64(old)})
		if errors.Is(err, memcache.ErrNotStored) || errors.Is(err, memcache.ErrCASConflict) || errors.Is(err, memcache.ErrCacheMiss) {
			err = ErrChanged
		}
		return Entry{}, err
	})
	return err
}

// Set implements [Cache].
func (c *Memcached) Set(deadline time.Time, key string, value []byte, life time.Duration) error {
	_, err := c.nodeOf(key).call(deadline, func(client *memcache.Client) (Entry, error) {
		return Entry{}, client.Set(&memcache.Item{Key: key, Value: value, Expiration: expiration(life)})
	})
	return err
}

// Delete succeeds if the key is already gone.
func (c *Memcached) Delete(deadline time.Time, key string) error {
	_, err := c.nodeOf(key).call(deadline, func(client *memcache.Client) (Entry, error) {
		if err := client.Delete(key); !errors.Is(err, memcache.ErrCacheMiss) {
			return Entry{}, err
		}
		return Entry{}, nil
	})
	return err
}

// Close implements [Cache].
func (c *Memcached) Close() (err error) {
	for _, n := range c.nodes {
		err = errors.Join(err, n.client.Close())
	}
	return err
}

// expiration adds a second, since memcached's clock moves by whole ones. It takes
// more than 30 days for a Unix time.
func expiration(life time.Duration) int32 {
	const longestRelative = 30 * 24 * 60 * 60
	seconds := int64(math.Ceil(life.Seconds())) + 1
	if seconds > longestRelative {
		seconds += time.Now().Unix()
	}
	if seconds > math.MaxInt32 {
		return 0 // never
	}
	return int32(seconds)
}

// nodeOf is rendezvous hashing: adding or removing a node moves only that node's share of keys.
func (c *Memcached) nodeOf(key string) (best *node) {
	var highest uint64
	for _, n := range c.nodes {
		if score := xxh3.HashStringSeed(key, n.seed); score >= highest {
			best, highest = n, score
		}
	}
	return best
}

// call waits for an operation until a deadline, which the library cannot do.
func (n *node) call(deadline time.Time, operation func(*memcache.Client) (Entry, error)) (Entry, error) {
	now := time.Now()
	if n.isAway(now) {
		return Entry{}, n.fault(errResting)
	}
	if !now.Before(deadline) {
		return Entry{}, n.fault(errNoTime)
	}
	late := time.NewTimer(deadline.Sub(now))
	defer late.Stop()
	select {
	case n.calls <- struct{}{}:
	case <-late.C:
		return Entry{}, n.fault(errNoTime)
	}

	var entry Entry
	done := make(chan error, 1)
	go func() {
		var err error
		if entry, err = operation(n.client); err != nil && !errors.Is(err, ErrChanged) {
			n.rest()
			err = n.fault(err)
		}
		n.lastTook.Store(int64(time.Since(now)))
		n.silentSince.Store(nil)
		<-n.calls
		done <- err
	}()
	select {
	case err := <-done:
		return entry, err
	case <-late.C:
		n.silentSince.CompareAndSwap(nil, new(time.Now()))
		return Entry{}, n.fault(&LateError{done})
	}
}

// isAway is never true for long: silence counts only while a call is under way, whose end breaks it.
func (n *node) isAway(now time.Time) bool {
	until, since := n.restsUntil.Load(), n.silentSince.Load()
	return until != nil && now.Before(*until) || since != nil && now.Sub(*since) > longestSilence && len(n.calls) > 0
}

// rest also drops the idle connections. After a restart all are dead, and each would cost another rest.
func (n *node) rest() {
	n.restsUntil.Store(new(time.Now().Add(restTime)))
	_ = n.client.Close() // which leaves it usable
}

func (n *node) fault(cause error) error { return fmt.Errorf("memcached at %s: %w", n.address, cause) }
