// Package erase removes viewers' hashes from all that is stored, and changes no total.
//
// Each hash gives way to a random stand-in, the same in every file, so that the
// viewer is still counted once. Files are immutable: one that holds a hash is
// copied, whatever names it is pointed at the copy, and then it is deleted.
//
// An erasure stays open for a while, as servers' logs and ads' beacons may yet bring the
// hash. Until it closes, each [Job.Sweep] gives those the same stand-in. Every step can
// be repeated, so a sweep also finishes an erasure that was killed.
package erase

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/erasure"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/forecast"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/node"
)

// clockSkew is how far the store's clock may be behind this machine's.
const clockSkew = 15 * time.Minute

// Tasks is the pipeline's run state, which names files too.
type Tasks interface {
	// Await returns once the tasks that are running now, and may be reading viewers, have ended.
	Await(ctx context.Context) error
	// Amend points the results that are of some dates at copies, where they name a file that holds a hash.
	Amend(ctx context.Context, dates []table.Date, copies *Copier) error
	// Switching calls do while no load runs, and has any that was planned before plan again.
	Switching(ctx context.Context, do func() error) error
}

// Job erases from one store. Only one may run at a time.
type Job struct {
	Node  *node.Node
	Index *arrivals.Index
	Tasks Tasks
}

// Request is what to erase, and who asks why.
type Request struct {
	Hashes []uint64
	// IDs are those of the viewers that are known by more than their hashes.
	IDs            []string
	Author, Reason string
}

// Result counts the files that held a hash.
type Result struct {
	Logs, Warehouse, Forecast int64
	// Viewers is how many were asked for, and Found how many of those some file held.
	Viewers, Found int
	// Unsettled are log files that a server may be about to enter in the journal. A later sweep takes them.
	Unsettled []string
	// Damaged are files that could not be read whole, and showed no hash in the rest.
	Damaged []string
	// Closes is when the erasure that was asked for will close.
	Closes time.Time
}

// Erase opens an erasure and sweeps.
func (j Job) Erase(ctx context.Context, request Request, now time.Time) (Result, error) {
	s, err := erasure.Read(ctx, j.Node.Store)
	if err != nil {
		return Result{}, err
	}
	found, err := j.survey(ctx, request.Hashes)
	if err != nil {
		return Result{}, err
	}
	// A day is also how long a server may take to enter a file that it has stored.
	closes := now.Add(j.Node.Settings.Warehouse.ExpireAfter + journal.Patience).UTC().Truncate(time.Second)
	open(s, erasure.Entry{ID: rand.Text(), Time: now.UTC(), Author: request.Author, Reason: request.Reason, Viewers: len(found.rivals), Closes: closes}, found)
	if err := s.Save(ctx, j.Node.Store); err != nil {
		return Result{}, err
	}
	w := j.newSweep(s, now)
	err = w.run(ctx)
	for hash := range found.rivals {
		if _, met := w.met.Load(hash); met {
			w.result.Found++
		}
	}
	w.result.Viewers, w.result.Closes = len(found.rivals), closes
	w.result.Damaged = slices.Compact(slices.Sorted(slices.Values(append(w.result.Damaged, found.damaged...))))
	return w.result, err
}

// Sweep erases the viewers of open erasures from what is new since the last, and closes those whose time is up.
func (j Job) Sweep(ctx context.Context, now time.Time) (Result, error) {
	s, err := erasure.Read(ctx, j.Node.Store)
	if err != nil {
		return Result{}, err
	}
	if len(s.Open) == 0 {
		return Result{}, s.ForgetOlder(ctx, j.Node.Store)
	}
	w := j.newSweep(s, now)
	err = w.run(ctx)
	return w.result, err
}

// run goes with the flow of data, so that nothing that is clean is made from something that is not.
func (w *sweep) run(ctx context.Context) error {
	began := time.Now()
	hours, seen, err := w.hoursToSweep(ctx)
	if err != nil {
		return err
	}
	if err := eachHour(ctx, hours, w.sweepHour); err != nil {
		return err
	}
	if err := w.Index.Sync(ctx); err != nil { // so that tasks which start from now on read the copies
		return err
	}
	if err := w.sweepWarehouse(ctx); err != nil {
		return err
	}
	if w.result.Forecast, err = forecast.SwapViewers(ctx, w.files, w.state.Swept, w.swap); err != nil {
		return err
	}
	if err := w.deleteOld(ctx); err != nil {
		return err
	}
	if err := audit(ctx, w.files, w.state); err != nil {
		return err
	}
	w.state.Seen, w.state.Swept, w.state.Hours = seen, began.Add(-clockSkew), w.unsettled
	closeDue(w.state, w.now)
	return w.state.Save(ctx, w.files)
}

func (w *sweep) deleteOld(ctx context.Context) error {
	if len(w.oldLogs)+len(w.holders) == 0 {
		return nil
	}
	if err := store.CheckUnpinned(ctx, w.files); err != nil {
		return err
	}
	for key := range w.holders {
		if err := w.files.Delete(ctx, key); err != nil {
			return err
		}
	}
	return w.Index.Delete(ctx, w.oldLogs)
}

func sortedHours(hours ...[]adlog.Hour) []adlog.Hour {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(hours...))))
}
