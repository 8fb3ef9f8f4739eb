package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

func arrivals(t *testing.T, files store.Store, after int64) (all []Arrival, last error) {
	for arrival, err := range Entries(t.Context(), files, after) {
		if last = err; err == nil {
			all = append(all, arrival)
		}
	}
	return all, last
}

func TestWritersTakeEveryNumberOnce(t *testing.T) {
	files := store.Folder(t.TempDir())
	var writers sync.WaitGroup
	for writer := range 5 {
		writers.Go(func() {
			for i := range 14 {
				assert.NoError(t, record(t.Context(), files, &Arrival{Version: version, ID: fmt.Sprint(writer, "/", i)}))
			}
		})
	}
	writers.Wait()

	all, err := arrivals(t, files, 0)
	require.NoError(t, err)
	ids := map[string]bool{}
	for i, arrival := range all {
		assert.EqualValues(t, i+1, arrival.Number)
		ids[arrival.ID] = true
	}
	assert.Len(t, ids, 70)
	rest, err := arrivals(t, files, 67)
	require.NoError(t, err)
	assert.Equal(t, all[67:], rest)
}

// distant is a store as a far writer sees it: a near one adds an entry during every few of its requests.
type distant struct {
	store.Store
	every int

	mu       sync.Mutex
	requests int
	last     int64
}

func (d *distant) travel(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.requests++; d.requests > 500 {
		return errors.New("starved")
	}
	for d.requests%d.every == 0 {
		d.last++
		if err := store.Put(ctx, d.Store, entryKey(d.last), []byte("{}")); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func (d *distant) Stat(ctx context.Context, key string) (store.Info, error) {
	if err := d.travel(ctx); err != nil {
		return store.Info{}, err
	}
	return d.Store.Stat(ctx, key)
}

func (d *distant) Open(ctx context.Context, key string) (store.File, error) {
	if err := d.travel(ctx); err != nil {
		return nil, err
	}
	return d.Store.Open(ctx, key)
}

func TestAFarWriterIsNotStarvedByNearOnes(t *testing.T) {
	for _, every := range []int{4, 10, 30} {
		files, seen := &distant{Store: store.Folder(t.TempDir()), every: every}, int64(0)
		shipped, imported := Arrival{Version: version, ID: "shipped"}, Arrival{Version: version, ID: "imported"}
		require.NoError(t, record(t.Context(), files, &shipped), every)
		require.NoError(t, recordUnless(t.Context(), files, &imported, 0, func(Arrival) error { seen++; return nil }), every)
		assert.Equal(t, imported.Number-1, seen, "it may object to every entry before its own")
		all, err := arrivals(t, files.Store, 0)
		require.NoError(t, err)
		assert.Equal(t, []string{"shipped", "imported"}, []string{all[shipped.Number-1].ID, all[imported.Number-1].ID})
	}
}

func TestLostEntriesAreNeitherTakenForTheEndNorReplaced(t *testing.T) {
	for _, c := range []struct{ first, last, entries int64 }{{1, 1, 4}, {3, 3, 4}, {2, 3, 6}, {3, 6, 7}, {1, 20, 26}} {
		files := store.Folder(t.TempDir())
		for number := int64(1); number <= c.entries; number++ {
			if number < c.first || number > c.last {
				require.NoError(t, store.Put(t.Context(), files, entryKey(number), []byte("{}")))
			}
		}
		next := Arrival{Version: version}
		require.NoError(t, record(t.Context(), files, &next))
		assert.Equal(t, c.entries+1, next.Number, c)
		_, err := arrivals(t, files, 0)
		assert.ErrorContains(t, err, entryKey(c.first)+" is missing", c)
	}
}

func TestANewerEntryIsRefused(t *testing.T) {
	files := store.Folder(t.TempDir())
	require.NoError(t, record(t.Context(), files, &Arrival{Version: version + 1}))
	_, err := arrivals(t, files, 0)
	assert.ErrorIs(t, err, frame.ErrNewer)
}

func TestABatchIsFiledByRequestHour(t *testing.T) {
	files := store.Folder(t.TempDir())
	batch, err := NewBatch(t.TempDir())
	require.NoError(t, err)
	defer batch.Close()
	w := batch.NewWriter()
	const records = 400_000 // enough to cut an hour, and to fill the writer's memory
	for i := range records {
		hour := adlog.Hour(494_000 + min(i%3, 1))
		require.NoError(t, w.Add(&adlog.Record{
			Transaction: fmt.Append(nil, i), Context: adlog.Context{RequestTime: hour.Start(), Viewer: uint64(i) * uint64(i) * 0x9e3779b97f4a7c15},
		}))
	}
	require.NoError(t, w.Flush())
	assert.NoDirExists(t, files.Path("logs"), "nothing is stored before the commit")
	arrival, err := batch.Commit(t.Context(), files, Source{Kind: Server, Name: "east-1"})
	require.NoError(t, err)
	assert.Greater(t, len(arrival.Segments), 2)
	assert.Regexp(t, `^logs/2026-05-10/08/east-1-\w+-0\.log$`, arrival.Segments[0].Key)

	byHour := map[adlog.Hour]int{}
	damage, err := Read(t.Context(), files, arrival.Segments, func(block *adlog.Block) error {
		byHour[block.Hour()] += block.Len()
		return nil
	})
	require.NoError(t, err)
	assert.Empty(t, damage)
	assert.Equal(t, map[adlog.Hour]int{494_000: 133_334, 494_001: 266_666}, byHour)

	arrival.Segments[0].Records++
	_, err = Read(t.Context(), files, arrival.Segments, func(*adlog.Block) error { return nil })
	assert.ErrorContains(t, err, "but the journal says")
}

func TestAServerThatStoodStillNamesNoSegment(t *testing.T) {
	arrival := Arrival{Time: time.Now().Add(-Patience), Segments: []Segment{{Key: "collected"}}}
	require.ErrorIs(t, record(t.Context(), store.Folder(t.TempDir()), &arrival), errStalled)
}
