package snapshot

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

const (
	folder                   = store.Private + "/snapshots"
	filesFolder              = folder + "/files"
	releases    store.Series = folder + "/releases"
)

// Release names the files of one push. The one with the highest number is live.
type Release struct {
	Number  int64 `json:"-"` // 0 before the first
	Version int   `json:"version"`
	Base    Part  `json:"base"`
	Overlay Part  `json:"overlay,omitzero"`
	// Changes names the [Changes] since its position. It is zero if the catalog
	// has come through no earlier release.
	Changes Part `json:"changes,omitzero"`
}

// Part is a file in the store.
type Part struct {
	Position
	Key  string `json:"key"`
	Size int64  `json:"size"`
	Sum  uint64 `json:"xxh3,string"`
	// Plan numbers the allocation plan that goes with the file, if any. An overlay holds it only if its base has another.
	Plan int64 `json:"plan,omitzero"`
	// Rates is as in the file's [Header].
	Rates int64 `json:"rates,omitzero"`
}

// Parts returns the base and any overlay.
func (r Release) Parts() []Part {
	return slices.DeleteFunc([]Part{r.Base, r.Overlay}, func(p Part) bool { return p == Part{} })
}

// Content returns the release less all that does not tell one snapshot from another.
func (r Release) Content() Release {
	r.Number, r.Changes = 0, Part{} // a store that was made anew counts from 1 again
	return r
}

// Covers reports whether the release is another's content, or says all that has changed since.
func (r Release) Covers(older Release) bool {
	return r.Content() == older || r.Changes != Part{} && older.Position().Revision >= r.Changes.Revision
}

// Position returns how far the release follows the catalog.
func (r Release) Position() Position { return r.top().Position }

// Plan returns the number of the release's allocation plan, or 0.
func (r Release) Plan() int64 { return r.top().Plan }

func (r Release) top() Part {
	if r.Overlay != (Part{}) {
		return r.Overlay
	}
	return r.Base
}

// Live returns the newest release. With [ErrRefused] or [frame.ErrNewer] it returns only its number.
func Live(ctx context.Context, files store.Store) (Release, error) {
	number, text, err := releases.Last(ctx, files)
	if err != nil || number == 0 {
		return Release{}, err
	}
	release, err := parseRelease(text)
	if release.Number = number; err != nil {
		err = fmt.Errorf("%s: %w", releases.Key(number), err)
	}
	return release, err
}

// ErrNone says that a store holds no snapshot.
var ErrNone = errors.New("the store holds no snapshot")

// CheckStore comes before an ad server or a pusher writes anything. A store without
// snapshots may be the empty folder where the real one should be mounted.
func CheckStore(ctx context.Context, files store.Store) error {
	last, err := releases.LastNumber(ctx, files)
	if err == nil && last == 0 {
		return ErrNone
	}
	return err
}

// LiveAt returns the release that was live at a time, and since when, or a zero one
// if there was none. It can go back as far as superseded releases are kept.
func LiveAt(ctx context.Context, files store.Store, at time.Time) (_ Release, since time.Time, _ error) {
	listed, err := releases.List(ctx, files)
	maps.DeleteFunc(listed, func(_ int64, written time.Time) bool { return written.After(at) })
	if err != nil || len(listed) == 0 {
		return Release{}, since, err
	}
	number := slices.Max(slices.Collect(maps.Keys(listed)))
	text, err := store.Get(ctx, files, releases.Key(number))
	if err != nil {
		return Release{}, since, err
	}
	release, _ := parseRelease(text) // one that cannot be read asks nothing of servers
	return release, listed[number], nil
}

func parseRelease(text []byte) (r Release, err error) {
	switch err = frame.DecodeJSON(text, version, &r); {
	case errors.Is(err, frame.ErrNewer): // no damage, which a push would mend
		return Release{}, err
	case err == nil && r.Base.Key == "":
		err = errors.New("it names no base")
	}
	if err != nil {
		return Release{}, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return r, nil
}

// Store finishes the file and puts it in the store, where no release names it yet.
func (b *Builder) Store(ctx context.Context, files store.Store) (part Part, err error) {
	key := fmt.Sprintf("%s/%010d-%s.arrow", filesFolder, b.Header.Revision, rand.Text()[:8])
	err = store.Write(ctx, files, key, func(w io.Writer) (err error) {
		part, err = b.write(w)
		return err
	})
	part.Key = key
	return part, err
}

// Publish makes a release of some parts, after another. It fails with
// [fs.ErrExist] if that one has a successor already.
func Publish(ctx context.Context, files store.Store, after, next Release) (Release, error) {
	next.Number, next.Version = after.Number+1, version
	text, err := json.Marshal(next)
	if err != nil {
		return Release{}, err
	}
	return next, releases.Add(ctx, files, next.Number, text)
}

// Present fails with [ErrRefused] unless the store has a file of the part's size.
func (p Part) Present(ctx context.Context, files store.Store) error {
	info, err := files.Stat(ctx, p.Key)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s is missing", ErrRefused, p.Key)
	}
	if err != nil {
		return err
	}
	return p.checkSize(info.Size)
}

// Verify is Present that also reads the file and checks its sum.
func (p Part) Verify(ctx context.Context, files store.Store) error {
	sum := xxh3.New()
	if err := p.copyTo(ctx, sum, files); err != nil {
		return err
	}
	return p.checkSum(sum.Sum64())
}

func (p Part) copyTo(ctx context.Context, w io.Writer, files store.Store) error {
	if err := p.Present(ctx, files); err != nil {
		return err
	}
	f, err := files.Open(ctx, p.Key)
	if err != nil {
		return err
	}
	defer f.Close()
	// Written in pieces of this size, a copy can be mapped with huge pages, which makes lookups cheaper.
	const chunk = 2 << 20
	// As a plain writer, or a file would take over with a small buffer of its own.
	_, err = io.CopyBuffer(struct{ io.Writer }{w}, io.NewSectionReader(f, 0, f.Size()), make([]byte, min(chunk, f.Size()+1)))
	return err
}

func (p Part) checkSize(size int64) error {
	if size != p.Size {
		return fmt.Errorf("%w: %s has %d bytes and should have %d", ErrRefused, p.Key, size, p.Size)
	}
	return nil
}

func (p Part) checkSum(sum uint64) error {
	if sum != p.Sum {
		return fmt.Errorf("%w: %s fails its checksum", ErrRefused, p.Key)
	}
	return nil
}

const (
	// keepSuperseded lets a server finish copying the release that it saw.
	keepSuperseded = 10 * time.Minute
	// longestPush is how long a file that no release names may still be on its way to one.
	longestPush = time.Hour
)

// Collect deletes the releases that were superseded a while before now, with
// the files that only they name, and what failed pushes left. It spares the files
// of the releases that are in use.
func Collect(ctx context.Context, files store.Store, now time.Time, inUse ...Release) error {
	listed, err := releases.List(ctx, files)
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for _, release := range inUse {
		for _, part := range release.Parts() {
			needed[part.Key] = true
		}
	}
	numbers := slices.Sorted(maps.Keys(listed))
	for i, number := range numbers {
		text, err := store.Get(ctx, files, releases.Key(number))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // else another collector has it
			return err
		}
		recent := i == len(numbers)-1 || now.Sub(listed[numbers[i+1]]) < keepSuperseded
		needed[releases.Key(number)] = recent
		release, err := parseRelease(text) // a damaged one names nothing
		if errors.Is(err, frame.ErrNewer) {
			return fmt.Errorf("%s: %w", releases.Key(number), err)
		}
		for _, part := range append(release.Parts(), release.Changes) {
			needed[part.Key] = needed[part.Key] || recent
		}
	}
	if pinned, err := store.Pinned(ctx, files); err != nil || pinned {
		return err
	}
	for info, err := range files.List(ctx, folder) {
		if err != nil {
			return err
		}
		if keep, named := needed[info.Key]; !keep && (named || now.Sub(info.Written) >= longestPush) {
			if err := files.Delete(ctx, info.Key); err != nil {
				return err
			}
		}
	}
	return nil
}
