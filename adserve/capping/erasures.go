package capping

import (
	"context"
	"strconv"
	"strings"

	"example.com/sprocket/adserve/cache"
	"example.com/sprocket/formats/erasure"
	"example.com/sprocket/internal/store"
)

// Eraser deletes erased viewers' histories from a server's own cache, which no other process can reach.
type Eraser struct {
	Cache *cache.Local
	Files store.Store

	done map[string]bool // the open erasures, by ID
}

// CatchUp carries out each erasure once, so that the viewer's later visits are capped again.
func (e *Eraser) CatchUp(ctx context.Context) error {
	state, err := erasure.Read(ctx, e.Files)
	if err != nil {
		return err
	}
	open, tags := map[string]bool{}, map[uint64]bool{}
	for _, one := range state.Open {
		if open[one.ID] = true; !e.done[one.ID] {
			for tag := range one.StandIns {
				tags[tag] = true
			}
		}
	}
	if e.done = open; len(tags) > 0 {
		e.Cache.DeleteFunc(func(key string) bool {
			viewer, err := strconv.ParseUint(strings.TrimPrefix(key, keyPrefix), 16, 64)
			return err == nil && tags[state.Tag(viewer)]
		})
	}
	return nil
}
