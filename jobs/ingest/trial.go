package ingest

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/mapreduce"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/corrections"
)

// Trial is a dry run: imports that go to a temporary store, and change neither
// the journal, the catalog nor the file of rejects.
type Trial struct {
	// SetAside is how many records Count found to be of frozen hours.
	SetAside int64
	// Missing is what the files so far would add placeholders for.
	Missing Missing

	im       *Importer
	scratch  *store.Scratch
	revision uint32 // the least that the catalog would have by now
}

// StartTrial makes the importer's imports those of a trial, until that is closed.
func (im *Importer) StartTrial() (*Trial, error) {
	scratch, err := store.NewScratch(im.TempDir)
	if err != nil {
		return nil, err
	}
	im.trial = &Trial{Missing: Missing{}, im: im, scratch: scratch}
	return im.trial, nil
}

// Close forgets the trial's imports.
func (t *Trial) Close() error {
	t.im.trial = nil
	return t.scratch.Close()
}

// admit notes what a file would do to the catalog, and returns the store for its records.
func (t *Trial) admit(file *fileImport) store.Store {
	t.Missing.add(file.result.Placeholders)
	t.revision = max(t.revision, file.revision+1)
	return store.Folder(t.scratch.Path)
}

// Month is what a trial adds to the requests of a month in UTC.
type Month struct {
	Start time.Time
	mapreduce.Totals
}

// Count returns, in order, what the trial's imports would add to the warehouse.
// It counts their hours with and without them, so a record that is stored already is a duplicate.
// An hour that is frozen gains nothing.
func (t *Trial) Count(ctx context.Context, settings config.Config) (months []Month, _ error) {
	added, err := t.segmentsByHour(ctx)
	if err != nil {
		return nil, err
	}
	index, err := arrivals.OpenHome(ctx, settings, t.im.Store)
	if err != nil {
		return nil, err
	}
	defer index.Close()
	if err := index.Sync(ctx); err != nil {
		return nil, err
	}
	records, err := corrections.Open(t.im.Store).Records(ctx)
	if err != nil {
		return nil, err
	}
	files, inForce := overlay{t.im.Store, store.Folder(t.scratch.Path)}, records.InForce()
	for _, hour := range slices.Sorted(maps.Keys(added)) {
		stored, err := index.Segments(ctx, hour)
		if errors.Is(err, arrivals.ErrFrozen) {
			t.SetAside += mapreduce.Logs{Segments: added[hour]}.Counts().Records
			continue
		} else if err != nil {
			return nil, err
		}
		count := func(segments []journal.Segment) (mapreduce.Totals, error) {
			logs := mapreduce.Logs{Hour: hour, Segments: segments, ExpireAfter: settings.Warehouse.ExpireAfter}
			return mapreduce.Count(ctx, files, int64(settings.Warehouse.TaskMemory), t.im.TempDir, logs, inForce.Touching(hour))
		}
		before, beforeErr := count(stored)
		after, afterErr := count(slices.Concat(stored, added[hour]))
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return nil, err
		}
		year, month, _ := hour.Start().Time().Date()
		if start := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC); len(months) == 0 || months[len(months)-1].Start != start {
			months = append(months, Month{Start: start})
		}
		months[len(months)-1].AddChange(before, after)
	}
	return months, nil
}

func (t *Trial) segmentsByHour(ctx context.Context) (map[adlog.Hour][]journal.Segment, error) {
	byHour := map[adlog.Hour][]journal.Segment{}
	for arrival, err := range journal.Entries(ctx, store.Folder(t.scratch.Path), 0) {
		if err != nil {
			return nil, err
		}
		for _, segment := range arrival.Segments {
			byHour[segment.Hour] = append(byHour[segment.Hour], segment)
		}
	}
	return byHour, nil
}

// overlay reads a store as if it had another's files too.
type overlay struct {
	store.Store
	above store.Store
}

func (o overlay) Open(ctx context.Context, key string) (store.File, error) {
	if file, err := o.above.Open(ctx, key); !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	return o.Store.Open(ctx, key)
}
