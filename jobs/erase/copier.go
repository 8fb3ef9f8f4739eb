package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/facts"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
)

// Copier copies the warehouse's files that hold a hash, with stand-ins. It makes each copy
// once, and the same again after a kill, so all that named one file come to name one copy.
type Copier struct {
	sweep *sweep
	// salt differs between sweeps that would make different copies.
	salt string
	// The copies, by the old keys.
	tables map[string]table.File
	facts  map[string]facts.File
}

func newCopier(w *sweep) *Copier {
	c := &Copier{sweep: w, tables: map[string]table.File{}, facts: map[string]facts.File{}}
	for _, e := range w.state.Open {
		c.salt += e.ID
	}
	return c
}

// Holds reports whether a file holds a hash.
func (c *Copier) Holds(key string) bool { return c.sweep.holders[key] }

// prefix starts the key of a file's copy.
func (c *Copier) prefix(key string) string {
	return fmt.Sprintf("%s/copy-%x", path.Dir(key), xxh3.HashString128(c.salt+key).Bytes())
}

// Key returns that of a file's copy, if one has been made, or else its own.
func (c *Copier) Key(key string) string { return cmp.Or(c.tables[key].Key, c.facts[key].Key, key) }

func once[T any](made map[string]T, key string, makeCopy func() (T, error)) (T, error) {
	if known, ok := made[key]; ok {
		return known, nil
	}
	described, err := makeCopy()
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return described, err
	}
	made[key] = described
	return described, nil
}

// Tables returns some files with copies in the place of those that hold a hash.
func (c *Copier) Tables(ctx context.Context, files []table.File) (_ []table.File, err error) {
	files = slices.Clone(files)
	for i, file := range files {
		if err == nil && c.Holds(file.Key) {
			files[i], err = once(c.tables, file.Key, func() (table.File, error) {
				return file.SwapViewers(ctx, c.sweep.files, c.prefix(file.Key), c.sweep.swap)
			})
		}
	}
	return files, err
}

// Facts is [Copier.Tables] for a file of facts.
func (c *Copier) Facts(ctx context.Context, file facts.File) (facts.File, error) {
	if !c.Holds(file.Key) {
		return file, nil
	}
	return once(c.facts, file.Key, func() (facts.File, error) {
		return file.SwapViewers(ctx, c.sweep.files, c.prefix(file.Key)+".facts", c.sweep.swap)
	})
}

// Partition points a partition at copies, and reports whether it needed any.
func (c *Copier) Partition(ctx context.Context, p *generation.Partition) (changed bool, err error) {
	if !slices.ContainsFunc(p.Keys(), c.Holds) {
		return false, nil
	}
	if p.Files, err = c.Tables(ctx, p.Files); err == nil {
		p.Facts, err = c.Facts(ctx, p.Facts)
	}
	return true, err
}
