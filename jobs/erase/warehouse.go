package erase

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sprocket/formats/facts"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/mapreduce"
	"example.com/sprocket/warehouse/generation"
)

const shuffleSuffix = ".arrows.s2"

// sweepWarehouse goes round until nothing is left. A task that was running may make one more file
// from an old one, but each that is planned later reads only copies.
func (w *sweep) sweepWarehouse(ctx context.Context) error {
	first := w.state.Swept.IsZero()
	if !first && len(w.oldLogs) == 0 {
		if err := w.findHolders(ctx, time.Time{}); err != nil || len(w.holders) == 0 {
			return err
		}
	}
	copies := newCopier(w)
	for amended := -1; ; amended = len(w.holders) {
		quiet := time.Now()
		if err := w.Tasks.Await(ctx); err != nil {
			return err
		}
		if err := w.findHolders(ctx, quiet); err != nil {
			return err
		}
		if len(w.holders) == amended {
			w.result.Warehouse = int64(amended)
			return w.purgeNode(ctx)
		}
		if err := w.deleteShuffles(ctx); err != nil {
			return err
		}
		if err := w.Tasks.Amend(ctx, w.datesOfHolders(), copies); err != nil {
			return err
		}
		if err := w.Tasks.Switching(ctx, func() error {
			return generation.Purge(ctx, w.files, func(p *generation.Partition) (bool, error) { return copies.Partition(ctx, p) })
		}); err != nil {
			return err
		}
	}
}

// deleteShuffles makes no copies, as a map is run again if its file is needed.
func (w *sweep) deleteShuffles(ctx context.Context) error {
	for key := range w.holders {
		if strings.HasSuffix(key, shuffleSuffix) {
			if err := w.files.Delete(ctx, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// purgeNode has this machine drop its copies now. Others do when they next catch up.
func (w *sweep) purgeNode(ctx context.Context) error {
	if current, err := w.Node.Current(ctx); err != nil || !w.Node.Copies() || current.Number == 0 {
		return err
	}
	_, err := w.Node.Sync(ctx, false)
	return err
}

// readerOf returns how to find the viewers in a file of the warehouse, or nil if its kind has none.
func readerOf(key string) func(store.File, func(uint64)) error {
	switch name := path.Base(key); {
	case strings.Contains(name, ".facts"):
		return facts.EachViewer
	case strings.Contains(name, shuffleSuffix):
		return func(file store.File, visit func(uint64)) error {
			return mapreduce.EachShuffledViewer(store.Reader(file), visit)
		}
	case slices.ContainsFunc(table.WithViewers, func(t table.Name) bool { return strings.Contains(name, "."+string(t)+".parquet") }):
		return table.EachViewer
	}
	return nil
}

// findHolders looks into the files that are new, whatever names them. A half-written one cannot
// be read, and counts as a holder if it is from before a time since which all tasks have ended.
func (w *sweep) findHolders(ctx context.Context, quiet time.Time) error {
	group, looking := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for info, err := range w.files.List(looking, generation.Folder) {
		if err != nil {
			return errors.Join(err, group.Wait())
		}
		partial := store.IsPartial(info.Key)
		if w.looked[info.Key] || info.Written.Before(w.state.Swept) || readerOf(info.Key) == nil || partial && !info.Written.Before(quiet.Add(-time.Second)) {
			continue
		}
		w.looked[info.Key] = true
		group.Go(func() error { return w.look(looking, info.Key) })
	}
	return group.Wait()
}

func (w *sweep) look(ctx context.Context, key string) error {
	file, err := w.files.Open(ctx, key)
	if errors.Is(err, fs.ErrNotExist) { // collected meanwhile
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	holds, source := store.IsPartial(key), &watched{File: file}
	if !holds {
		err = readerOf(key)(source, func(hash uint64) { holds = w.swap.Changes(hash) || holds })
	}
	if errors.Is(err, frame.ErrNewer) || source.failed.Load() {
		return fmt.Errorf("%s: %w", key, err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if holds {
		w.holders[key] = true
	} else if err != nil {
		w.result.Damaged = append(w.result.Damaged, key)
	}
	return ctx.Err()
}

// watched tells a file that cannot be read from one that is damaged.
type watched struct {
	store.File
	failed atomic.Bool
}

func (f *watched) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		f.failed.Store(true)
	}
	return n, err
}

var dateInKey = regexp.MustCompile(`date=([\d-]+)/`)

func (w *sweep) datesOfHolders() []table.Date {
	dates := map[table.Date]bool{}
	for key := range w.holders {
		var date table.Date
		if match := dateInKey.FindStringSubmatch(key); match != nil && date.UnmarshalText([]byte(match[1])) == nil {
			dates[date] = true
		}
	}
	return slices.Sorted(maps.Keys(dates))
}
