package scheduler

import (
	"context"
	"slices"
	"sync"

	"example.com/sprocket/scheduler/internal/state"
)

const (
	pageSteps = 256
	// pageGap is the longest time, in seconds, that a page skips between two
	// steps, so that reading it costs the run's window and not the history.
	pageGap = 24 * 60 * 60
)

// page is the records of neighbouring steps, read in one query when the first
// is wanted. A record that has since changed only makes a claim fail.
type page struct {
	span state.Span

	mu      sync.Mutex
	records map[state.Key]state.Record
}

// paginate gives pages to one task's steps, which are in order of interval.
func paginate(nodes []*node) {
	for chunk := range slices.Chunk(nodes, pageSteps) {
		var current *page
		var end int64
		for _, n := range chunk {
			key := n.step.key()
			if current == nil || key.Start > end+pageGap {
				current = &page{span: state.Span{DAG: key.DAG, Task: key.Task, First: key.Start}}
			}
			n.page, current.span.Last, end = current, key.Start, key.End
		}
	}
}

// record returns a step's record: from its page the first time, and afterwards
// as it is now.
func (e *Engine) record(ctx context.Context, n *node) (state.Record, error) {
	key, p := n.step.key(), n.page
	if p == nil {
		return e.state.Get(ctx, key)
	}
	n.page = nil
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.records == nil {
		var err error
		if p.records, err = e.state.Read(ctx, p.span); err != nil {
			return state.Record{}, err
		}
	}
	return p.records[key], nil
}
