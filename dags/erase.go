package dags

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"example.com/sprocket/adserve/cache"
	"example.com/sprocket/adserve/capping"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/erase"
	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/query"
)

// Erase removes some viewers' hashes from the cache and from all that is stored.
func (p *Pipeline) Erase(ctx context.Context, request erase.Request, now time.Time) (erase.Result, error) {
	// First, as nothing that could resume an erasure knows the hashes or the ids.
	if err := p.env.forgetHistories(request.Hashes); err != nil {
		return erase.Result{}, fmt.Errorf("delete frequency caps' histories: %w", err)
	}
	if err := p.queries.Erase(ctx, request.IDs...); err != nil {
		return erase.Result{}, fmt.Errorf("delete from the query log: %w", err)
	}
	return p.erasing(ctx, time.Hour, func(ctx context.Context, job erase.Job) (erase.Result, error) { return job.Erase(ctx, request, now) })
}

// SweepErasures finishes the open erasures, takes their viewers out of what has arrived since, and closes those that are due.
func (p *Pipeline) SweepErasures(ctx context.Context, now time.Time) (erase.Result, error) {
	return p.erasing(ctx, 10*time.Second, func(ctx context.Context, job erase.Job) (erase.Result, error) { return job.Sweep(ctx, now) })
}

func (p *Pipeline) sweepErasures(ctx context.Context, log io.Writer) error {
	result, err := p.SweepErasures(ctx, time.Now())
	fmt.Fprintln(log, "files that held an erased viewer:", result.Logs+result.Warehouse+result.Forecast)
	if errors.Is(err, store.ErrPinned) || errors.Is(err, scheduler.ErrBusy) { // the next run goes on
		fmt.Fprintln(log, err)
		return nil
	}
	return err
}

func (p *Pipeline) erasing(ctx context.Context, patience time.Duration, do func(context.Context, erase.Job) (erase.Result, error)) (result erase.Result, _ error) {
	err := p.Exclusively(ctx, "erasure", patience, func(ctx context.Context) (err error) {
		result, err = do(ctx, erase.Job{Node: p.env.node, Index: p.env.arrivals, Tasks: erasingTasks{p}})
		return errors.Join(err, query.RefreshFile(ctx, p.env.node))
	})
	return result, err
}

func (e *env) forgetHistories(hashes []uint64) error {
	if len(e.config.Cache.Memcached) == 0 {
		return nil
	}
	const wait = 30 * time.Second // no viewer is waiting
	shared := cache.NewMemcached(e.config.Cache.Memcached, wait)
	defer shared.Close()
	for _, hash := range hashes {
		if err := shared.Delete(time.Now().Add(wait), capping.Key(hash)); err != nil {
			return err
		}
	}
	return nil
}

// erasingTasks implements [erase.Tasks].
type erasingTasks struct{ *Pipeline }

func (t erasingTasks) Await(ctx context.Context) error {
	return errors.Join(t.Engine.Await(ctx, Warehouse), t.Engine.Await(ctx, Forecast))
}

func (t erasingTasks) Switching(ctx context.Context, do func() error) error {
	return t.Engine.Amend(ctx, loadStep, func([]scheduler.PartResult) error { return do() })
}

func (t erasingTasks) Amend(ctx context.Context, dates []table.Date, copies *erase.Copier) error {
	holds := func(part scheduler.PartResult) bool { return namesAny(part, copies) }
	for _, task := range []string{reduceTask, rollupTask} {
		for _, date := range dates {
			window := scheduler.Interval{Start: date.Midnight().Add(-rollup.MaxOffset), End: (date + 1).Midnight()}
			results, err := t.Results(ctx, Warehouse, task, window)
			if err != nil {
				return err
			}
			for _, result := range results {
				if !slices.ContainsFunc(result.Parts, holds) {
					continue
				}
				if err := t.Engine.Amend(ctx, result.Step, func(parts []scheduler.PartResult) error { return t.amendParts(ctx, task, parts, copies) }); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

var keyInManifest = regexp.MustCompile(generation.Folder + `/[^"]+`)

// namesAny reports whether a part names a file that holds a hash. A frozen hour's does so in its manifest alone.
func namesAny(part scheduler.PartResult, copies *erase.Copier) bool {
	return slices.ContainsFunc(keyInManifest.FindAllString(string(part.Manifest), -1), copies.Holds)
}

func (t erasingTasks) amendParts(ctx context.Context, task string, parts []scheduler.PartResult, copies *erase.Copier) error {
	if task == rollupTask {
		return amendEach(parts, copies, func(m *rollupManifest) (err error) {
			m.Files, err = copies.Tables(ctx, m.Files)
			return err
		})
	}
	return amendEach(parts, copies, func(m *reduceManifest) (err error) {
		if m.Files, err = copies.Tables(ctx, m.Files); err != nil || !copies.Holds(m.FactsFile.Key) {
			return err
		}
		if m.FactsFile, err = copies.Facts(ctx, m.FactsFile); err == nil {
			m.Facts, err = m.FactsFile.ReadIndex(ctx, t.env.files)
		}
		return err
	})
}

// amendEach edits the manifest of each part that names a file with a hash.
func amendEach[M any](parts []scheduler.PartResult, copies *erase.Copier, edit func(*M) error) error {
	for i, part := range parts {
		if !namesAny(part, copies) {
			continue
		}
		manifests, err := manifestsOf[M](parts[i : i+1])
		if err == nil {
			err = edit(&manifests[0])
		}
		if err != nil {
			return err
		}
		parts[i].Manifest = encode(manifests[0])
		for n, key := range part.Files {
			part.Files[n] = copies.Key(key)
		}
	}
	return nil
}
