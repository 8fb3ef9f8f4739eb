package generation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"

	"example.com/sprocket/internal/store"
)

// Change moves a shard from one manifest to the next.
type Change struct {
	Shard   Shard    `json:"shard"`
	From    string   `json:"from"`
	To      string   `json:"to"`
	Retired []string `json:"retired,omitempty"`
	// Resumes says that it brings a released shard up to date, and so ends its [Hold].
	Resumes bool `json:"resumes,omitzero"`
}

// ErrLoadedMeanwhile refuses a change to a shard that is no longer where that starts from.
var ErrLoadedMeanwhile = errors.New("loaded by another run meanwhile")

// Switch makes changes live, all at once. It does nothing for one that is live
// already, and fails if a shard is held, or no longer where its change starts from.
func Switch(ctx context.Context, files store.Store, changes []Change) error {
	return update(ctx, files, func(live Generation, next *Generation) error {
		for _, change := range changes {
			if hold, held := live.Holds[change.Shard]; held && (!hold.Released || !change.Resumes) {
				return fmt.Errorf("%s was held meanwhile", change.Shard)
			}
			delete(next.Holds, change.Shard)
			switch live.Manifests[change.Shard] {
			case change.To:
			case change.From:
				next.Manifests[change.Shard] = change.To
				next.Retired = append(next.Retired, change.Retired...)
			default:
				return fmt.Errorf("%s was %w", change.Shard, ErrLoadedMeanwhile)
			}
		}
		return nil
	})
}

// update publishes what an edit makes of a copy of the live generation, unless that is the same.
func update(ctx context.Context, files store.Store, edit func(live Generation, next *Generation) error) (err error) {
	const tries = 10 // a load, a forecast and an operator may each be after the next number
	for range tries {
		if err = tryUpdate(ctx, files, edit); !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return err
}

func tryUpdate(ctx context.Context, files store.Store, edit func(live Generation, next *Generation) error) error {
	live, err := Live(ctx, files)
	if err != nil {
		return err
	}
	next := Generation{Number: live.Number + 1, Version: version, Manifests: maps.Clone(live.Manifests), Holds: map[Shard]Hold{}, Kept: live.Kept}
	maps.Copy(next.Holds, live.Holds)
	next.Purges = live.Purges
	if err := edit(live, &next); err != nil {
		return err
	}
	if maps.Equal(live.Manifests, next.Manifests) && maps.Equal(live.Holds, next.Holds) && live.Kept == next.Kept && live.Purges == next.Purges {
		return nil
	}
	for shard, hold := range live.Holds {
		if hold.View != next.Holds[shard].View {
			lapsed, err := keysOnlyIn(ctx, files, live.For(shard), live)
			if err != nil {
				return err
			}
			next.Retired = append(next.Retired, lapsed...)
		}
	}
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return generations.Add(ctx, files, next.Number, text)
}
