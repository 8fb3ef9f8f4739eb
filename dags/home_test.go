package dags_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/sprocket/dags"
	"example.com/sprocket/fixtures/ramdisk"
	"example.com/sprocket/fixtures/reference"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/ingest"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/query"
)

const (
	exampleCatalog = "../fixtures/example/catalog"
	exampleLog     = "../fixtures/example/logs/june.csv"
)

// home is an installation that a test drives as the commands would.
type home struct {
	*testing.T
	config  config.Config
	files   store.Store
	catalog *catalog.Catalog
}

func newHome(t *testing.T, catalogDir string) *home {
	h := &home{T: t, config: config.Default(config.Home(ramdisk.TempDir(t)))}
	h.files = h.folder()
	var err error
	h.catalog, err = catalog.Open(t.Context(), sqldb.Source{File: h.config.Home.Catalog()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.catalog.Close()) })
	_, err = h.catalog.Import(t.Context(), catalogDir)
	require.NoError(t, err)
	return h
}

// loadedExample returns a home with the example imported and backfilled.
func loadedExample(t *testing.T) *home {
	h := newHome(t, exampleCatalog)
	h.importLogs(exampleLog)
	h.backfill()
	return h
}

func (h *home) folder() store.Folder { return store.Folder(h.config.Home.Store()) }

func (h *home) write(name, text string) string {
	path := filepath.Join(h.TempDir(), name)
	require.NoError(h, os.WriteFile(path, []byte(strings.TrimLeft(text, "\n")), 0o666))
	return path
}

func (h *home) changeCatalog(file, text string) {
	_, err := h.catalog.Import(h.Context(), h.write(file, text))
	require.NoError(h, err)
}

func (h *home) importLogs(paths ...string) {
	importer := ingest.Importer{Catalog: h.catalog, Store: h.files, TempDir: h.config.Home.Temp()}
	for _, path := range paths {
		file, err := os.Open(path)
		require.NoError(h, err)
		result, err := importer.Import(h.Context(), file, path)
		require.NoError(h, err, result.Faults.String())
		require.NoError(h, file.Close())
	}
}

func (h *home) with(use func(*dags.Pipeline)) {
	pipeline, err := dags.Open(h.Context(), h.config, h.files, h.catalog)
	require.NoError(h, err)
	use(pipeline)
	require.NoError(h, pipeline.Close())
}

const firstDate, lastDate = "1990-01-01", "2090-01-01"

func (h *home) request(pipeline *dags.Pipeline, from, to string) (scheduler.Request, error) {
	date := func(text string) table.Date {
		midnight, err := time.Parse(time.DateOnly, text)
		require.NoError(h, err)
		return table.DateOf(midnight)
	}
	targets, err := pipeline.ReportTargets(h.Context(), date(from), date(to))
	return scheduler.Request{Targets: targets}, err
}

// try runs a backfill that may fail.
func (h *home) try(from, to string) (report scheduler.Report, err error) {
	h.with(func(pipeline *dags.Pipeline) {
		var request scheduler.Request
		if request, err = h.request(pipeline, from, to); err == nil {
			report, err = pipeline.Run(h.Context(), request)
		}
	})
	return report, err
}

func (h *home) backfillDates(from, to string) scheduler.Report {
	report, err := h.try(from, to)
	require.NoError(h, err)
	require.Empty(h, report.Failures)
	return report
}

func (h *home) backfill() scheduler.Report { return h.backfillDates(firstDate, lastDate) }

// rows returns a query's rows, each with its cells between spaces.
func (h *home) rows(sql string) (rows []string) {
	session, err := query.Open(h.Context(), node.New(h.config, h.files))
	require.NoError(h, err)
	defer session.Close()
	var out strings.Builder
	require.NoError(h, session.Print(h.Context(), &out, printer.CSV, sql))
	records, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	require.NoError(h, err)
	for _, record := range records[1:] {
		rows = append(rows, strings.Join(record, " "))
	}
	return rows
}

var (
	reportTables = []string{"delivery", "delivery_hourly", "inventory", "long_tail"}
	moneyTables  = append([]string{"ad_requests", "served_ads"}, reportTables...)
	allTables    = append([]string{"ledger"}, moneyTables...)
)

// content identifies every row of some tables.
func (h *home) content(tables ...string) []string {
	var selects []string
	for _, name := range tables {
		selects = append(selects, "SELECT '"+name+"', count(*), sum(hash(t::VARCHAR)) FROM "+name+" t")
	}
	return h.rows(strings.Join(selects, " UNION ALL ") + " ORDER BY 1")
}

func (h *home) matchesReference(catalogDir string, logs ...string) {
	h.Helper()
	require.NoError(h, reference.Compare(h.Context(), catalogDir, logs, h.config.Home.Views()))
}

// stored lists the keys below a folder of the store.
func (h *home) stored(folder string) (keys []string) {
	for info, err := range h.files.List(h.Context(), folder) {
		require.NoError(h, err)
		keys = append(keys, info.Key)
	}
	slices.Sort(keys)
	return keys
}

// exampleWith returns a copy of the example's catalog with one file replaced.
func exampleWith(t *testing.T, file, text string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(exampleCatalog)))
	require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o666))
	return dir
}
