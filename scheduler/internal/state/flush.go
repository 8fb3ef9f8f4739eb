package state

import (
	"context"
	"errors"
	"os"
	"sync"
)

// flusher syncs SQLite's write-ahead log behind transactions that did not wait for
// that. SQLite locks other files, so opening and closing this one disturbs nothing.
type flusher struct {
	path string

	mu            sync.Mutex
	wanted, going bool
	done          sync.WaitGroup
	err           error // for good: the system may have dropped what it could not write
}

func (f *flusher) locate(ctx context.Context, s *session) error {
	return s.find(ctx, `SELECT file || '-wal' FROM pragma_database_list WHERE name = 'main'`, nil, []any{&f.path})
}

// start begins a sync of all that has been written.
func (f *flusher) start() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.wanted = true; !f.going {
		f.going = true
		f.done.Go(f.run)
	}
}

func (f *flusher) run() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.wanted && f.err == nil {
		f.wanted = false
		f.mu.Unlock()
		file, err := os.OpenFile(f.path, os.O_WRONLY, 0)
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		f.mu.Lock()
		f.err = err
	}
	f.going = false
}

func (f *flusher) fault() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}
