package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

const (
	// retryRefused spares the store: a refused file may be large, and is rarely mended.
	retryRefused = time.Minute
	// lastGood is the file in a follower's folder that names the others.
	lastGood = "release.json"
)

// Follower keeps a snapshot in a local folder and in memory, and
// lends it to requests. Acquire is safe for concurrent use; the rest is for one goroutine.
type Follower struct {
	// Prepare, if set, sees each snapshot before any request does.
	Prepare func(*Snapshot)

	files   store.Store
	dir     string
	log     *slog.Logger
	current atomic.Pointer[Snapshot]

	newer          error // why the folder must stay as it is
	serving, saved choice
	refused        struct {
		Release
		at  time.Time
		err error
	}
}

// choice is a release's content, with the later changes that it obeys, if any.
type choice struct {
	Release
	Obeys *Changes `json:"obeys,omitzero"`
}

// NewFollower returns a follower of a store. No other may use the same folder.
func NewFollower(files store.Store, dir string, log *slog.Logger) *Follower {
	return &Follower{files: files, dir: dir, log: log}
}

// Acquire returns the present snapshot, or nil if there is none. It stays
// whole, whatever is switched to meanwhile, until the caller releases it.
func (f *Follower) Acquire() *Snapshot {
	for {
		if s := f.current.Load(); s == nil || s.hold() {
			return s
		}
	}
}

// Serving returns the content of the present snapshot, or zero.
func (f *Follower) Serving() Release { return f.serving.Release }

// Close lends no more, and frees the snapshot once all who hold it have released it.
func (f *Follower) Close() { f.install(nil, choice{}) }

// Restore switches to the snapshot that the folder holds, if it holds one.
func (f *Follower) Restore() error {
	text, err := os.ReadFile(filepath.Join(f.dir, lastGood))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var last choice
	if _, err := parseRelease(text); errors.Is(err, frame.ErrNewer) {
		f.newer = fmt.Errorf("%s: %w", filepath.Join(f.dir, lastGood), err)
		return f.newer
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &last); err != nil {
		return err
	}
	if err := f.switchTo(last, f.openLocal, nil); err != nil {
		return err
	}
	f.saved = last
	return nil
}

// Poll takes the store's live release, whatever the rollout says of it.
func (f *Follower) Poll(ctx context.Context) error {
	live, err := Live(ctx, f.files)
	if err != nil || live.Number == 0 {
		return err
	}
	return f.Take(ctx, live, nil, nil)
}

// Take switches to a release if it verifies and passes a check, and has it obey
// later changes. The changes and the check may be nil.
func (f *Follower) Take(ctx context.Context, release Release, later *Changes, check func(*Snapshot) error) error {
	if f.newer != nil {
		return f.newer
	}
	next := choice{release.Content(), later}
	if next.Release == f.refused.Release && time.Since(f.refused.at) < retryRefused {
		return f.refused.err
	}
	if next != f.serving {
		err := f.switchTo(next, func(part Part) (*file, error) { return f.fetch(ctx, part) }, check)
		if errors.Is(err, ErrRefused) {
			f.refused.Release, f.refused.at, f.refused.err = next.Release, time.Now(), err
		}
		if err != nil {
			return errors.Join(err, f.tidy())
		}
	}
	return f.save()
}

func (f *Follower) switchTo(to choice, open func(Part) (*file, error), check func(*Snapshot) error) (err error) {
	var opened [2]*file
	for i, part := range to.Parts() {
		if opened[i] = f.holdMapped(part); opened[i] == nil {
			if opened[i], err = open(part); err != nil {
				return err
			}
		}
		defer opened[i].release()
	}
	next, err := assemble(opened[0], opened[1], to.Obeys)
	if err != nil {
		return err
	}
	if check != nil {
		if err := check(next); err != nil {
			next.Release()
			return err
		}
	}
	if to.Release != f.serving.Release {
		f.log.Info("serving a new snapshot", "revision", next.Revision)
	}
	if f.Prepare != nil {
		f.Prepare(next)
	}
	f.install(next, to)
	return nil
}

// holdMapped returns a part if the present snapshot has it, as it has the base after a quick push.
func (f *Follower) holdMapped(part Part) *file {
	if s := f.current.Load(); s != nil {
		for _, l := range s.layers {
			if l.part == part {
				l.holders.Add(1)
				return l.file
			}
		}
	}
	return nil
}

func (f *Follower) install(next *Snapshot, chosen choice) {
	f.serving = chosen
	if last := f.current.Swap(next); last != nil {
		last.Release()
	}
}

func (f *Follower) local(part Part) string { return filepath.Join(f.dir, path.Base(part.Key)) }

func (f *Follower) openLocal(part Part) (*file, error) {
	local, err := os.Open(f.local(part))
	if err != nil {
		return nil, err
	}
	defer local.Close()
	return mapFile(local, part)
}

// fetch copies a part, and gives the copy its name only once it verifies: a
// file of that name may be mapped, or be the last good one.
func (f *Follower) fetch(ctx context.Context, part Part) (*file, error) {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return nil, err
	}
	local, err := os.OpenFile(f.local(part)+".partial", os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer local.Close()
	if err := part.copyTo(ctx, local, f.files); err != nil {
		return nil, err
	}
	copied, err := mapFile(local, part)
	if err != nil {
		return nil, err
	}
	if err := os.Rename(local.Name(), f.local(part)); err != nil {
		copied.release()
		return nil, err
	}
	return copied, nil
}

// save makes the present snapshot the one to restart from. It comes after the
// switch so that requests need not wait for the disk.
func (f *Follower) save() error {
	if f.saved == f.serving {
		return nil
	}
	for _, part := range f.serving.Parts() {
		if err := store.SyncDir(f.local(part)); err != nil {
			return err
		}
	}
	text, err := json.Marshal(f.serving)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(filepath.Join(f.dir, lastGood), text, 0o600, renameio.WithTempDir(f.dir)); err != nil {
		return err
	}
	if err := store.SyncDir(f.dir); err != nil {
		return err
	}
	f.saved = f.serving
	return f.tidy()
}

// tidy deletes the copies that are neither served nor saved. Readers of an
// older snapshot lose nothing, since a mapping outlives its file's name.
func (f *Follower) tidy() error {
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		name := filepath.Join(f.dir, entry.Name())
		needed := slices.ContainsFunc(append(f.serving.Parts(), f.saved.Parts()...), func(p Part) bool { return f.local(p) == name })
		if kind := filepath.Ext(name); !needed && (kind == ".arrow" || kind == ".partial") {
			err = errors.Join(err, os.Remove(name))
		}
	}
	return err
}
