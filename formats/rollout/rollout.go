// Package rollout is the record of which snapshot ad servers should serve, and
// the rules by which it moves on.
//
// A push only publishes a release. A few servers, the canaries, then try it, and
// it becomes stable, and so everyone's, if none objects. Nobody is in charge:
// each server reads the record, applies the rules here, and writes the next by
// compare-and-swap. So a rollout needs only the store and one live server.
//
// A server that is not on the live release obeys that one's [snapshot.Changes],
// so no state of this record holds back a pause or a removal.
package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"time"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/store"
)

const (
	version              = 1
	records store.Series = "fleet/rollout"
	// keptRecords leaves a slow writer's number taken, so that its swap fails as it should.
	keptRecords = 8
)

// Rollout is the record. It is zero until a server has seen a release.
type Rollout struct {
	Number  int64 `json:"-"`
	Version int   `json:"version"`

	// Stable is what all but the canaries serve, as they have since a time.
	Stable snapshot.Release `json:"stable"`
	Since  time.Time        `json:"since"`
	// Ordered says that servers are to take Stable without judging it.
	Ordered bool `json:"ordered,omitzero"`
	// Earlier holds what was stable before, newest first.
	Earlier []snapshot.Release `json:"earlier,omitempty"`

	Trial    Trial     `json:"trial,omitzero"`
	Rejected Rejection `json:"rejected,omitzero"`
	// Held says that someone has rolled back, and that nothing is tried until they resume.
	Held bool `json:"held,omitzero"`
}

// Trial is a release on its way to being stable.
type Trial struct {
	Release  snapshot.Release `json:"release"`
	Since    time.Time        `json:"since"`
	Canaries []fleet.ID       `json:"canaries,omitempty"`
	// Alone says that the fleet was one server when it began.
	Alone bool `json:"alone,omitzero"`
	// Deaths counts the canaries that have gone silent on it.
	Deaths int `json:"deaths,omitzero"`
}

// Rejection is the last release that failed, until another passes.
type Rejection struct {
	Release snapshot.Release `json:"release"`
	At      time.Time        `json:"at"`
	Reason  string           `json:"reason"`
}

// Read returns the record. One that is damaged is as none, so that servers start a new one.
func Read(ctx context.Context, files store.Store) (Rollout, error) {
	number, text, err := records.Last(ctx, files)
	if err != nil || number == 0 {
		return Rollout{}, err
	}
	var r Rollout
	if err := frame.DecodeJSON(text, version, &r); errors.Is(err, frame.ErrNewer) {
		return Rollout{}, fmt.Errorf("%s: %w", records.Key(number), err)
	} else if err != nil {
		r = Rollout{}
	}
	r.Number = number
	return r, nil
}

// Update applies a change to the record, again if another writer comes between,
// and returns the outcome. The change also gets the live release, which is no
// older than any in the record.
func Update(ctx context.Context, files store.Store, change func(Rollout, snapshot.Release) (Rollout, error)) (Rollout, error) {
	for taken := int64(0); ; {
		r, err := Read(ctx, files)
		if err != nil {
			return r, err
		}
		if r.Number < taken {
			return r, fmt.Errorf("the store refuses %s, but does not list it", records.Key(taken))
		}
		live, err := snapshot.Live(ctx, files)
		if err != nil {
			return r, err
		}
		next, err := change(r, live)
		if err != nil || reflect.DeepEqual(next, r) {
			return r, err
		}
		next.Number, next.Version = r.Number+1, version
		if err = write(ctx, files, next); err == nil {
			return next, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return r, err
		}
		taken = next.Number
	}
}

func write(ctx context.Context, files store.Store, r Rollout) error {
	text, err := json.Marshal(r)
	if err == nil {
		err = records.Add(ctx, files, r.Number, text)
	}
	if err != nil || r.Number <= keptRecords {
		return err
	}
	return records.Trim(ctx, files, r.Number-keptRecords+1)
}

// Releases returns those that servers have or may go back to, newest first.
func (r Rollout) Releases() (releases []snapshot.Release) {
	for _, release := range append([]snapshot.Release{r.Trial.Release, r.Stable}, r.Earlier...) {
		if release != none {
			releases = append(releases, release)
		}
	}
	return releases
}

var none snapshot.Release
