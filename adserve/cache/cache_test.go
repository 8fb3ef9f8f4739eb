package cache

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/memcached"
	"example.com/sprocket/internal/config"
)

func patiently() time.Time { return time.Now().Add(time.Minute) }

func open(t *testing.T, servers ...*memcached.Server) Cache {
	settings := config.Cache{Memory: 1 << 20, Wait: time.Minute}
	for _, s := range servers {
		settings.Memcached = append(settings.Memcached, s.Addr)
	}
	c := Open(settings)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func each(t *testing.T, test func(*testing.T, Cache)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) { test(t, open(t)) })
	t.Run("memcached", func(t *testing.T) { test(t, open(t, memcached.Start(t), memcached.Start(t))) })
}

func get(t *testing.T, c Cache, key string) Entry {
	entry, err := c.Get(patiently(), key)
	require.NoError(t, err)
	return entry
}

func TestASwapNeedsTheVersionThatWasRead(t *testing.T) {
	each(t, func(t *testing.T, c Cache) {
		assert.Zero(t, get(t, c, "k"))
		require.ErrorIs(t, c.Swap(patiently(), "k", 7, []byte("gone"), time.Hour), ErrChanged)
		require.NoError(t, c.Swap(patiently(), "k", 0, []byte("a\r\nEND\r\n"), time.Hour))
		require.ErrorIs(t, c.Swap(patiently(), "k", 0, []byte("second"), time.Hour), ErrChanged)
		first := get(t, c, "k")
		assert.Equal(t, "a\r\nEND\r\n", string(first.Value))

		require.NoError(t, c.Set(patiently(), "k", nil, time.Hour))
		require.ErrorIs(t, c.Swap(patiently(), "k", first.Version, []byte("stale"), time.Hour), ErrChanged)
		require.NoError(t, c.Swap(patiently(), "k", get(t, c, "k").Version, []byte("b"), time.Hour))
		assert.Equal(t, "b", string(get(t, c, "k").Value))
	})
}

func TestConcurrentSwapsLoseNothing(t *testing.T) {
	each(t, func(t *testing.T, c Cache) {
		var writers sync.WaitGroup
		for range mostCalls + 16 {
			writers.Go(func() {
				for err := ErrChanged; errors.Is(err, ErrChanged); {
					old, _ := c.Get(patiently(), "k")
					n, _ := strconv.Atoi(string(old.Value))
					err = c.Swap(patiently(), "k", old.Version, fmt.Append(nil, n+1), time.Hour)
				}
			})
		}
		writers.Wait()
		assert.Equal(t, strconv.Itoa(mostCalls+16), string(get(t, c, "k").Value))
	})
}

func TestAValueLivesAsLongAsItWasTold(t *testing.T) {
	each(t, func(t *testing.T, c Cache) {
		const day = 24 * time.Hour
		long := []time.Duration{30*day - time.Second, 30 * day, 366 * day, 100 * 366 * day}
		for _, life := range append(long, time.Millisecond) {
			require.NoError(t, c.Set(patiently(), life.String(), []byte("v"), life))
		}
		require.Eventually(t, func() bool { return get(t, c, "1ms").Version == 0 }, time.Minute, 20*time.Millisecond)
		for _, life := range long {
			assert.NotZero(t, get(t, c, life.String()), life)
		}
	})
}

func TestLocalKeepsWithinItsMemoryAndKeepsWhatIsUsed(t *testing.T) {
	const memory = 8 << 20
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before, c := heap(), NewLocal(memory)
	require.NoError(t, c.Set(patiently(), "used", []byte("v"), time.Hour))
	for i := range 200_000 {
		require.NoError(t, c.Set(patiently(), strconv.Itoa(i), make([]byte, 48), time.Hour))
		get(t, c, "used")
	}
	assert.Less(t, heap()-before, memory*5/4)
	assert.NotZero(t, get(t, c, "used"))
	assert.Zero(t, get(t, c, "0"))
}

func TestMemcachedIsGivenUpOnAndTakenBack(t *testing.T) {
	t.Parallel()
	server := memcached.Start(t)
	c := open(t, server)
	awaitValue := func(want string) {
		require.Eventually(t, func() bool {
			entry, err := c.Get(patiently(), "k")
			return err == nil && string(entry.Value) == want
		}, time.Minute, 10*time.Millisecond)
	}
	require.NoError(t, c.Set(patiently(), "k", []byte("v"), time.Hour))

	require.NoError(t, server.Freeze())
	for range 2 * mostCalls {
		_, err := c.Get(time.Now().Add(time.Millisecond), "k")
		require.Error(t, err)
	}
	require.Eventually(t, func() bool {
		_, err := c.Get(time.Now().Add(time.Millisecond), "k")
		return errors.Is(err, errResting)
	}, time.Minute, time.Millisecond, "in the end nobody waits")
	require.NoError(t, server.Thaw())
	awaitValue("v")

	server.Kill()
	require.ErrorContains(t, c.Set(patiently(), "k", nil, time.Hour), server.Addr)
	require.NoError(t, server.Restart())
	awaitValue("")
}

func TestACallLastsAsLongAsItsCallerMayWait(t *testing.T) {
	t.Parallel()
	server := memcached.Start(t)
	c := open(t, server)
	require.NoError(t, server.Freeze())
	time.AfterFunc(callTimeout*3/2, func() { assert.NoError(t, server.Thaw()) })
	assert.NoError(t, c.Set(patiently(), "k", nil, time.Hour))
}

func TestANewNodeTakesOnlyItsShareOfKeys(t *testing.T) {
	before, after := NewMemcached([]string{"a:1", "b:1"}, 0), NewMemcached([]string{"c:1", "b:1", "a:1"}, 0)
	moved := 0
	for i := range 3000 {
		if key := strconv.Itoa(i); before.nodeOf(key).address != after.nodeOf(key).address {
			require.Equal(t, "c:1", after.nodeOf(key).address)
			moved++
		}
	}
	assert.InDelta(t, 1000, moved, 100)
}
