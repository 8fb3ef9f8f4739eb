package store

import (
	"context"
	"iter"
	"sync"
)

// maxAhead is how many files [GetEach] reads at once.
const maxAhead = 16

// GetEach yields whole files, or why they cannot be had, in the order of their
// keys. Each is good until the next. It reads ahead, the further the longer it
// goes on, because small files cost far more to wait for than to read.
func GetEach(ctx context.Context, s Store, keys iter.Seq[string]) iter.Seq2[[]byte, error] {
	type fetch struct {
		done sync.WaitGroup
		data []byte
		err  error
	}
	return func(yield func([]byte, error) bool) {
		var queue []*fetch
		defer func() {
			for _, f := range queue {
				f.done.Wait()
			}
		}()
		// next yields the oldest fetch and returns it, for its buffer.
		next := func() (f *fetch, more bool) {
			f, queue = queue[0], queue[1:]
			f.done.Wait()
			return f, yield(f.data, f.err)
		}

		spare, yielded := new(fetch), 0
		for key := range keys {
			f := spare
			f.done.Go(func() { f.data, f.err = get(ctx, s, key, f.data) })
			if queue = append(queue, f); len(queue) <= min(yielded, maxAhead-1) {
				spare = new(fetch)
				continue
			}
			var more bool
			if spare, more = next(); !more {
				return
			}
			yielded++
		}
		for more := true; more && len(queue) > 0; {
			_, more = next()
		}
	}
}
