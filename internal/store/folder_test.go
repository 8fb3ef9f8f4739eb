package store_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/internal/store"
)

func list(t *testing.T, s store.Store, folder string) (keys []string) {
	for info, err := range s.List(t.Context(), folder) {
		require.NoError(t, err)
		keys = append(keys, info.Key)
	}
	slices.Sort(keys)
	return keys
}

func TestAFileAppearsWholeOrNotAtAll(t *testing.T) {
	s := store.Folder(t.TempDir())
	failure := errors.New("no more")
	err := store.Write(t.Context(), s, "a/b/c", func(w io.Writer) error {
		fmt.Fprint(w, "half")
		_, err := s.Stat(t.Context(), "a/b/c")
		assert.ErrorIs(t, err, fs.ErrNotExist)
		assert.Len(t, list(t, s, "a"), 1, "what a killed writer leaves can be found")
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

func TestOneWriterWinsAKey(t *testing.T) {
	s := store.Folder(t.TempDir())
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

func TestKeysStayInTheFolder(t *testing.T) {
	s := store.Folder(t.TempDir())
	for _, key := range []string{"../out", "/abs", "a/../../out", ""} {
		assert.ErrorIs(t, store.Put(t.Context(), s, key, nil), fs.ErrInvalid, key)
		assert.ErrorIs(t, s.Delete(t.Context(), key), fs.ErrInvalid, key)
	}
}

func TestGetEachKeepsOrder(t *testing.T) {
	s := store.Folder(t.TempDir())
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
