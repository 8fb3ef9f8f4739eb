// Package arena lends each running task one large block of memory.
//
// Blocks lie outside Go's heap, so the collector leaves no headroom for them,
// and every kind of task reuses the same ones: a process holds no more than its
// workers' budgets. They ask for huge pages, as tasks probe them at random.
package arena

import (
	"fmt"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Arena hands out the parts of a block in turn. Only what is touched is resident.
type Arena struct {
	block []byte
	used  int
}

// alignment is that of every slice: a cache line.
const alignment = 64

// idleTime is how long returned blocks wait for another task.
const idleTime = 2 * time.Second

var pool struct {
	sync.Mutex
	idle  [][]byte
	timer *time.Timer
}

// Borrow returns an arena of size bytes. Defer its Return.
func Borrow(size int64) (*Arena, error) {
	pool.Lock()
	defer pool.Unlock()
	if i := slices.IndexFunc(pool.idle, func(block []byte) bool { return int64(cap(block)) >= size }); i >= 0 {
		block := pool.idle[i]
		pool.idle = slices.Delete(pool.idle, i, i+1)
		return &Arena{block: block[:size]}, nil
	}
	unmapIdle()
	block, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("reserve %d bytes of memory: %w", size, err)
	}
	preferHugePages(block)
	return &Arena{block: block}, nil
}

// Return gives the arena back. No slice of it may be used again.
func (a *Arena) Return() {
	pool.Lock()
	defer pool.Unlock()
	pool.idle, a.block = append(pool.idle, a.block[:cap(a.block)]), nil
	if pool.timer == nil {
		pool.timer = time.AfterFunc(idleTime, func() {
			pool.Lock()
			defer pool.Unlock()
			unmapIdle()
		})
	}
	pool.timer.Reset(idleTime)
}

func unmapIdle() {
	for _, block := range pool.idle {
		_ = unix.Munmap(block) // fails only for a block that is not mapped
	}
	pool.idle = nil
}

// Free returns how many bytes are left.
func (a *Arena) Free() int { return max(0, len(a.block)-a.used) }

// Make returns an empty slice with room for n values, whose type must hold no
// pointers. What lies past its length is not zeroed. If the arena is used up,
// the slice is on the heap.
func Make[T any](a *Arena, n int) []T {
	size := n * int(unsafe.Sizeof(*new(T)))
	if size == 0 || size > a.Free() {
		return make([]T, 0, n)
	}
	start := unsafe.Pointer(&a.block[a.used])
	a.used += (size + alignment - 1) / alignment * alignment
	return unsafe.Slice((*T)(start), n)[:0]
}
