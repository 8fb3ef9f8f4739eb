package relocate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/sprocket/internal/store"
)

// packsAtOnce is low because each reads several files ahead.
const packsAtOnce = 4

// addStored takes some listed files of the store, and reports whether any has been deleted since.
// It reads none that the backup before has.
func (b *backup) addStored(ctx context.Context, listed []*entry) (gone bool, _ error) {
	var small, large []*entry
	for _, e := range listed {
		// A key is written once, but a warehouse that is rebuilt, or another home, has some of the same.
		switch before, ok := b.earlier[e.Path]; {
		case ok && before.Size == e.Size && before.Written.Equal(e.Written) && b.has(before.Pieces):
			b.add(before)
		case e.Size <= smallFile:
			small = append(small, e)
		default:
			large = append(large, e)
		}
	}
	slices.SortFunc(small, byPath)

	var missed atomic.Bool
	note := func(err error) error {
		if errors.Is(err, errGone) {
			missed.Store(true)
			return nil
		}
		return err
	}
	err := eachAtOnce(ctx, packsAtOnce, runsOf(small, largePiece), func(ctx context.Context, run []*entry) error { return note(b.addPack(ctx, run)) })
	if err == nil {
		err = each(ctx, large, func(ctx context.Context, e *entry) error { return note(b.addLarge(ctx, e)) })
	}
	return missed.Load(), err
}

var errGone = errors.New("it has been deleted since it was listed")

func (e *entry) key() string { return strings.TrimPrefix(e.Path, storeInHome) }

func (b *backup) addLarge(ctx context.Context, e *entry) error {
	file, err := b.files.Open(ctx, e.key())
	if errors.Is(err, fs.ErrNotExist) {
		return errGone
	} else if err != nil {
		return err
	}
	defer file.Close()
	if err := b.sendFile(ctx, e, store.Reader(file), largePiece); err != nil {
		return fmt.Errorf("%s: %w", e.key(), err)
	}
	b.add(e)
	return nil
}

// addPack sends some files as one piece. If some are gone, it still takes the others.
func (b *backup) addPack(ctx context.Context, run []*entry) (gone error) {
	keys := make([]string, len(run))
	for i, e := range run {
		keys[i] = e.key()
	}
	pack, packed := make([]byte, 0, sizeOf(run)), make([]*entry, 0, len(run))
	for content, err := range store.GetEach(ctx, b.files, slices.Values(keys)) {
		e := run[0]
		if run = run[1:]; errors.Is(err, fs.ErrNotExist) {
			gone = errGone
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", e.key(), err)
		}
		e.Offset, e.Size = int64(len(pack)), int64(len(content))
		pack, packed = append(pack, content...), append(packed, e)
	}
	sum, err := b.sendPiece(ctx, pack)
	if err != nil {
		return err
	}
	pieces := []string{sum}
	for _, e := range packed {
		e.Pieces = pieces
		b.add(e)
	}
	return gone
}
