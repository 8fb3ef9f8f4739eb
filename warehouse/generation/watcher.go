package generation

import (
	"context"
	"sync/atomic"

	"example.com/sprocket/internal/store"
)

// Watcher is [Live] for those who ask often. While there is no switch, it lists and reads nothing.
// It is safe for concurrent use, with one store.
type Watcher struct{ last atomic.Pointer[sighting] }

type sighting struct {
	live Generation
	file store.Info // tells it from one of the same number in a warehouse that has been made anew
}

// Live returns the generation that readers see. Its maps must not be changed.
func (w *Watcher) Live(ctx context.Context, files store.Store) (Generation, error) {
	if last := w.last.Load(); last != nil {
		// In this order: generations are collected oldest first, so none came and went while the last one stayed.
		if switched, err := store.Exists(ctx, files, generations.Key(last.live.Number+1)); err != nil {
			return Generation{}, err
		} else if !switched {
			if file, err := files.Stat(ctx, last.file.Key); err == nil && file.Written.Equal(last.file.Written) {
				return last.live, nil
			}
		}
	}
	live, err := Live(ctx, files)
	if err == nil && live.Number > 0 {
		if file, err := files.Stat(ctx, generations.Key(live.Number)); err == nil {
			w.last.Store(&sighting{live, file})
		}
	}
	return live, err
}
