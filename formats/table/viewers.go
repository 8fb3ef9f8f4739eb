package table

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"example.com/sprocket/formats/viewer"
	"example.com/sprocket/internal/store"
)

// WithViewers are the tables whose rows name viewers.
var WithViewers = []Name{AdRequests, ServedAds, Viewers}

// EachViewer calls visit with the viewer of each row in a file of [WithViewers].
func EachViewer(file store.File, visit func(hash uint64)) error {
	content, err := open(file)
	if err != nil {
		return err
	}
	return eachPage(content.Root().Column("viewer_hash").Pages(), func(hashes []int64) {
		for _, hash := range hashes {
			visit(uint64(hash))
		}
	})
}

// SwapViewers copies a file of [WithViewers], with other viewers, to the key that [Create] makes of
// a prefix. If that is taken it still describes the copy, beside an error that says so.
func (f File) SwapViewers(ctx context.Context, files store.Store, prefix string, swap viewer.Swap) (File, error) {
	switch f.Table { //nolint:exhaustive // the others have no viewers
	case AdRequests:
		return rewrite(ctx, files, f, prefix, func(row *AdRequestRow) { row.Viewer = swap(row.Viewer) })
	case ServedAds:
		return rewrite(ctx, files, f, prefix, func(row *ServedAdRow) { row.Viewer = swap(row.Viewer) })
	case Viewers:
		return rewrite(ctx, files, f, prefix, func(row *ViewerRow) { row.Viewer = swap(row.Viewer) })
	}
	return File{}, fmt.Errorf("%s has no viewers", f.Key)
}

func rewrite[R Row](ctx context.Context, files store.Store, f File, prefix string, edit func(*R)) (File, error) {
	file, err := files.Open(ctx, f.Key)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	if err := f.verify(io.Discard, file); err != nil { // or a new checksum would vouch for damage
		return File{}, fmt.Errorf("%s: %w", f.Key, err)
	}
	content, err := open(file)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", f.Key, err)
	}
	r := parquet.NewGenericReader[R](content)
	defer r.Close()
	w := Create[R](ctx, files, prefix, f.Table)
	defer w.Discard()
	for ended := false; !ended; w.flush() {
		w.batch = w.batch[:cap(w.batch)]
		clear(w.batch)
		n, err := r.Read(w.batch)
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return File{}, fmt.Errorf("%s: %w", f.Key, err)
		}
		w.batch = w.batch[:n]
		for i := range w.batch {
			edit(&w.batch[i])
		}
	}
	return w.Commit()
}
