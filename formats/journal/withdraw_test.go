package journal

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/internal/store"
)

const someHour = adlog.Hour(494_000)

func commit(t *testing.T, files store.Store, kind Kind) (Arrival, error) {
	batch := NewMemoryBatch()
	w := batch.NewWriter()
	require.NoError(t, w.Add(&adlog.Record{Transaction: []byte("t"), Context: adlog.Context{RequestTime: someHour.Start()}}))
	require.NoError(t, w.Flush())
	return batch.Commit(t.Context(), files, Source{Kind: kind, Name: "east"})
}

func counting(t *testing.T, files store.Store) (segments []Segment) {
	for entry, err := range Entries(t.Context(), files, 0) {
		require.NoError(t, err)
		for _, s := range entry.Segments {
			s.Arrival = entry.Number
			segments = append(segments, s)
		}
		for _, withdrawn := range entry.Withdraws {
			segments = slices.DeleteFunc(segments, func(s Segment) bool { return s.Arrival == withdrawn.Number })
		}
	}
	_, err := Read(t.Context(), files, segments, func(*adlog.Block) error { return nil })
	require.NoError(t, err)
	return segments
}

func TestOnlyImportsAreWithdrawnAndOnlyOnce(t *testing.T) {
	files := store.Folder(t.TempDir())
	for _, kind := range []Kind{Import, Server, Import} {
		_, err := commit(t, files, kind)
		require.NoError(t, err)
	}
	_, err := Withdraw(t.Context(), files, []int64{1, 2}, "", 0)
	require.ErrorContains(t, err, "the log of the server east")
	_, err = Withdraw(t.Context(), files, []int64{1, 9}, "", 0)
	require.ErrorContains(t, err, "there is no import 9")
	all := counting(t, files)
	require.Len(t, all, 3)

	var racers sync.WaitGroup
	var won atomic.Int32
	for range 4 {
		racers.Go(func() {
			if _, err := Withdraw(t.Context(), files, []int64{1}, "", 0); err == nil {
				won.Add(1)
			}
		})
	}
	racers.Wait()
	assert.EqualValues(t, 1, won.Load())
	assert.Equal(t, all[1:], counting(t, files))
}

// meddler acts once, before the first file below a folder is made or deleted.
type meddler struct {
	store.Store
	beforeCreating, beforeDeleting string
	act                            func() error
}

func (m *meddler) meddle(folder, key string) (err error) {
	if act := m.act; folder != "" && strings.HasPrefix(key, folder) && act != nil {
		m.act = nil
		return act()
	}
	return nil
}

func (m *meddler) Create(ctx context.Context, key string) (store.Writer, error) {
	if err := m.meddle(m.beforeCreating, key); err != nil {
		return nil, err
	}
	return m.Store.Create(ctx, key)
}

func (m *meddler) Delete(ctx context.Context, key string) error {
	if err := m.meddle(m.beforeDeleting, key); err != nil {
		return err
	}
	return m.Store.Delete(ctx, key)
}

func TestWhatAKilledImportLeftIsCollected(t *testing.T) {
	files, later, killed := store.Folder(t.TempDir()), time.Now().Add(Patience+time.Hour), errors.New("killed")
	stored := func(folder string) (n int) {
		for _, err := range files.List(t.Context(), folder) {
			require.NoError(t, err)
			n++
		}
		return n
	}
	_, err := commit(t, &meddler{Store: files, beforeCreating: "logs/journal", act: func() error { return killed }}, Import)
	require.ErrorIs(t, err, killed)
	_, err = commit(t, &meddler{Store: files, beforeDeleting: pendingFolder, act: func() error { return killed }}, Import)
	require.NoError(t, err, "this one died after its entry")

	require.NoError(t, Collect(t.Context(), files, time.Now()))
	assert.Equal(t, 2, stored(HourFolder(someHour)), "they may still be running")
	require.NoError(t, Collect(t.Context(), files, later))
	assert.Equal(t, 1, stored(HourFolder(someHour)))
	assert.Zero(t, stored(pendingFolder))
	assert.Len(t, counting(t, files), 1)

	// One that wakes up after it was taken for dead must not name segments that are gone.
	for _, stalledAt := range []string{HourFolder(someHour), "logs/journal"} {
		_, err = commit(t, &meddler{Store: files, beforeCreating: stalledAt, act: func() error { return Collect(t.Context(), files, later) }}, Import)
		require.ErrorIs(t, err, errAbandoned)
		assert.Len(t, counting(t, files), 1)
		assert.Equal(t, 1, stored(HourFolder(someHour)))
	}
}
