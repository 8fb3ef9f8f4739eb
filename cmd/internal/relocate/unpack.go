package relocate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
)

// unpack writes a backup's files into a folder, durably.
func unpack(ctx context.Context, place store.Store, index []*entry, into config.Home) error {
	draft, err := store.OpenDraft(string(into))
	if err != nil {
		return err
	}
	defer draft.Close()
	sharing := map[string][]*entry{} // by their pieces
	for _, e := range index {
		pieces := strings.Join(e.Pieces, "")
		sharing[pieces] = append(sharing[pieces], e)
	}
	// In the index's order, all at once would wait for the lock of one folder.
	err = each(ctx, slices.Collect(maps.Values(sharing)), func(ctx context.Context, files []*entry) error {
		content := &pieceReader{place: place}
		for _, e := range files {
			if err := e.create(draft, func(w io.Writer) error { return content.copy(ctx, w, e) }); err != nil {
				return fmt.Errorf("%s: %w", e.Path, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return draft.Sync()
}

// pieceReader keeps the last piece that it read, for the other files that lie in it.
type pieceReader struct {
	place store.Store
	sum   string
	piece []byte
}

func (r *pieceReader) copy(ctx context.Context, w io.Writer, e *entry) (err error) {
	offset, left := e.Offset, e.Size
	for _, sum := range e.Pieces {
		if sum != r.sum {
			if r.piece, err = readPiece(ctx, r.place, sum); err != nil {
				return err
			}
			r.sum = sum
		}
		if offset < 0 || left < 0 || offset > int64(len(r.piece)) {
			break
		}
		part := r.piece[offset:]
		n, err := w.Write(part[:min(left, int64(len(part)))])
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		offset, left = 0, left-int64(n)
	}
	if left != 0 {
		return fmt.Errorf("the backup %w: its pieces do not hold the file", errDamaged)
	}
	return nil
}

func (e *entry) create(in *store.Draft, write func(io.Writer) error) error {
	mode := fs.FileMode(0o666)
	if !strings.HasPrefix(e.Path, storeInHome) || within(e.Path, storeInHome+store.Private) {
		mode = 0o600
	}
	file, err := in.Create(e.Path, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	if !strings.HasPrefix(e.Path, storeInHome) {
		return os.Chmod(file.Name(), e.Mode.Perm()&^0o007) // the folder may be open, unlike the original
	}
	return os.Chtimes(file.Name(), time.Time{}, e.Written) // garbage is collected by its age
}
