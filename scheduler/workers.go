package scheduler

import (
	"slices"
	"sync"

	"example.com/sprocket/scheduler/internal/fair"
)

// workers is a number of slots that this process's requests share.
type workers struct {
	mu      sync.Mutex
	free    int
	waiting []*ticket
	places  []*fair.Place // of those waiting
}

// ticket is a place in the queue for a worker, and then the worker.
type ticket struct {
	from     *workers
	priority int
	granted  chan struct{}
}

func (w *workers) enter(place fair.Place) *ticket {
	t := &ticket{from: w, priority: place.Priority, granted: make(chan struct{})}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting, w.places = append(w.waiting, t), append(w.places, &place)
	w.grant()
	return t
}

// leave gives up the worker or the place.
func (t *ticket) leave() {
	w := t.from
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.Index(w.waiting, t); i >= 0 {
		w.remove(i)
		return
	}
	w.free++
	w.grant()
}

func (w *workers) grant() {
	for ; w.free > 0 && len(w.waiting) > 0; w.free-- {
		next := fair.Next(w.places)
		close(w.waiting[next].granted)
		w.remove(next)
	}
}

func (w *workers) remove(i int) {
	w.waiting, w.places = slices.Delete(w.waiting, i, i+1), slices.Delete(w.places, i, i+1)
}
