package forecast

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"example.com/sprocket/formats/viewer"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/forecast/sample"
)

// swapping ends the key of a day's file that is about to take the place of another.
const swapping = ".next"

// SwapViewers puts others in the place of some viewers in the days' files that were written
// since a time, and returns how many it changed. No other file of a forecast has viewers' hashes.
// It stops with [store.ErrPinned] where it would take a file from under a backup.
func SwapViewers(ctx context.Context, files store.Store, since time.Time, swap viewer.Swap) (changed int64, _ error) {
	keys := map[string]bool{}
	for info, err := range files.List(ctx, daysFolder) {
		switch partial := store.IsPartial(info.Key); {
		case partial && time.Since(info.Written) > time.Minute: // its writer is dead
			err = files.Delete(ctx, info.Key)
		case !partial && !info.Written.Before(since):
			keys[strings.TrimSuffix(info.Key, swapping)] = true
		}
		if err != nil {
			return 0, err
		}
	}
	for key := range keys {
		swapIn := swapInFile((*sample.Drawn).SwapViewers)
		if path.Ext(key) == ".tally" {
			swapIn = swapInFile((*sample.Tally).SwapViewers)
		}
		found, err := swapIn(ctx, files, key, swap)
		if errors.Is(err, errOtherFormat) { // which nothing reads
			err = errors.Join(files.Delete(ctx, key), files.Delete(ctx, key+swapping))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return changed, err
		}
		if found {
			changed++
		}
	}
	return changed, nil
}

// swapInFile keeps a day's key, by which runs find it. The day's logs may have expired,
// so the new content is safe under another before the old is deleted.
func swapInFile[T any](edit func(*T, viewer.Swap) bool) func(context.Context, store.Store, string, viewer.Swap) (bool, error) {
	return func(ctx context.Context, files store.Store, key string, swap viewer.Swap) (bool, error) {
		value, err := get[T](ctx, files, key+swapping)
		resumed := err == nil
		if errors.Is(err, fs.ErrNotExist) {
			value, err = get[T](ctx, files, key)
		}
		if err != nil || !edit(&value, swap) && !resumed {
			return false, err
		}
		if !resumed {
			if err := put(ctx, files, key+swapping, value); err != nil {
				return false, err
			}
		}
		if err := store.CheckUnpinned(ctx, files); err != nil { // a backup that starts after this finds one of the two
			return false, err
		}
		if err := files.Delete(ctx, key); err != nil {
			return false, err
		}
		if err := put(ctx, files, key, value); err != nil && !errors.Is(err, fs.ErrExist) { // else made anew, from logs without them
			return false, err
		}
		return true, files.Delete(ctx, key+swapping)
	}
}
