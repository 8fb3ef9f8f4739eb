package main

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/ramdisk"
	"example.com/sprocket/formats/datacenter"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/ingest"
	"example.com/sprocket/warehouse/catalog"
)

// A specimen is a folder with a home that holds every stored format, a backup of
// it, a beacon that it has yet to get, and a record of what it answered.
type specimen struct {
	publisher
	root string
}

// record is what a specimen's home answered when it was made.
type record struct {
	Made    time.Time
	Answers []recordedAnswer
}

type recordedAnswer struct {
	Args []string
	CSV  string
}

const (
	// Only the ads that a specimen served when it was made went to this country.
	specimenTag, specimenCountry = "/vast?site=site-1&video=ep-2&country=", "NZ"
	specimenSettings             = "warehouse: {task_memory: 16kB, keep_superseded: 0s}\n"
	specimenDAG                  = "schedule: \"@daily\"\ntasks:\n  hello:\n    shell: echo hello\n"
)

var (
	specimenDates = []string{"backfill", "--from", "2026-05-25", "--to", "2026-06-01"}
	// The logs before this have expired.
	expiry = time.Date(2026, 5, 29, 0, 0, 0, 0, time.UTC)
)

func specimenIn(t *testing.T, root string) specimen {
	return specimen{publisher{installation{t, config.Home(filepath.Join(root, "home"))}, new(http.Client)}, root}
}

// thaw copies a specimen to a folder of the test's own.
func thaw(t *testing.T, frozen fs.FS) specimen {
	s := specimenIn(t, ramdisk.TempDir(t))
	require.NoError(t, os.CopyFS(s.root, frozen))
	return s
}

func (s specimen) write(path, text string) string {
	path = filepath.Join(s.root, path)
	require.NoError(s, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(s, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s specimen) read(path string) string {
	text, err := os.ReadFile(filepath.Join(s.root, path))
	require.NoError(s, err)
	return string(text)
}

// makeSpecimen must leave at least one file of each format in [storedFormats].
func makeSpecimen(t *testing.T) specimen {
	s := specimenIn(t, t.TempDir())
	s.write("home/sprocket.yaml", specimenSettings)
	s.write("home/dags/mine.yaml", specimenDAG)
	s.must("catalog", "import", exampleCatalog)
	s.must("users", "add", "finance", "--role", "viewer", "--network", "1")
	s.must("tokens", "create", "finance", "--label", "Nightly export")
	s.makeHistory()
	s.must("backfill", "--dag", "mine", "--from", "2026-06-01", "--to", "2026-06-01")
	s.write("home/sprocket.yaml", fmt.Sprintf("%sretention: {logs: %dd}", specimenSettings, time.Since(expiry)/(24*time.Hour)))
	s.must("run", "housekeeping")
	s.write("home/sprocket.yaml", specimenSettings)
	s.must("privacy", "erase", "v20")
	s.importLog(forgetful{store.Folder(s.home.Store())}, s.exampleHour("2026-05-31T22", 1))
	s.must(specimenDates...)
	s.must("run", "housekeeping", "--force")
	s.makeForecast()
	s.must("run", "push")
	s.makeFleet()
	s.must("run", "capacity")
	s.must("alerts", "silence", "run-failed", "--for", "1h")

	text, err := json.MarshalIndent(s.ask(), "", "  ")
	require.NoError(t, err)
	s.write("record.json", string(text))
	s.must("backup", "--to", filepath.Join(s.root, "backup"))
	// The views name the home's path, and any command writes them again.
	for _, path := range []string{s.home.Views(), s.home.Temp(), s.home.Locks(), filepath.Join(s.root, "input")} {
		require.NoError(t, os.RemoveAll(path))
	}
	return s
}

// forgetful deletes nothing, so that an import leaves its note as a killed one does.
type forgetful struct{ store.Store }

func (forgetful) Delete(context.Context, string) error { return errors.ErrUnsupported }

// exampleHour returns the example's requests of one hour, some times over under other ids.
func (s specimen) exampleHour(hour string, copies int) string {
	text, err := os.ReadFile(exampleLog)
	require.NoError(s, err)
	header, rest, _ := strings.Cut(string(text), "\n")
	lines := []string{header + "\n"}
	const id, requestTime = 2, 3
	for line := range strings.Lines(rest) {
		for cells, i := strings.Split(line, ","), 0; i < copies && strings.HasPrefix(cells[requestTime], hour); i++ {
			lines = append(lines, strings.Replace(line, cells[id], fmt.Sprint(cells[id], "-", i), 1))
		}
	}
	return strings.Join(lines, "")
}

func (s specimen) importLog(files store.Store, text string) {
	source, err := catalog.Open(s.Context(), sqldb.Source{File: s.home.Catalog()})
	require.NoError(s, err)
	defer source.Close()
	importer := ingest.Importer{Catalog: source, Store: files, TempDir: s.TempDir()}
	_, err = importer.Import(s.Context(), strings.NewReader(text), "log.csv")
	require.NoError(s, err)
}

func (s specimen) makeHistory() {
	const enoughToShuffle = 20
	files := store.Folder(s.home.Store())
	s.importLog(files, s.exampleHour("2026-05-31T20", 1))
	s.importLog(files, s.exampleHour("2026-05-31T23", 1))
	s.importLog(files, strings.ReplaceAll(s.exampleHour("2026-06-01T00", 1), "2026-06-01", "2026-05-26"))
	s.importLog(files, s.exampleHour("2026-06-01T02", 1)) // which the next repeats
	s.importLog(files, s.exampleHour("2026-06-01T02", enoughToShuffle))
	s.must("logs", "withdraw", "1", "--reason", "Wrong file")
	s.must("shards", "add")
	s.must("shards", "move", "2", "4")
	s.must("correct", "price", "--line-item", "1", "--price", "5", "--from", "2026-05-31", "--to", "2026-06-01", "--reason", "Discount")
	s.must(specimenDates...)
	s.must("statement", "close", "--month", "2026-05")
}

func (s specimen) makeForecast() {
	seed := "series,timestamp,value\n"
	for day := 23; day <= 30; day++ {
		seed += fmt.Sprintf("1,2026-05-%d,100\n", day)
	}
	s.must("forecast", "seed", s.write("input/seed.csv", seed))
	s.must("backfill", "--dag", "forecast", "--from", "2026-06-01", "--to", "2026-06-01")
}

// makeFleet has one server stop and another die, with an ad that has yet to play.
func (s specimen) makeFleet() {
	tag := specimenTag + specimenCountry
	server := s.servePosted()
	s.must("probe", "send")
	s.get(s.oneAd(server.url + tag).Impression)
	server.stop()

	server = s.serve()
	s.get(s.oneAd(server.url + tag).Impression)
	s.write("beacon.txt", strings.TrimPrefix(s.oneAd(server.url+tag).Impression, server.url))
	s.must("keys", "rotate") // for a release that is still on trial
	s.until(func() bool {
		return len(s.filesOf(inStore+"fleet/counts/*[0-9]")) > 0 && len(s.filesOf(inServer+"snapshot/probation.json")) > 0
	})
	server.kill()

	files := store.Folder(s.home.Store())
	require.NoError(s, errors.Join(
		fleet.NewBoard(files, fleet.CountsTopic).Relay(s.Context(), time.Now()),
		datacenter.NewBoard(files).PostStatus(s.Context(), datacenter.Status{Name: "west"}),
		datacenter.OrderResume(s.Context(), files, false),
	))
}

// filesOf returns the paths of the files that match a pattern.
func (s specimen) filesOf(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(s.root, pattern))
	require.NoError(s, err)
	return paths
}

// figuresSQL makes a query that has, for each table, the sum or the number of different values of each column.
const figuresSQL = `
SELECT string_agg(query, ' UNION ALL ' ORDER BY query) FROM (
  SELECT format('SELECT ''{0}.{1}'' AS name, concat_ws('' '', count(*), {2}) AS figures FROM {0}.{1}', table_schema, table_name,
    string_agg(format(if(regexp_matches(data_type, 'INT|DECIMAL'), 'sum("{}")', 'count(DISTINCT "{}")'), column_name), ', ' ORDER BY ordinal_position)) AS query
  FROM information_schema.columns WHERE table_schema IN ('main', 'names') AND table_name <> 'probes' GROUP BY table_schema, table_name)`

// ask puts the questions whose answers must never change.
func (s specimen) ask() record {
	r := record{Made: time.Now().UTC()}
	for _, args := range [][]string{
		{"sql", s.parseCSV(s.must("sql", "--format", "csv", figuresSQL))[1][0]},
		{"report", "--network", "1", "--from", "2026-05-31", "--to", "2026-06-01", "--by", "day,slot"},
		{"statement", "show", "--month", "2026-05"},
		{"correct", "list"},
		{"users", "list"},
		{"runs", "list", "mine"},
	} {
		args = append(args, "--format", "csv")
		r.Answers = append(r.Answers, recordedAnswer{args, s.must(args...)})
		require.Greater(s, len(s.parseCSV(r.Answers[len(r.Answers)-1].CSV)), 1, "%v has no rows", args)
	}
	return r
}

// freeze keeps a specimen in a new file, unless it tells of the machine that made it.
func (s specimen) freeze(path string) {
	host, err := os.Hostname()
	require.NoError(s, err)
	checkout, err := filepath.Abs("../..")
	require.NoError(s, err)
	for _, file := range s.files() {
		for _, local := range []string{filepath.Base(filepath.Dir(s.root)), checkout + "/", "@" + host, `"` + host + `"`} {
			if strings.Contains(file+s.read(file), local) {
				s.Fatalf("%s holds %s", file, local)
			}
		}
	}

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	require.NoError(s, errors.Join(archive.AddFS(os.DirFS(s.root)), archive.Close()))
	require.Less(s, packed.Len(), 800_000)
	require.NoError(s, store.Put(s.Context(), store.Folder(filepath.Dir(path)), filepath.Base(path), packed.Bytes()), "a frozen home is never replaced")
}

// files returns the path of each from the root.
func (s specimen) files() (paths []string) {
	for info, err := range store.Folder(s.root).List(s.Context(), ".") {
		require.NoError(s, err)
		paths = append(paths, info.Key)
	}
	return paths
}
