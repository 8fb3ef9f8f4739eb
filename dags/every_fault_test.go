package dags_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve"
	"example.com/sprocket/dags"
	"example.com/sprocket/fixtures/faulty"
	"example.com/sprocket/fixtures/ramdisk"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/compact"
	"example.com/sprocket/jobs/erase"
	"example.com/sprocket/jobs/ingest"
	"example.com/sprocket/jobs/push"
	"example.com/sprocket/jobs/settle"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/generation"
)

var thorough = flag.Bool("thorough", false, "also fail the store operations that only repeat others")

// A stage is a piece of the path from the catalog to the warehouse. It may be run again after a failure.
type stage struct {
	name string
	run  func(*tiny) error
	// repeats says that another stage makes the same calls.
	repeats bool
}

var (
	loading    = stage{"load and settle", (*tiny).load, false}
	collecting = stage{"collect garbage", (*tiny).collect, false}
)

var stages = []stage{
	{"push", (*tiny).push, false},
	{"serve and ship", (*tiny).serve, false},
	{"import", (*tiny).importOne, false},
	{"first load", (*tiny).load, true},
	{"quick push", (*tiny).quickPush, false},
	{"serve again", (*tiny).serve, true},
	loading,
	{"compact", (*tiny).compact, false},
	{"erase", (*tiny).erase, false},
	{"expire", (*tiny).expire, false},
	collecting,
}

// sameLookups ignores all but the first few of the lookups, fifty at a time and all alike,
// by which each reader of the journal makes sure of its end.
func sameLookups() func(operation, key string) bool {
	lookups := 0
	return func(operation, key string) bool {
		if operation != "stat" || !strings.HasPrefix(key, "logs/journal/") {
			return false
		}
		lookups++
		return lookups > 5
	}
}

func TestFailingTheNthStoreOperationLosesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("runs each stage hundreds of times")
	}
	t.Parallel()
	ballast := make([]byte, 64<<20) // or else the collector runs several times for each N
	t.Cleanup(func() { runtime.KeepAlive(ballast) })
	h := newTiny(t)
	for _, s := range stages {
		h.close()
		before := h.copy(t, ramdisk.TempDir(t))
		for _, mode := range faulty.Modes {
			if s.repeats && !*thorough {
				break
			}
			t.Run(s.name+"/"+string(mode), func(t *testing.T) {
				t.Parallel()
				fault := faulty.Fault{Mode: mode, N: 1}
				for dir := ramdisk.TempDir(t); before.copy(t, dir).survives(s, fault); {
					fault.N++
				}
				t.Log(fault.N-1, "operations")
				assert.Greater(t, fault.N, 1)
			})
		}
		h.open()
		require.NoError(t, s.run(h))
	}
	h.close()
}

// survives runs a stage with a fault, and reports whether the stage got as far as that.
func (h *tiny) survives(s stage, fault faulty.Fault) bool {
	h.open()
	defer h.close()
	if !*thorough {
		fault.Ignore = sameLookups()
	}
	var err error
	failed := h.files.During(fault, func() { err = s.run(h) })
	defer func() {
		if h.Failed() {
			h.Logf("operation %d was %s, and the stage said: %v", fault.N, failed, err)
		}
	}()
	if fault.Mode == faulty.Crash {
		h.close()
		h.open()
	}
	if err != nil {
		require.ErrorContains(h, err, faulty.ErrInjected.Error())
		require.NoError(h, s.run(h))
	}
	for _, last := range []stage{loading, collecting} {
		if err == nil || last.name != s.name { // else it has just been repeated
			require.NoError(h, last.run(h))
		}
	}
	h.audit()
	return failed != ""
}

// tiny is a home with one network and one line, and the ads whose beacons it has acknowledged.
type tiny struct {
	*testing.T
	config       config.Config
	servedAt     time.Time
	months       int // by which garbage collection's clock is ahead
	acknowledged map[string]bool
	erased       bool

	files    *faulty.Store
	catalog  *catalog.Catalog
	pipeline *dags.Pipeline
}

func newTiny(t *testing.T) *tiny {
	h := &tiny{T: t, config: config.Default(config.Home(t.TempDir())), acknowledged: map[string]bool{}}
	h.servedAt = time.Now().UTC().AddDate(0, 0, -10).Truncate(24 * time.Hour)
	h.config.Retention.Logs = 1
	h.config.Warehouse.TaskMemory = 100 // so that there is a map
	h.open()
	h.changeCatalog(map[string]string{
		"networks":   "id,name\n1,Harborlight",
		"sites":      "id,network_id,key,name\n1,1,web,Web",
		"line_items": tinyLine + "20",
		"creatives":  "id,line_item_id,name,duration\n1,1,Spot,15",
		"renditions": "id,creative_id,url,type,width,height\n1,1,https://media.example/1.mp4,video/mp4,1280,720",
	})
	return h
}

func (h *tiny) changeCatalog(tables map[string]string) {
	dir := h.TempDir()
	for name, text := range tables {
		require.NoError(h, os.WriteFile(filepath.Join(dir, name+".csv"), []byte(text), 0o600))
	}
	_, err := h.catalog.Import(h.Context(), dir)
	require.NoError(h, err)
}

const tinyLine = "id,network_id,advertiser,name,priority,start,end,price_model,price\n1,1,Acme,Line,price,2020-01-01,2099-12-31,cpm,"

// copy replaces a folder with a closed home.
func (h *tiny) copy(t *testing.T, dir string) *tiny {
	require.NoError(t, errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(string(h.config.Home)))))
	c := &tiny{T: t, config: h.config, servedAt: h.servedAt, months: h.months, erased: h.erased, acknowledged: maps.Clone(h.acknowledged)}
	c.config.Home = config.Home(dir)
	return c
}

// open puts the store where no DuckDB file is made of it. That takes no store operation, and most of a load's time.
func (h *tiny) open() {
	var err error
	h.files = faulty.New(store.Folder(h.config.Home.Resolve("files")))
	h.catalog, err = catalog.Open(h.Context(), sqldb.Source{File: h.config.Home.Catalog()})
	require.NoError(h, err)
	h.pipeline, err = dags.Open(h.Context(), h.config, h.files, h.catalog)
	require.NoError(h, err)
}

func (h *tiny) close() { require.NoError(h, errors.Join(h.pipeline.Close(), h.catalog.Close())) }

func (h *tiny) pushJob() push.Job {
	return push.Job{Catalog: h.catalog, Files: h.files, Temp: h.config.Home.Temp()}
}

func (h *tiny) push() error {
	_, err := h.pushJob().Full(h.Context())
	return err
}

func (h *tiny) quickPush() error {
	h.changeCatalog(map[string]string{"line_items": tinyLine + "30"})
	_, err := h.pushJob().Quick(h.Context())
	return err
}

var servingID, impression = regexp.MustCompile(`<AdServingId>([^<]+)`), regexp.MustCompile(`/event/impression/[^\]]+`)

// serve runs a server for one ad. It fails if the server has logs left, so that another must ship them.
func (h *tiny) serve() error {
	listener, err := new(net.ListenConfig).Listen(h.Context(), "tcp", "127.0.0.1:0")
	require.NoError(h, err)
	var said strings.Builder
	var blamed atomic.Bool // it has told of the fault
	notes := slog.NewTextHandler(&said, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if strings.Contains(a.Value.String(), faulty.ErrInjected.Error()) {
			blamed.Store(true)
		}
		return a
	}})
	ctx, stop := context.WithCancel(h.Context())
	stopped := make(chan error)
	go func() {
		now := func() time.Time { return h.servedAt }
		stopped <- adserve.Server{Config: h.config, Store: h.files, Log: slog.New(notes), Now: now}.Serve(ctx, listener)
	}()
	get := func(path string) (status int, body []byte) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+listener.Addr().String()+path, nil)
		require.NoError(h, err)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		require.NoError(h, err)
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
		require.NoError(h, err)
		return response.StatusCode, body
	}
	status, vast := get("/vast?site=web")
	for start := time.Now(); status == http.StatusServiceUnavailable && !blamed.Load(); status, vast = get("/vast?site=web") {
		require.Less(h, time.Since(start), time.Minute, "it takes up no snapshot")
		time.Sleep(10 * time.Millisecond)
	}
	ad := servingID.FindSubmatch(vast)
	if ad != nil {
		status, _ := get(string(impression.Find(vast)))
		require.Equal(h, http.StatusNoContent, status)
		h.acknowledged[string(ad[1])] = true
	}
	stop()
	require.NoError(h, <-stopped)
	if left, err := adserve.Unshipped(h.config.Home); ad == nil || len(left) > 0 || err != nil {
		return errors.Join(errors.New(said.String()), err)
	}
	return nil
}

func (h *tiny) importOne() error {
	at := h.servedAt.Format(time.RFC3339)
	log := "time,request_time,event,transaction_id,position,line_item_id,creative_id,site_id,slot,viewer_hash\n" + at + "," + at + ",impression,imported,1,1,1,1,preroll," + fmt.Sprintf("%016x", subject)
	importer := ingest.Importer{Catalog: h.catalog, Store: h.files, TempDir: h.config.Home.Temp()}
	_, err := importer.Import(h.Context(), strings.NewReader(log), "log.csv")
	h.acknowledged["imported-1"] = true
	return err
}

func (h *tiny) load() error {
	date := table.DateOf(h.servedAt)
	targets, err := h.pipeline.ReportTargets(h.Context(), date, date)
	if err != nil {
		return err
	}
	report, err := h.pipeline.Run(h.Context(), scheduler.Request{Targets: targets})
	for _, failure := range report.Failures {
		err = errors.Join(err, failure)
	}
	for _, warning := range report.Warnings {
		assert.Fail(h, "a passing fault must not be taken for damage", warning.Text)
	}
	return err
}

func (h *tiny) compact() error {
	index, err := arrivals.OpenHome(h.Context(), h.config, h.files)
	require.NoError(h, err)
	defer index.Close()
	_, err = compact.Run(h.Context(), h.files, index, time.Now())
	return err
}

func (h *tiny) erase() error {
	_, err := h.pipeline.Erase(h.Context(), erase.Request{Hashes: []uint64{subject}}, time.Now())
	h.erased = true
	return err
}

func (h *tiny) expire() error {
	expiry, err := h.pipeline.Expire(h.Context(), time.Now())
	if err == nil {
		require.NotZero(h, expiry.To.Logs, expiry.Waits)
	}
	return err
}

// collect is what housekeeping does, so late that all garbage is due.
func (h *tiny) collect() error {
	h.months++
	return errors.Join(settle.Job{Files: h.files}.Run(h.Context(), time.Now()), h.pipeline.CollectGarbage(h.Context(), time.Now().AddDate(0, h.months, 0)))
}

// audit looks for each beacon at the path's end.
func (h *tiny) audit() {
	live, err := snapshot.Live(h.Context(), h.files)
	require.NoError(h, err)
	position, err := h.catalog.Position(h.Context())
	require.NoError(h, err)
	require.Equal(h, position, live.Position())
	for _, part := range live.Parts() {
		require.NoError(h, part.Verify(h.Context(), h.files))
	}
	if len(h.acknowledged) == 0 {
		return
	}
	type delivery struct {
		Impressions int64 `parquet:"impressions"`
	}
	want := slices.Collect(maps.Keys(h.acknowledged))
	var counted []string
	for _, row := range liveRows[table.ServedAdRow](h, table.ServedAds) {
		if string(row.Text) == "imported" {
			require.Equal(h, h.erased, row.Viewer != subject)
		}
		if row.Impression {
			counted = append(counted, fmt.Sprint(cmp.Or(string(row.Text), row.UUID.String()), "-", row.Position))
		}
	}
	require.ElementsMatch(h, want, counted)
	var billed int64
	for _, row := range liveRows[delivery](h, table.Delivery) {
		billed += row.Impressions
	}
	require.EqualValues(h, len(want), billed)
	settled, err := fleet.LatestSettled(h.Context(), h.files)
	require.NoError(h, err)
	require.InDelta(h, len(want), settled.Totals()[1].Impressions, 0)
	for info, err := range h.files.List(h.Context(), ".") {
		require.NoError(h, err)
		require.False(h, store.IsPartial(info.Key), info.Key)
	}
}

// liveRows reads a table of the live generation, all of whose files must be whole.
func liveRows[R any](h *tiny, name table.Name) (rows []R) {
	live, err := generation.Live(h.Context(), h.files)
	require.NoError(h, err)
	files, err := live.Files(h.Context(), h.files)
	require.NoError(h, err)
	for _, file := range files {
		var content bytes.Buffer
		_, err := file.CopyTo(h.Context(), &content, h.files)
		if require.NoError(h, err); file.Table == name {
			more, err := parquet.Read[R](bytes.NewReader(content.Bytes()), int64(content.Len()))
			require.NoError(h, err)
			rows = append(rows, more...)
		}
	}
	return rows
}
