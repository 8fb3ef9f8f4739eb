package snapshot

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/internal/store"
)

// fleet is a store and one server's follower.
type fleet struct {
	*Follower
	t     *testing.T
	files store.Folder
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{t: t, files: store.Folder(t.TempDir())}
	f.start(t.TempDir())
	return f
}

func (f *fleet) start(dir string) {
	f.Follower = NewFollower(f.files, dir, slog.New(slog.DiscardHandler))
	f.t.Cleanup(f.Close)
}

// part stores a file whose one video has the revision for its owner and series.
func (f *fleet) part(revision uint32, base Part) Part {
	b := NewBuilder(f.t.TempDir(), byPrice)
	defer b.Close()
	b.Header = Header{Position: Position{revision, fmt.Sprint("mark", revision)}, Base: base.Position}
	b.AddVideo("film", Property{ID: 1, Network: int64(revision), Series: fmt.Sprint(revision)})
	if base == (Part{}) {
		b.AddSite("site", Property{ID: 1, Network: 1})
	}
	part, err := b.Store(f.t.Context(), f.files)
	require.NoError(f.t, err)
	return part
}

func (f *fleet) publish(base, overlay Part) Release {
	live, _ := Live(f.t.Context(), f.files)
	next, err := Publish(f.t.Context(), f.files, live, Release{Base: base, Overlay: overlay})
	require.NoError(f.t, err)
	return next
}

func (f *fleet) revision() uint32 {
	s := f.Acquire()
	if s == nil {
		return 0
	}
	defer s.Release()
	video, _ := s.Video([]byte("film"))
	_, hasSite := s.Site([]byte("site"))
	if !hasSite || video.Network != int64(s.Revision) || video.Series != fmt.Sprint(s.Revision) {
		f.t.Errorf("revision %d has the video %+v", s.Revision, video)
	}
	return s.Revision
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, change(data), 0o600))
}

func flipABit(data []byte) []byte {
	data[len(data)/2] ^= 1
	return data
}

func TestSwitchingUnderReaders(t *testing.T) {
	f := newFleet(t)
	assert.NoError(t, f.Poll(t.Context()))
	assert.Nil(t, f.Acquire())
	base := f.part(1, Part{})
	f.publish(base, Part{})
	require.NoError(t, f.Poll(t.Context()))
	first := f.Acquire()

	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			for last := uint32(1); ctx.Err() == nil; runtime.Gosched() {
				now := f.revision()
				assert.GreaterOrEqual(t, now, last)
				last = now
			}
		})
	}
	for revision := uint32(2); revision <= 20; revision++ {
		if revision%3 == 0 {
			base = f.part(revision, Part{})
			f.publish(base, Part{})
		} else {
			f.publish(base, f.part(revision, base))
		}
		assert.NoError(t, f.Poll(t.Context()))
		assert.Equal(t, revision, f.revision())
	}
	stop()
	readers.Wait()

	video, _ := first.Video([]byte("film"))
	assert.Equal(t, "1", video.Series, "its file is deleted, but it is still held")
	first.Release()
	assert.False(t, first.hold())
	kept, err := os.ReadDir(f.dir)
	require.NoError(t, err)
	assert.Len(t, kept, 3, "a base, an overlay and the release")
	for _, path := range []string{f.local(base), f.files.Path(base.Key)} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o600), info.Mode().Perm())
	}
}

func TestABadReleaseIsRefusedAndTheLastGoodStays(t *testing.T) {
	damage := func(change func([]byte) []byte) func(*fleet, Part) {
		return func(f *fleet, base Part) {
			overlay := f.part(2, base)
			rewrite(f.t, f.files.Path(overlay.Key), change)
			f.publish(base, overlay)
		}
	}
	reword := func(from, to string) func(*fleet, Part) {
		return func(f *fleet, base Part) {
			rewrite(f.t, f.files.Path(releases.Key(f.publish(base, f.part(2, base)).Number)), func(text []byte) []byte {
				return bytes.Replace(text, []byte(from), []byte(to), 1)
			})
		}
	}
	for cause, spoil := range map[string]func(*fleet, Part){
		"fails its checksum": damage(flipABit),
		"and should have":    damage(func(data []byte) []byte { return data[:len(data)-1] }),
		"has 0 bytes":        damage(func([]byte) []byte { return nil }),
		"is missing":         reword("0000000002-", "0000000009-"),
		"invalid character":  reword("{", "?"),
		"a newer Sprocket":   reword(`"version":1`, `"version":2`),
		"another revision":   reword("mark2", "mark3"),
		"for another base":   func(f *fleet, base Part) { f.publish(base, f.part(3, f.part(2, Part{}))) },
		"base is an overlay": func(f *fleet, base Part) { f.publish(f.part(2, base), Part{}) },
	} {
		t.Run(cause, func(t *testing.T) {
			f := newFleet(t)
			base := f.part(1, Part{})
			f.publish(base, Part{})
			require.NoError(t, f.Poll(t.Context()))
			spoil(f, base)
			for range 2 {
				assert.ErrorContains(t, f.Poll(t.Context()), cause)
			}
			assert.Equal(t, uint32(1), f.revision())

			restarted := &fleet{t: t, files: store.Folder(filepath.Join(t.TempDir(), "gone"))}
			restarted.start(f.dir)
			require.NoError(t, restarted.Restore())
			require.NoError(t, restarted.Poll(t.Context()))
			assert.Equal(t, uint32(1), restarted.revision())

			f.publish(base, f.part(4, base))
			require.NoError(t, f.Poll(t.Context()))
			assert.Equal(t, uint32(4), f.revision())
		})
	}
}

func TestADamagedLocalCopyIsFetchedAgain(t *testing.T) {
	f := newFleet(t)
	base := f.part(1, Part{})
	f.publish(base, Part{})
	require.NoError(t, f.Poll(t.Context()))
	f.Close()
	rewrite(t, f.local(base), flipABit)

	f.start(f.dir)
	assert.ErrorIs(t, f.Restore(), ErrRefused)
	assert.Zero(t, f.revision())
	assert.NoError(t, f.Poll(t.Context()))
	assert.Equal(t, uint32(1), f.revision())
}

func TestCollect(t *testing.T) {
	f := newFleet(t)
	old, base := f.part(1, Part{}), f.part(2, Part{})
	first, second, unpublished := f.part(3, base), f.part(4, base), f.part(5, Part{})
	f.publish(old, Part{})
	f.publish(base, first)
	f.publish(base, second)
	leftAfter := func(wait time.Duration) (keys []string) {
		require.NoError(t, Collect(t.Context(), f.files, time.Now().Add(wait)))
		for info, err := range f.files.List(t.Context(), folder) {
			require.NoError(t, err)
			keys = append(keys, info.Key)
		}
		return keys
	}
	assert.Len(t, leftAfter(0), 8)
	assert.ElementsMatch(t, []string{base.Key, second.Key, unpublished.Key, releases.Key(3)}, leftAfter(keepSuperseded))
	assert.ElementsMatch(t, []string{base.Key, second.Key, releases.Key(3)}, leftAfter(longestPush))
}
