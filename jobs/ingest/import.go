// Package ingest brings text logs into the journal, and writes the journal out as text.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/mapping"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/formats/textlog"
	"example.com/sprocket/formats/viewer"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

const (
	// defaultChunkSize lets a chunk and its records stay in a core's cache.
	defaultChunkSize = 256 << 10
	// maxWorkers is more than the one reader and the one writer can keep busy.
	maxWorkers = 8
	// maxProblems is how many of a file's problems are spelt out.
	maxProblems = 10
)

// Importer imports text logs, one at a time.
type Importer struct {
	Catalog *catalog.Catalog
	Store   store.Store
	TempDir string
	// Rejects is the file that takes faulty rows. Without one they refuse their whole file.
	Rejects string
	// Mapping, if there is one, says how to read another system's files.
	Mapping *mapping.Mapping

	trial              *Trial
	chunkSize, workers int // tests set these

	// Reading a large catalog takes seconds, so files share a stamper while it is current.
	stamper    *catalog.Stamper
	videoKeys  bool
	shortFiles int // that had a stamper of their own
}

// Result is what became of a file.
type Result struct {
	Number       int64 // in the journal, if there are any records
	Records      int64
	First, Last  adlog.Millis // request times, if there are any records
	Faults       Faults
	Dropped      int64 // rows that the mapping leaves out
	Placeholders Missing
}

// Faults is the rows that could not be read or stamped.
type Faults struct {
	Rows  int64
	First []*sheet.Problem
}

// String returns a line for each of the first problems, and one that counts the rest.
func (f Faults) String() string {
	var lines strings.Builder
	for _, problem := range f.First {
		fmt.Fprintln(&lines, problem)
	}
	if more := f.Rows - int64(len(f.First)); more > 0 {
		fmt.Fprintf(&lines, "and %s more\n", humanize.Comma(more))
	}
	return lines.String()
}

// ErrFaultyRows is why a file is refused when no file takes its [Faults].
var ErrFaultyRows = errors.New("some rows cannot be read or stamped")

// Import files a text log as one arrival, or files nothing. The result's faults
// are set even if there is an error. A file that calls for placeholders is read
// again once they are added, so source must then be an [io.Seeker].
func (im *Importer) Import(ctx context.Context, source io.Reader, name string) (Result, error) {
	var allowed mapping.Placeholders
	if im.Mapping != nil {
		allowed = im.Mapping.Placeholders
	}
	first, err := im.try(ctx, source, name, allowed)
	if !errors.Is(err, errLacksRows) {
		return first, err
	}
	if file, ok := source.(io.Seeker); ok {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return Result{}, fmt.Errorf("%s needs placeholders, for which it must be a file that can be read twice, not a pipe", name)
	}
	if err := im.addPlaceholders(ctx, first.Placeholders); err != nil {
		return Result{}, err
	}
	result, err := im.try(ctx, source, name, mapping.Placeholders{})
	result.Placeholders = first.Placeholders
	return result, err
}

var errLacksRows = errors.New("the catalog lacks rows")

// try reads a file once, and commits it unless it is refused or must wait for placeholders.
func (im *Importer) try(ctx context.Context, source io.Reader, name string, allowed mapping.Placeholders) (Result, error) {
	mentions := im.skim(ctx, source, name)
	log, err := im.open(ctx, source, name)
	if err != nil {
		return Result{}, err
	}
	stamps, err := im.stamperFor(ctx, mentions, log.Has(textlog.VideoKey))
	if err != nil {
		return Result{}, err
	}
	if _, ok := stamps.Zone(allowed.Network); !ok && allowed.Network != 0 {
		return Result{}, fmt.Errorf("the catalog has no network %d to own the mapping's placeholders", allowed.Network)
	}
	batch, err := journal.NewBatch(im.TempDir)
	if err != nil {
		return Result{}, err
	}
	defer batch.Close()
	file := &fileImport{
		log: log, writer: batch.NewWriter(), result: Result{Placeholders: Missing{}},
		stamper: stamper{Stamper: stamps, revision: stamps.Revision, allowed: allowed},
	}
	if im.trial != nil {
		file.stamper.revision = max(stamps.Revision, im.trial.revision)
	}
	if im.Rejects != "" {
		if file.rejects, err = store.Spill(im.TempDir); err != nil {
			return Result{}, err
		}
		defer file.rejects.Close()
	}

	err = file.read(ctx, cmp.Or(im.chunkSize, defaultChunkSize), cmp.Or(im.workers, min(runtime.GOMAXPROCS(0), maxWorkers)))
	if err == nil {
		err = im.commit(ctx, file, batch, name)
	}
	if err != nil && !errors.Is(err, errLacksRows) {
		return Result{Faults: file.result.Faults}, err
	}
	return file.result, err
}

func (im *Importer) open(ctx context.Context, source io.Reader, name string) (*textlog.Reader, error) {
	key, err := im.Catalog.ViewerKey(ctx)
	if err != nil {
		return nil, err
	}
	if im.Mapping != nil {
		return im.Mapping.NewReader(source, name, (*viewer.Key)(&key))
	}
	log, err := textlog.NewReader(source, name, (*viewer.Key)(&key))
	if err != nil && mapping.IsNeededFor(name) {
		err = &sheet.Problem{File: name, Line: 1, Cause: errors.New("JSON Lines and Parquet are read through a mapping of their columns: give --mapping FILE")}
	}
	return log, err
}

// commit takes first the steps that do no harm if a later one fails.
func (im *Importer) commit(ctx context.Context, file *fileImport, batch *journal.Batch, name string) error {
	if file.refused() {
		return ErrFaultyRows
	}
	files := im.Store
	if im.trial != nil {
		files = im.trial.admit(file)
	} else if err := im.prepare(ctx, file); err != nil {
		return err
	}
	if err := file.writer.Flush(); err != nil {
		return err
	}
	arrival, err := batch.Commit(ctx, files, journal.Source{Kind: journal.Import, Name: name})
	file.result.Number = arrival.Number
	return err
}

// prepare makes the changes outside the store that go with a file.
func (im *Importer) prepare(ctx context.Context, file *fileImport) error {
	if len(file.result.Placeholders) > 0 {
		return errLacksRows
	}
	if file.result.Faults.Rows > 0 {
		if err := appendRejects(ctx, im.Rejects, file.rejects); err != nil {
			return fmt.Errorf("write the rejects: %w", err)
		}
	}
	if file.revision == 0 {
		return nil
	}
	// The oldest revision wins a disagreement, so nothing stamped later can displace these records.
	return im.Catalog.AdvancePast(ctx, file.revision)
}
