package relocate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"example.com/sprocket/internal/store"
)

const filesAtOnce = 16

// folder is files to copy.
type folder struct {
	from store.Folder
	to   store.Store
	// shared says that the target may have files of its own.
	shared bool

	sizes map[string]int64 // of the source's
	// missing are those that the target lacks, and stale those that it was sent and the source has since deleted.
	missing, stale []string
}

func sizesIn(ctx context.Context, files store.Store) (map[string]int64, error) {
	sizes := map[string]int64{}
	for info, err := range files.List(ctx, ".") {
		if err != nil {
			return nil, err
		}
		if !store.IsPartial(info.Key) && path.Dir(info.Key) != store.Pins {
			sizes[info.Key] = info.Size
		}
	}
	return sizes, nil
}

func (f *folder) compare(ctx context.Context, earlier *receipt) (err error) {
	if f.sizes, err = sizesIn(ctx, f.from); err != nil {
		return err
	}
	present, err := sizesIn(ctx, f.to)
	if err != nil {
		return err
	}
	var both []string
	for _, key := range slices.Sorted(maps.Keys(present)) {
		switch _, ours := f.sizes[key]; {
		case ours:
			both = append(both, key)
		case f.shared:
		case earlier.Files[key]:
			f.stale = append(f.stale, key)
		default:
			return fmt.Errorf("%s holds something else, such as %s, which this home did not send: name an empty prefix", f.to, key)
		}
	}
	for key := range f.sizes {
		if _, sent := present[key]; !sent {
			f.missing = append(f.missing, key)
		}
	}
	return each(ctx, both, func(ctx context.Context, key string) error {
		want, err := read(ctx, f.from, key, io.Discard)
		if err != nil {
			return err
		}
		return f.verify(ctx, key, want)
	})
}

func (f *folder) copy(ctx context.Context) error {
	err := each(ctx, f.missing, func(ctx context.Context, key string) error {
		var want xxh3.Uint128
		err := store.Write(ctx, f.to, key, func(w io.Writer) (err error) {
			want, err = read(ctx, f.from, key, w)
			return err
		})
		if err != nil {
			return err
		}
		return f.verify(ctx, key, want)
	})
	if err != nil {
		return errors.Join(f.checkUnchanged(ctx), err)
	}
	return each(ctx, f.stale, f.to.Delete)
}

func (f *folder) verify(ctx context.Context, key string, want xxh3.Uint128) error {
	got, err := read(ctx, f.to, key, io.Discard)
	if err == nil && got != want {
		return fmt.Errorf("%s holds something else: its %s differs from this home's", f.to, key)
	}
	return err
}

// read writes a file to w, and returns its checksum.
func read(ctx context.Context, files store.Store, key string, w io.Writer) (xxh3.Uint128, error) {
	file, err := files.Open(ctx, key)
	if err != nil {
		return xxh3.Uint128{}, err
	}
	defer file.Close()
	sum := xxh3.New()
	err = store.Copy(io.MultiWriter(w, sum), file)
	return sum.Sum128(), err
}

func each[T any](ctx context.Context, keys []T, do func(context.Context, T) error) error {
	return eachAtOnce(ctx, filesAtOnce, keys, do)
}

func eachAtOnce[T any](ctx context.Context, limit int, keys []T, do func(context.Context, T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, key := range keys {
		group.Go(func() error {
			if err := running.Err(); err != nil {
				return err
			}
			return do(running, key)
		})
	}
	return group.Wait()
}

// mapEach is [each] with results, in the order of the inputs.
func mapEach[T, R any](ctx context.Context, inputs []T, do func(context.Context, T) (R, error)) ([]R, error) {
	results, places := make([]R, len(inputs)), make([]int, len(inputs))
	for i := range places {
		places[i] = i
	}
	return results, each(ctx, places, func(ctx context.Context, i int) (err error) {
		results[i], err = do(ctx, inputs[i])
		return err
	})
}

func (f *folder) checkUnchanged(ctx context.Context) error {
	now, err := sizesIn(ctx, f.from)
	if err == nil && !maps.Equal(now, f.sizes) {
		return errChanged
	}
	return err
}

func (f *folder) count(result *Result) {
	result.Files, result.SentFiles = int64(len(f.sizes)), int64(len(f.missing))
	for _, key := range f.missing {
		result.SentBytes += f.sizes[key]
	}
}
