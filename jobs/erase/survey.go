package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/store"
)

// findings is what all the logs say of some viewers.
type findings struct {
	seen int64 // the journal's last entry beforehand

	mu sync.Mutex
	// rivals has, for each of the viewers, the highest hash below theirs that a record of one of their transactions has, or 0.
	rivals  map[uint64]uint64
	hours   []adlog.Hour // that hold any of them
	damaged []string
}

// standInFor draws a hash's stand-in from between its rival and itself. Of records that disagree
// in nothing else, the one with the lowest hash counts. So each winner stays the winner, and the
// stand-in also wins over the hash itself, should the same record be imported again.
func standInFor(hash, rival uint64) uint64 {
	if hash-rival < 2 { // there is no room, by a chance of one in 2⁶³
		return 1 + rand.Uint64N(math.MaxUint64) //nolint:gosec // ChaCha8, seeded by the system
	}
	return rival + 1 + rand.Uint64N(hash-rival-1) //nolint:gosec // as above
}

// survey reads every log file.
func (j Job) survey(ctx context.Context, hashes []uint64) (found *findings, err error) {
	found = &findings{rivals: map[uint64]uint64{}}
	wanted := map[uint64]bool{}
	for _, hash := range hashes {
		found.rivals[hash], wanted[hash] = 0, true
	}
	if err := j.Index.Sync(ctx); err != nil {
		return nil, err
	}
	if found.seen, err = j.Index.Position(ctx); err != nil {
		return nil, err
	}
	hours, err := j.Index.Filed(ctx)
	if err != nil {
		return nil, err
	}
	unfinished, err := journal.ListUnfinished(ctx, j.Node.Store)
	if err != nil {
		return nil, err
	}
	for _, u := range unfinished {
		hours = append(hours, u.Hours...)
	}
	return found, eachHour(ctx, sortedHours(hours), func(ctx context.Context, hour adlog.Hour) error {
		return found.add(ctx, j.Node.Store, hour, wanted)
	})
}

func (f *findings) add(ctx context.Context, files store.Store, hour adlog.Hour, wanted map[uint64]bool) error {
	theirs := map[string]map[uint64]bool{} // by transaction
	damaged, err := eachViewer(ctx, files, hour, func(_ store.Info, id adlog.TransactionID, hash uint64) {
		if wanted[hash] {
			if theirs[string(id)] == nil {
				theirs[string(id)] = map[uint64]bool{}
			}
			theirs[string(id)][hash] = true
		}
	})
	rivals := map[uint64]uint64{}
	if err == nil && len(theirs) > 0 {
		_, err = eachViewer(ctx, files, hour, func(_ store.Info, id adlog.TransactionID, other uint64) {
			for hash := range theirs[string(id)] {
				if other < hash {
					rivals[hash] = max(rivals[hash], other)
				}
			}
		})
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	for hash, rival := range rivals {
		f.rivals[hash] = max(f.rivals[hash], rival)
	}
	if f.damaged = append(f.damaged, damaged...); len(theirs) > 0 {
		f.hours = append(f.hours, hour)
	}
	return err
}

func eachHour(ctx context.Context, hours []adlog.Hour, do func(context.Context, adlog.Hour) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, hour := range hours {
		group.Go(func() error { return do(ctx, hour) })
	}
	return group.Wait()
}

var readers = sync.Pool{New: func() any { return new(adlog.Reader) }}

// eachViewer visits each transaction of each file in an hour's folder, whatever
// the journal says of the file, and returns those that are damaged.
func eachViewer(ctx context.Context, files store.Store, hour adlog.Hour, visit func(store.Info, adlog.TransactionID, uint64)) (damaged []string, _ error) {
	reader, _ := readers.Get().(*adlog.Reader)
	defer readers.Put(reader)
	for info, err := range files.List(ctx, journal.HourFolder(hour)) {
		var file store.File
		if err = cmp.Or(err, ctx.Err()); err == nil {
			file, err = files.Open(ctx, info.Key)
		}
		if errors.Is(err, fs.ErrNotExist) { // collected meanwhile
			continue
		} else if err != nil {
			return nil, err
		}
		reader.Reset(file, file.Size(), hour)
		whole, err := eachInFile(reader, func(id adlog.TransactionID, hash uint64) { visit(info, id, hash) })
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", info.Key, err)
		}
		if !whole && !store.IsPartial(info.Key) {
			damaged = append(damaged, info.Key)
		}
	}
	return damaged, nil
}

func eachInFile(reader *adlog.Reader, visit func(adlog.TransactionID, uint64)) (whole bool, _ error) {
	for whole = true; ; {
		block, err := reader.Next()
		if _, damaged := errors.AsType[*frame.DamageError](err); damaged {
			whole = false
			continue
		}
		if errors.Is(err, io.EOF) {
			return whole, nil
		} else if err != nil {
			return false, err
		}
		for i, id := range block.Transactions() {
			visit(id, block.Viewer(i))
		}
	}
}
