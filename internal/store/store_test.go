package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/internal/store"
)

// suite is what every store must pass.
func suite(t *testing.T, open func(*testing.T) store.Store) {
	for name, test := range map[string]func(*testing.T, store.Store){
		"a file appears whole or not at all": aFileAppearsWholeOrNotAtAll,
		"one writer wins a key":              oneWriterWinsAKey,
		"keys stay inside":                   keysStayInside,
		"keys are any text":                  keysAreAnyText,
		"files of any size come back":        filesOfAnySizeComeBack,
		"ranges end with the file":           rangesEndWithTheFile,
		"GetEach keeps order":                getEachKeepsOrder,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

func TestFolder(t *testing.T) {
	suite(t, func(t *testing.T) store.Store { return store.Folder(t.TempDir()) })
}

func TestAFolderListsWhatAKilledWriterLeaves(t *testing.T) {
	s := store.Folder(t.TempDir())
	w, err := s.Create(t.Context(), "a/b")
	require.NoError(t, err)
	defer w.Discard()
	assert.Len(t, list(t, s, "a"), 1)
}

func TestADatesFolderGoesWithItsLastFile(t *testing.T) {
	s := store.Folder(t.TempDir())
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			key := fmt.Sprint("logs/2026-06-01/12/", writer)
			for range 50 {
				assert.NoError(t, store.Put(t.Context(), s, key, nil))
				assert.NoError(t, s.Delete(t.Context(), key))
			}
		})
	}
	writers.Wait()
	assert.NoDirExists(t, s.Path("logs/2026-06-01"))
	assert.DirExists(t, s.Path("logs"))
}

// inParts is a size that S3 is sent in two parts.
const inParts = 16<<20 + 1

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func requireContent(t *testing.T, s store.Store, key string, want []byte) {
	t.Helper()
	got, err := store.Get(t.Context(), s, key)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got), "%s has other content", key)
}

func list(t *testing.T, s store.Store, folder string) (keys []string) {
	for info, err := range s.List(t.Context(), folder) {
		require.NoError(t, err)
		keys = append(keys, info.Key)
	}
	slices.Sort(keys)
	return keys
}

func aFileAppearsWholeOrNotAtAll(t *testing.T, s store.Store) {
	failure := errors.New("no more")
	err := store.Write(t.Context(), s, "a/b/c", func(w io.Writer) error {
		fmt.Fprint(w, "half")
		_, err := s.Stat(t.Context(), "a/b/c")
		assert.ErrorIs(t, err, fs.ErrNotExist)
		return failure
	})
	assert.ErrorIs(t, err, failure)
	assert.Empty(t, list(t, s, "a"))

	require.NoError(t, store.Put(t.Context(), s, "a/b/c", []byte("whole")))
	data, err := store.Get(t.Context(), s, "a/b/c")
	require.NoError(t, err)
	assert.Equal(t, "whole", string(data))
	assert.Equal(t, []string{"a/b/c"}, list(t, s, "a"))
	assert.Empty(t, list(t, s, "elsewhere"))

	require.NoError(t, s.Delete(t.Context(), "a/b/c"))
	require.NoError(t, s.Delete(t.Context(), "a/b/c"))
	assert.Empty(t, list(t, s, "a"))
}

func oneWriterWinsAKey(t *testing.T, s store.Store) {
	var winners atomic.Int32
	var writers sync.WaitGroup
	for range 16 {
		writers.Go(func() {
			if err := store.Put(t.Context(), s, "new/key", nil); err == nil {
				winners.Add(1)
			} else {
				assert.ErrorIs(t, err, fs.ErrExist)
			}
		})
	}
	writers.Wait()
	assert.EqualValues(t, 1, winners.Load())
}

func keysStayInside(t *testing.T, s store.Store) {
	for _, key := range []string{"../out", "/abs", "a/../../out", ""} {
		assert.ErrorIs(t, store.Put(t.Context(), s, key, nil), fs.ErrInvalid, key)
		assert.ErrorIs(t, s.Delete(t.Context(), key), fs.ErrInvalid, key)
	}
}

func getEachKeepsOrder(t *testing.T, s store.Store) {
	var keys, want, got []string
	for i := range 100 {
		keys, want = append(keys, fmt.Sprint(i)), append(want, fmt.Sprint(i*i))
		if i == 60 {
			want[i] = "missing"
		} else {
			require.NoError(t, store.Put(t.Context(), s, keys[i], []byte(want[i])))
		}
	}
	for data, err := range store.GetEach(t.Context(), s, slices.Values(keys)) {
		if errors.Is(err, fs.ErrNotExist) {
			data = []byte("missing")
		}
		got = append(got, string(data))
	}
	assert.Equal(t, want, got)
}

func keysAreAnyText(t *testing.T, s store.Store) {
	keys := []string{"a/date=2026-06-01/x@y+z", "a/é %2F?#&<>", "ab/c"}
	for _, key := range keys {
		require.NoError(t, store.Put(t.Context(), s, key, []byte(key)))
		requireContent(t, s, key, []byte(key))
	}
	assert.Equal(t, keys[:2], list(t, s, "a"))
	assert.Equal(t, keys, list(t, s, "."))
}

func filesOfAnySizeComeBack(t *testing.T, s store.Store) {
	for _, size := range []int{0, 1, 4<<20 + 1, inParts} {
		key, data := fmt.Sprint(size), noise(size)
		require.NoError(t, store.Write(t.Context(), s, key, func(w io.Writer) error {
			_, err := io.Copy(w, io.LimitReader(bytes.NewReader(data), int64(size))) // a piece at a time
			return err
		}))
		assert.ErrorIs(t, store.Put(t.Context(), s, key, data), fs.ErrExist, "even with the same content")
		assert.ErrorIs(t, store.Put(t.Context(), s, key, []byte("other")), fs.ErrExist)
		requireContent(t, s, key, data)
		info, err := s.Stat(t.Context(), key)
		require.NoError(t, err)
		assert.EqualValues(t, size, info.Size)
		assert.WithinDuration(t, time.Now(), info.Written, time.Hour)
	}
}

func rangesEndWithTheFile(t *testing.T, s store.Store) {
	require.NoError(t, store.Put(t.Context(), s, "digits", []byte("0123456789")))
	for at, want := range map[[2]int64]string{{0, 1}: "0", {0, 0}: "", {3, 0}: "", {3, 4}: "3456", {8, 5}: "89", {10, 1}: "", {99, 1}: ""} {
		file, err := s.OpenRange(t.Context(), "digits", at[0], at[1])
		require.NoError(t, err, at)
		got, err := io.ReadAll(store.Reader(file))
		require.NoError(t, errors.Join(err, file.Close()))
		assert.Equal(t, want, string(got), at)
		assert.EqualValues(t, len(want), file.Size(), at)
	}
	_, err := s.OpenRange(t.Context(), "missing", 0, 1)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
