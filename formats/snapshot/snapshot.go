// Package snapshot is the catalog as ad servers have it: compiled, with its
// indexes, into Arrow files that are mapped into memory and used in place.
//
// A [Snapshot] is a base file and perhaps an overlay, which has the same format.
// The overlay holds the rows that have changed since the base and names the ids
// that they replace. A [Builder] writes either. A [Release] names the pair in
// the store, and a [Follower] keeps a server on the release that it is given.
//
// Every string and slice that a Snapshot gives out points into its files, and
// is good only until [Snapshot.Release]. Lookups take no lock and allocate nothing.
package snapshot

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/token"
	"example.com/sprocket/formats/viewer"
)

// Position is a point in the history of one catalog.
type Position struct {
	Revision uint32 `json:"revision"`
	// Mark is random for each write. It tells a revision from one of the same
	// number in another catalog, or in a backup that was restored and went on.
	Mark string `json:"mark"`
}

// Header is what a file has besides its tables.
type Header struct {
	Position
	// Base is the position from which an overlay starts. It is zero in a base.
	Base Position `json:"base,omitzero"`
	// Zones are by network. An overlay has those of the networks that have changed.
	Zones     map[int64]string `json:"zones"`
	Keys      token.Keys       `json:"keys"`
	ViewerKey viewer.Key       `json:"viewer_key"`
	// Rates identifies the counts that lines' rates are from. It is 0 if no line has a rate.
	Rates int64 `json:"rates,omitzero"`
}

// Snapshot is the catalog at one revision. It is safe for concurrent use.
type Snapshot struct {
	Revision  uint32
	Keys      *token.Keyring // nil only in a snapshot that was never pushed
	ViewerKey viewer.Key

	layers  []layer // the overlay first
	holders atomic.Int64
}

// layer is a file, less the rows that an overlay replaces.
type layer struct {
	*file
	tables // the file's, or copies that obey later changes
	hidden *replaced
	// visible has a bit for each entry of the index. It is nil if no line is hidden.
	visible   bitmap
	firstSlot int
}

// assemble makes a snapshot, which holds its files until it is released.
// The overlay and the changes that came later may be nil.
func assemble(base, overlay *file, later *Changes) (*Snapshot, error) {
	if base.Base != (Position{}) {
		return nil, fmt.Errorf("%w: its base is an overlay", ErrRefused)
	}
	s := &Snapshot{layers: []layer{{file: base, hidden: new(replaced)}}}
	if overlay != nil {
		if overlay.Base != base.Position {
			return nil, fmt.Errorf("%w: its overlay was made for another base", ErrRefused)
		}
		s.layers = []layer{
			{file: overlay, hidden: new(replaced)},
			{file: base, hidden: &overlay.replaced, visible: base.entriesWithout(overlay.replaced.lines), firstSlot: len(overlay.lines)},
		}
	}
	top := s.layers[0].Header
	for i := range s.layers {
		if s.layers[i].tables = s.layers[i].file.tables; later != nil {
			s.layers[i].obey(later)
			top.Keys = later.Keys // other servers may sign with a newer one
		}
	}
	s.Revision, s.ViewerKey = top.Revision, top.ViewerKey
	if len(top.Keys) > 0 {
		var err error
		if s.Keys, err = token.NewKeyring(top.Keys); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrRefused, err)
		}
	}
	for _, l := range s.layers {
		l.holders.Add(1)
	}
	s.holders.Store(1)
	return s, nil
}

func loadZones(names map[int64]string) (zones map[int64]*time.Location, err error) {
	zones = make(map[int64]*time.Location, len(names))
	loaded := map[string]*time.Location{}
	for network, name := range names {
		if loaded[name] == nil {
			if loaded[name], err = time.LoadLocation(name); err != nil {
				return nil, err
			}
		}
		zones[network] = loaded[name]
	}
	return zones, nil
}

// hold adds a holder, unless the last one has already let go.
func (s *Snapshot) hold() bool {
	for n := s.holders.Load(); n > 0; n = s.holders.Load() {
		if s.holders.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

// Release ends the caller's use of the snapshot. The last holder's frees it.
func (s *Snapshot) Release() {
	if s.holders.Add(-1) == 0 {
		for _, l := range s.layers {
			go l.release() // unmapping takes milliseconds, and the caller may be a request
		}
	}
}

// HasNetwork reports whether the catalog had a network when the snapshot was made.
func (s *Snapshot) HasNetwork(id int64) bool { return s.zone(id) != nil }

// Position returns how far the snapshot follows its catalog.
func (s *Snapshot) Position() Position { return s.layers[0].Position }

// Clock returns what a network's clock shows at an instant. That of a network
// which is newer than the snapshot is taken to be UTC.
func (s *Snapshot) Clock(network int64, at time.Time) daypart.Clock {
	return daypart.ClockOf(at.In(s.Zone(network)))
}

// Zone returns a network's time zone, or UTC if there is no such network.
func (s *Snapshot) Zone(network int64) *time.Location { return cmp.Or(s.zone(network), time.UTC) }

func (s *Snapshot) zone(network int64) (zone *time.Location) {
	for i := 0; i < len(s.layers) && zone == nil; i++ {
		zone = s.layers[i].zones[network]
	}
	return zone
}
