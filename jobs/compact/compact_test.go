package compact_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/compact"
	"example.com/sprocket/warehouse/arrivals"
)

const hour = adlog.Hour(494_000)

type logs struct {
	*testing.T
	files  store.Folder
	index  *arrivals.Index
	random *rand.Rand
}

func newLogs(t *testing.T, source sqldb.Source) *logs {
	l := &logs{T: t, files: store.Folder(t.TempDir()), random: rand.New(rand.NewPCG(1, 2))}
	source.File = filepath.Join(t.TempDir(), "state.db")
	var err error
	l.index, err = arrivals.Open(t.Context(), source, l.files)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, l.index.Close()) })
	return l
}

func (l *logs) arrive(kind journal.Kind, hour adlog.Hour, records int) journal.Arrival {
	batch := journal.NewMemoryBatch()
	w := batch.NewWriter()
	for range records {
		id := fmt.Append(nil, l.random.Uint64())
		require.NoError(l, w.Add(&adlog.Record{Transaction: id, Context: adlog.Context{RequestTime: hour.Start(), Viewer: l.random.Uint64()}}))
	}
	require.NoError(l, w.Flush())
	arrival, err := batch.Commit(l.Context(), l.files, journal.Source{Kind: kind, Name: "east"})
	require.NoError(l, err)
	return arrival
}

func (l *logs) run(files store.Store) (compact.Result, error) {
	return compact.Run(l.Context(), files, l.index, (hour + 1).Start().Time())
}

func (l *logs) compact() compact.Result {
	result, err := l.run(l.files)
	require.NoError(l, err)
	return result
}

// content is all that a reader of the hour can tell.
type content struct {
	segments      []journal.Segment
	ids           []string
	damaged, lost int64
}

func (l *logs) read() (c content) {
	require.NoError(l, l.index.Sync(l.Context()))
	segments, err := l.index.Segments(l.Context(), hour)
	require.NoError(l, err)
	damage, err := journal.Read(l.Context(), l.files, segments, func(block *adlog.Block) error {
		for _, id := range block.Transactions() {
			c.ids = append(c.ids, id.String())
		}
		return nil
	})
	require.NoError(l, err)
	for _, d := range damage {
		c.damaged, c.lost = c.damaged+d.Stretch.Length, c.lost+d.Lost
	}
	c.segments = journal.Unmoved(segments)
	return c
}

// collect deletes all garbage, and returns how many files the hour has left.
func (l *logs) collect() int {
	later := time.Now().Add(48 * time.Hour)
	require.NoError(l, journal.Collect(l.Context(), l.files, later))
	require.NoError(l, l.index.Sync(l.Context()))
	retired, err := l.index.Retired(l.Context(), later)
	require.NoError(l, err)
	require.NoError(l, l.index.Delete(l.Context(), retired))
	left, err := os.ReadDir(l.files.Path(journal.HourFolder(hour)))
	require.NoError(l, err)
	return len(left)
}

func TestCompactionChangesNothingThatAReaderSees(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) { changesNothing(newLogs(t, source)) })
}

func changesNothing(l *logs) {
	var small []journal.Arrival
	for _, kind := range []journal.Kind{journal.Server, journal.Import, journal.Server, journal.Server, journal.Server} {
		small = append(small, l.arrive(kind, hour, 10))
	}
	large := l.arrive(journal.Server, hour, 30_000)
	for range 2 {
		l.arrive(journal.Server, hour, 10)
		l.arrive(journal.Server, hour+1, 10) // which is open
	}
	require.NoError(l, os.Truncate(l.files.Path(small[2].Segments[0].Key), 50))
	require.NoError(l, os.WriteFile(l.files.Path(small[3].Segments[0].Key), make([]byte, 999), 0o600))
	before := l.read()
	require.EqualValues(l, 20, before.lost)
	_, position, err := l.index.Since(l.Context(), "")
	require.NoError(l, err)

	assert.Equal(l, compact.Result{Hours: 1, From: 7, To: 2}, l.compact())
	assert.Zero(l, l.compact())
	assert.Equal(l, 3, l.collect())
	assert.FileExists(l, l.files.Path(large.Segments[0].Key))
	assert.Equal(l, before, l.read())
	changed, position, err := l.index.Since(l.Context(), position)
	require.NoError(l, err)
	assert.Empty(l, changed)

	l.arrive(journal.Server, hour, 10)
	l.arrive(journal.Server, hour, 10)
	before = l.read()
	assert.Equal(l, compact.Result{Hours: 1, From: 3, To: 1}, l.compact(), "late files join the last small one")
	assert.Equal(l, 3, l.collect())
	assert.Equal(l, before, l.read())

	_, err = l.index.Withdraw(l.Context(), []int64{small[1].Number}, "")
	require.NoError(l, err)
	_, err = l.index.Withdraw(l.Context(), []int64{small[1].Number}, "")
	require.ErrorContains(l, err, "withdrawn already")
	assert.Equal(l, append(before.ids[:10], before.ids[20:]...), l.read().ids)
	changed, _, err = l.index.Since(l.Context(), position)
	require.NoError(l, err)
	assert.Equal(l, []adlog.Hour{hour}, changed)

	seen, err := l.index.Position(l.Context())
	require.NoError(l, err)
	require.NoError(l, journal.Expire(l.Context(), l.files, journal.Hours{Before: hour + 1}, seen))
	late := l.arrive(journal.Server, hour, 1)
	assert.Equal(l, 1, l.collect())
	_, err = l.index.Segments(l.Context(), hour)
	require.ErrorIs(l, err, arrivals.ErrFrozen)
	aside, err := l.index.SetAside(l.Context())
	require.NoError(l, err)
	require.Len(l, aside, 1)
	assert.Equal(l, late.Number, aside[0].Arrival)
}

// hooked calls a function before each write or deletion, which fails if that does.
type hooked struct {
	store.Store
	before func() error
}

func (h hooked) Create(ctx context.Context, key string) (store.Writer, error) {
	if err := h.before(); err != nil {
		return nil, err
	}
	return h.Store.Create(ctx, key)
}

func (h hooked) Delete(ctx context.Context, key string) error {
	if err := h.before(); err != nil {
		return err
	}
	return h.Store.Delete(ctx, key)
}

func TestAnythingMayHappenAtEachStepOfACompaction(t *testing.T) {
	for name, event := range map[string]func(l *logs, first bool) error{
		"a kill": func(*logs, bool) error { return errors.New("killed") },
		"a late arrival": func(l *logs, first bool) error {
			if first {
				l.arrive(journal.Server, hour, 1)
			}
			return nil
		},
		"another compactor": func(l *logs, _ bool) error {
			l.compact()
			return nil
		},
	} {
		for step, reached := int64(1), true; reached; step++ {
			l := newLogs(t, sqldb.Source{})
			for range 3 {
				l.arrive(journal.Server, hour, 2)
			}
			before := l.read()
			var steps atomic.Int64
			var one sync.Mutex
			_, err := l.run(hooked{l.files, func() error {
				one.Lock()
				defer one.Unlock()
				if now := steps.Add(1); now >= step {
					return event(l, now == step)
				}
				return nil
			}})
			if reached = steps.Load() >= step; name != "a kill" {
				require.NoError(t, err, name)
			}
			assert.Equal(t, before.ids, l.read().ids[:6], "%s at step %d", name, step)
			l.compact()
			files, after := l.collect(), l.read()
			assert.Equal(t, before.ids, after.ids[:6])
			assert.Equal(t, 1+len(after.segments[3:]), files, "%s at step %d", name, step)
		}
	}
}
