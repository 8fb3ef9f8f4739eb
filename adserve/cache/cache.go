// Package cache is what ad servers share without talking to each other: small
// values that may be lost at any time. It lives in the process by default, and in
// memcached if that is configured.
package cache

import (
	"errors"
	"time"

	"example.com/sprocket/internal/config"
)

// Cache is safe for concurrent use. No call outlasts its deadline: one that is
// still under way then returns a [*LateError].
//
// A key is at most 250 bytes, without spaces or control characters. A value lives
// for the time given and at most two seconds more, unless room is wanted sooner.
// Nobody may change a value's bytes once the cache has been given them.
type Cache interface {
	// Get returns the zero entry for a key that has no value.
	Get(deadline time.Time, key string) (Entry, error)
	// Swap stores a value if the key still has the version that Get gave, and
	// otherwise returns [ErrChanged].
	Swap(deadline time.Time, key string, old Version, value []byte, life time.Duration) error
	// Set stores a value whatever the key has.
	Set(deadline time.Time, key string, value []byte, life time.Duration) error
	Close() error
}

// Entry is a key's value.
type Entry struct {
	Value   []byte
	Version Version
}

// Version tells one write of a key from another. It is 0 for a key without a value.
type Version uint64

// ErrChanged says that someone else wrote a key first, or that its value is gone.
var ErrChanged = errors.New("the cached value has changed")

// LateError says that a call was under way at its deadline, and may yet take effect.
type LateError struct {
	// Outcome gives what the call would have returned, within a few seconds.
	Outcome <-chan error
}

func (*LateError) Error() string { return "no answer in time" }

// Open returns the cache that settings describe. It connects to nothing yet.
func Open(settings config.Cache) Cache {
	if len(settings.Memcached) > 0 {
		return NewMemcached(settings.Memcached, settings.Wait)
	}
	return NewLocal(int(settings.Memory))
}
