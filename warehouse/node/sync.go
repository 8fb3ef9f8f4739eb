package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
)

const (
	copiesAtOnce = 8
	// patience is how long a question that can do without waits for another process's copy.
	patience = 3 * time.Second
)

var errBusy = errors.New("another process is still copying a newer one")

// Result is the generation that a node has, and what was copied to get there.
type Result struct {
	generation.Generation
	Files, Bytes int64
}

type options struct {
	impatient bool
	verify    bool
}

// Sync catches up with the store. To verify is also to read every file that the
// node had already, and copy again any that is missing or damaged.
func (n *Node) Sync(ctx context.Context, verify bool) (Result, error) {
	if !n.copies {
		return Result{}, errors.New("the store is a folder, which is read where it lies: there is nothing to copy")
	}
	return n.sync(ctx, options{verify: verify})
}

func (n *Node) sync(ctx context.Context, o options) (Result, error) {
	current, err := n.Current(ctx)
	if err != nil {
		return Result{}, err
	}
	live, err := generation.Live(ctx, n.Store)
	if err != nil || !o.verify && same(live, current) {
		return Result{Generation: live}, err
	}
	lock, err := n.lock(ctx, o.impatient)
	if err != nil {
		return Result{}, err
	}
	defer lock.Close()

	c := copier{Node: n, verify: o.verify}
	for tried := (generation.Generation{Number: -1}); ; tried = live {
		// Under the lock, so that a slow process cannot go back to an older one.
		failure := err
		if live, err = generation.Live(ctx, n.Store); err != nil {
			return Result{}, err
		}
		if same(live, tried) {
			return Result{}, failure
		}
		// A missing file may have been superseded and collected meanwhile.
		if err = c.switchTo(ctx, live); !errors.Is(err, fs.ErrNotExist) {
			return Result{live, c.files.Load(), c.bytes.Load()}, err
		}
	}
}

func (n *Node) lock(ctx context.Context, impatient bool) (*flock.Flock, error) {
	if err := os.MkdirAll(string(n.Local), 0o770); err != nil {
		return nil, err
	}
	if impatient {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, patience, errBusy)
		defer cancel()
	}
	lock := flock.New(n.Local.Path(lockKey), flock.SetPermissions(0o660))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, err
	}
	return lock, nil
}

// copier works under the node's lock.
type copier struct {
	*Node
	verify       bool
	files, bytes atomic.Int64
}

func (c *copier) switchTo(ctx context.Context, live generation.Generation) error {
	before, err := c.readState()
	if err != nil || !c.verify && same(live, before.generation(c.Node)) {
		return err
	}
	spare := map[string]bool{} // what is on the disk, until it turns out to be needed
	for info, err := range c.Local.List(ctx, generation.Folder) {
		if err != nil {
			return err
		}
		spare[info.Key] = true
	}
	needed, err := c.copyManifests(ctx, live, spare)
	if err != nil {
		return err
	}
	copies, copying := errgroup.WithContext(ctx)
	copies.SetLimit(copiesAtOnce)
	for key, file := range needed {
		if present := spare[key]; !present || c.verify {
			copies.Go(func() error { return c.copyFile(copying, file, present) })
		}
		delete(spare, key)
	}
	if err := copies.Wait(); err != nil {
		return err
	}

	now := time.Now()
	next := state{version, c.scope(), live.Number, live.Manifests, live.Holds, live.Kept, live.Purges, map[string]time.Time{}}
	for key := range spare {
		since, ok := before.Retired[key]
		if live.Purges != before.Purges { // it may hold a viewer who has been erased
			since = time.Time{}
		} else if !ok {
			since = now
		}
		next.Retired[key] = since
	}
	if err := c.writeState(next); err != nil {
		return err
	}
	for key, since := range next.Retired {
		if now.Sub(since) >= c.Settings.Warehouse.KeepSuperseded {
			if err := c.Local.Delete(ctx, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyManifests returns the files that the node is to have, by key.
func (c *copier) copyManifests(ctx context.Context, live generation.Generation, spare map[string]bool) (map[string]table.File, error) {
	shards := map[string]generation.Shard{} // by manifest
	for shard, key := range live.Manifests {
		shards[key] = shard
	}
	for _, hold := range live.Holds { // a held shard's networks see older ones
		shards[hold.Hours], shards[hold.Days] = generation.Hours, generation.Days
	}
	needed := map[string]table.File{}
	for key, shard := range shards {
		manifest, err := c.copyManifest(ctx, key, spare)
		if err != nil {
			return nil, err
		}
		for _, page := range manifest.Pages {
			month, err := c.copyManifest(ctx, page.Key, spare)
			if err != nil {
				return nil, err
			}
			manifest.Partitions = append(manifest.Partitions, month.Partitions...)
		}
		if !c.Holds(shard) {
			manifest.Partitions = nil
		}
		for _, file := range manifest.Files() {
			if path.Ext(file.Key) == ".parquet" { // a forecast's other files are read from the store
				needed[file.Key] = file
			}
		}
	}
	return needed, nil
}

// copyManifest copies one without its pages, unless it is here and undamaged.
func (c *copier) copyManifest(ctx context.Context, key string, spare map[string]bool) (m generation.Manifest, err error) {
	delete(spare, key)
	if m, err = generation.ReadHead(ctx, c.Local, key); err == nil {
		return m, nil
	}
	text, err := store.Get(ctx, c.Store, key)
	if err == nil {
		err = errors.Join(c.Local.Delete(ctx, key), store.Put(ctx, c.Local, key, text))
	}
	if err != nil {
		return m, err
	}
	return generation.ReadHead(ctx, c.Local, key)
}

// copyFile lets no file appear on the disk that is not the one described.
func (c *copier) copyFile(ctx context.Context, described table.File, present bool) error {
	if present {
		if _, err := described.CopyTo(ctx, io.Discard, c.Local); err == nil {
			return nil
		}
		if err := c.Local.Delete(ctx, described.Key); err != nil {
			return err
		}
	}
	return store.Write(ctx, c.Local, described.Key, func(w io.Writer) error {
		size, err := described.CopyTo(ctx, w, c.Store)
		if err != nil {
			return fmt.Errorf("copy to this node: %w", err)
		}
		c.files.Add(1)
		c.bytes.Add(size)
		return nil
	})
}
