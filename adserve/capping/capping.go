// Package capping keeps viewers' histories in the cache, for frequency caps.
//
// An ad is recorded before its response is sent, and only if the history is still
// what the decision saw. So requests of one viewer, on any servers, cannot pass a
// cap together: all but one find the history changed, and decide again.
package capping

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"time"

	"example.com/sprocket/adserve/cache"
	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
)

// keyPrefix has the version of a value's format: for each ad, its line item, time
// and end of period, each as eight bytes, little-endian.
const (
	keyPrefix  = "sprocket:seen1:"
	servedSize = 24
)

// Key returns the key of a viewer's history.
func Key(viewer uint64) string { return keyPrefix + strconv.FormatUint(viewer, 16) }

const takeBackWait = 5 * time.Second

// ErrAnonymous says that a viewer has no history for want of an id.
var ErrAnonymous = errors.New("the viewer is not identified")

// Histories is where histories are kept.
type Histories struct {
	Cache cache.Cache
	// Wait is how long one visit may wait for the cache in all.
	Wait time.Duration
}

// Visit is one request's dealings with its viewer's history. It touches neither the
// cache nor the clock unless the request meets a capped line. Reuse it.
type Visit struct {
	Histories
	viewer uint64

	key      string // empty until the history is wanted
	deadline time.Time
	history  decision.History
	version  cache.Version
	err      error
}

// Reset starts a visit by the viewer with a hash, which is 0 for none.
func (v *Visit) Reset(histories Histories, viewer uint64) {
	*v = Visit{Histories: histories, viewer: viewer, history: v.history[:0]}
}

// Err returns why capped lines were kept from the viewer whatever their counts, if they were.
func (v *Visit) Err() error { return v.err }

// Decide is [decision.Decide] with the viewer's history, to which it adds the ads.
func (v *Visit) Decide(s *snapshot.Snapshot, request *decision.Request, response *decision.Response) error {
	for request.Viewer = v; ; response.Retract() {
		if err := decision.Decide(s, request, response); err != nil {
			return err
		}
		added := v.history.Add(response)
		if added == 0 {
			return nil
		}
		err := v.store(request.Time)
		if err == nil {
			return nil
		}
		if late, ok := errors.AsType[*cache.LateError](err); ok {
			go v.takeBack(v.viewer, slices.Clone(v.history[len(v.history)-added:]), late.Outcome)
		}
		if !errors.Is(err, cache.ErrChanged) {
			v.err = err
		}
	}
}

// takeBack waits for a write that its request gave up on. If that took effect, it
// removes the ads again, since they were never sent.
func (h Histories) takeBack(viewer uint64, unsent decision.History, outcome <-chan error) {
	if <-outcome != nil {
		return
	}
	h.Wait = takeBackWait
	for v := (Visit{Histories: h, viewer: viewer}); ; {
		if _, known := v.History(); !known {
			return
		}
		for _, ad := range unsent {
			if i := slices.Index(v.history, ad); i >= 0 { // only one: a twin of the same millisecond was sent
				v.history = slices.Delete(v.history, i, i+1)
			}
		}
		if !errors.Is(v.store(unsent[0].At), cache.ErrChanged) {
			return
		}
	}
}

// History implements [decision.Viewer].
func (v *Visit) History() (decision.History, bool) {
	if v.viewer == 0 {
		v.err = ErrAnonymous
	}
	if v.err != nil {
		return nil, false
	}
	if v.key == "" {
		v.key, v.deadline = Key(v.viewer), time.Now().Add(v.Wait)
	}
	var entry cache.Entry
	entry, v.err = v.Cache.Get(v.deadline, v.key)
	v.history, v.version = v.history[:0], entry.Version
	for rest := entry.Value; len(rest) >= servedSize; rest = rest[servedSize:] {
		field := func(i int) int64 { return int64(binary.LittleEndian.Uint64(rest[8*i:])) }
		v.history = append(v.history, decision.Served{LineItem: field(0), At: adlog.Millis(field(1)), Until: adlog.Millis(field(2))})
	}
	return v.history, v.err == nil
}

func (v *Visit) store(now adlog.Millis) error {
	value, last := make([]byte, 0, servedSize*len(v.history)), now
	for _, served := range v.history {
		for _, field := range [...]int64{served.LineItem, int64(served.At), int64(served.Until)} {
			value = binary.LittleEndian.AppendUint64(value, uint64(field))
		}
		last = max(last, served.Until)
	}
	return v.Cache.Swap(v.deadline, v.key, v.version, value, last.Time().Sub(now.Time()))
}
