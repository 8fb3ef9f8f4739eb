package relocate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"

	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/generation"
)

// Loss is what a home's journal and warehouse named, and its store no longer had.
type Loss struct {
	Files int    `json:"files"`
	First string `json:"first"`
}

func (l Loss) String() string {
	if l.Files == 1 {
		return l.First
	}
	return fmt.Sprintf("%s and %d more", l.First, l.Files-1)
}

// findLoss keeps a backup from passing for whole if it is not.
func (b *backup) findLoss(ctx context.Context, p point) (Loss, error) {
	files := taken{b.files, b.index}
	logs, logsErr := b.logKeys(ctx, files)
	tables, err := warehouseKeys(ctx, files)
	if err := errors.Join(logsErr, err); err != nil {
		return Loss{}, err
	}
	lost := slices.DeleteFunc(slices.Concat(logs, tables), files.has)

	// The index has no more need of old entries, but would if it were rebuilt.
	entries, last := map[int64]bool{}, p.journal
	for _, e := range b.index {
		number := entryNumber(e.key())
		entries[number], last = true, max(last, number)
	}
	for number := last; number > 0; number-- {
		if !entries[number] {
			lost = append(lost, fmt.Sprintf("entry %d of %s", number, journalFolder))
		}
	}
	if len(lost) == 0 {
		return Loss{}, nil
	}
	return Loss{len(lost), slices.Min(lost)}, nil
}

// logKeys brings the copy of the run state up to the journal's copy, and asks it.
func (b *backup) logKeys(ctx context.Context, files taken) (keys []string, _ error) {
	index, err := arrivals.OpenHome(ctx, b.scratch, files)
	if err != nil {
		return nil, err
	}
	if err = index.Sync(ctx); err == nil {
		keys, err = index.Needed(ctx)
	}
	return keys, errors.Join(err, index.Close())
}

func warehouseKeys(ctx context.Context, files taken) (keys []string, _ error) {
	live, err := generation.Live(ctx, files)
	if err != nil {
		return nil, err
	}
	for _, key := range live.Manifests {
		if keys = append(keys, key); !files.has(key) {
			continue
		}
		manifest, err := generation.ReadPages(ctx, files, key, func(p generation.Page) bool { return files.has(p.Key) })
		if err != nil {
			return nil, err
		}
		keys = append(keys, manifest.Keys()...)
	}
	return keys, nil
}

// taken is a store without the files that a backup of it lacks.
type taken struct {
	store.Store
	index map[string]*entry
}

func (t taken) has(key string) bool {
	_, has := t.index[storeInHome+key]
	return has
}

func (t taken) Open(ctx context.Context, key string) (store.File, error) {
	if !t.has(key) {
		return nil, fs.ErrNotExist
	}
	return t.Store.Open(ctx, key)
}

func (t taken) Stat(_ context.Context, key string) (store.Info, error) {
	e, has := t.index[storeInHome+key]
	if !has {
		return store.Info{}, fs.ErrNotExist
	}
	return store.Info{Key: key, Size: e.Size, Written: e.Written}, nil
}

func (t taken) List(ctx context.Context, folder string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		for info, err := range t.Store.List(ctx, folder) {
			if (err != nil || t.has(info.Key)) && !yield(info, err) {
				return
			}
		}
	}
}
