package feedback

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"sync"
	"time"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/store"
)

// view is a ledger, and where in the store its counts came from.
type view struct {
	settled  fleet.Settled // less its tallies
	position int64         // in the journal

	mu        sync.Mutex // never held while the store is waited for
	ledger    *decision.Ledger
	unshipped map[string]*logFile // by name
	shipped   map[string]bool
}

// logFile is what the ledger has of a file that is still on a server's disk.
type logFile struct {
	tally fleet.Tally
	// post is the number of the post that the tally is from, or 0 if the file is this server's.
	post int64
}

func newView(now time.Time) *view {
	return &view{ledger: decision.NewLedger(now), unshipped: map[string]*logFile{}, shipped: map[string]bool{}}
}

// loadView starts from the warehouse's counts.
func loadView(ctx context.Context, files store.Store, board *fleet.Board, s *snapshot.Snapshot, now time.Time) (*view, error) {
	settled, err := fleet.LatestSettled(ctx, files)
	if err != nil {
		return nil, err
	}
	v := newView(now)
	v.ledger.AddSettled(s, settled.Old, 1)
	v.ledger.AddSettled(s, settled.Recent, 1)
	settled.Old, settled.Recent = fleet.Tally{}, fleet.Tally{}
	v.settled, v.position = settled, settled.After
	posts, err := board.Read(ctx)
	if err != nil {
		return nil, err
	}
	return v, v.update(ctx, files, posts, s, journal.Entries)
}

// arrivalsAfter yields the arrivals after a number.
type arrivalsAfter func(ctx context.Context, files store.Store, after int64) iter.Seq2[journal.Arrival, error]

// nextArrivals is [journal.Entries] for a few, without its many probes for a gap at the end.
func nextArrivals(ctx context.Context, files store.Store, after int64) iter.Seq2[journal.Arrival, error] {
	return func(yield func(journal.Arrival, error) bool) {
		for number := after + 1; ; number++ {
			arrival, err := journal.Entry(ctx, files, number)
			if errors.Is(err, fs.ErrNotExist) || !yield(arrival, err) || err != nil {
				return
			}
		}
	}
}

// update reads the journal after the posts were read. A post is withdrawn only
// once its file is in the journal, so no file can be missed in both.
func (v *view) update(ctx context.Context, files store.Store, posts []fleet.Post, s *snapshot.Snapshot, arrivals arrivalsAfter) error {
	var keys, names []string
	var numbers []int64
	last := v.position
	for arrival, err := range arrivals(ctx, files, v.position) {
		if err != nil {
			return err
		}
		for _, name := range arrival.Source.Files {
			keys, names, numbers = append(keys, fleet.TallyKey(name)), append(names, name), append(numbers, arrival.Number)
		}
		last = arrival.Number
	}
	i := 0
	for tally, err := range fleet.ReadTallies(ctx, files, keys) {
		if err != nil {
			return err
		}
		v.addShipped(s, numbers[i], names[i], tally)
		i++
	}
	v.position = last
	return v.mirror(s, posts)
}

// addShipped takes a whole file in place of what was known of it.
func (v *view) addShipped(s *snapshot.Snapshot, arrival int64, name string, tally fleet.Tally) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.shipped[name] { // by a server that died before it could delete the file
		return
	}
	v.shipped[name] = true
	v.drop(s, name)
	for cell, counts := range tally.Ads {
		if v.ledger.AddRecent(cell, counts, 1); !v.settled.Covers(arrival, cell.Minute.Hour()) {
			v.ledger.AddFinal(s, cell, counts, 1)
		}
	}
	for period, requests := range tally.Requests {
		if !v.settled.Covers(arrival, period.Hour) {
			v.ledger.AddRequests(period, requests)
		}
	}
}

// mirror makes the other servers' unshipped files those that are posted.
func (v *view) mirror(s *snapshot.Snapshot, posts []fleet.Post) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	posted := map[string]bool{}
	for _, post := range posts {
		name := string(post.From)
		posted[name] = true
		if known := v.unshipped[name]; v.shipped[name] || known != nil && (known.post == 0 || known.post >= post.Number) {
			continue
		}
		// What a damaged post had comes with the next one, or when its file is shipped.
		if tally, err := fleet.DecodeTally(post.Data); err == nil {
			v.replace(s, name, &logFile{tally, post.Number})
		} else if errors.Is(err, frame.ErrNewer) {
			return fmt.Errorf("the counts of %s: %w", name, err)
		}
	}
	for name, file := range v.unshipped {
		if file.post != 0 && !posted[name] {
			v.drop(s, name)
		}
	}
	return nil
}

// replace adds only what has grown, as most of a post is as in the one before. The caller holds mu.
func (v *view) replace(s *snapshot.Snapshot, name string, file *logFile) {
	var known fleet.Tally
	if old := v.unshipped[name]; old != nil {
		known = old.tally
	}
	v.ledger.Add(s, file.tally.Since(known), 1)
	v.unshipped[name] = file
}

// addOwn adds new records of one of this server's files. The caller holds mu.
func (v *view) addOwn(s *snapshot.Snapshot, name string, more fleet.Tally) {
	if v.shipped[name] {
		return
	}
	if known := v.unshipped[name]; known == nil || known.post != 0 {
		v.drop(s, name)
		v.unshipped[name] = new(logFile)
	}
	v.unshipped[name].tally.Add(more)
	v.ledger.Add(s, more, 1)
}

// drop takes an unshipped file out of the ledger. The caller holds mu.
func (v *view) drop(s *snapshot.Snapshot, name string) {
	if file := v.unshipped[name]; file != nil {
		v.ledger.Add(s, file.tally, -1)
		delete(v.unshipped, name)
	}
}
