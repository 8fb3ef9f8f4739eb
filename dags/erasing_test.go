package dags_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve/cache"
	"example.com/sprocket/adserve/capping"
	"example.com/sprocket/dags"
	"example.com/sprocket/fixtures/memcached"
	"example.com/sprocket/fixtures/minio"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/viewer"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/compact"
	"example.com/sprocket/jobs/erase"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/report"
)

// The hashes of viewers whom the tests log.
const (
	subject uint64 = 0xe1d2c3b4a5968778
	below          = subject - 1<<40
	above          = subject + 1<<40
)

// logViews imports an ad for each transaction, which is a name, a time on a day of June and a viewer.
func (h *home) logViews(views ...any) {
	log := "time,event,transaction_id,request_time,position,site_id,video_id,line_item_id,creative_id,slot,viewer_hash\n"
	for view := range slices.Chunk(views, 3) {
		for _, event := range []string{"request,%s,%s,,1,23,,", "served,%s,%s,1,1,23,3,138000000030", "impression,%s,%s,1,1,23,3,138000000030"} {
			at := fmt.Sprintf("2026-06-0%s:00:00Z", view[1])
			log += fmt.Sprintf("%s,%s,postroll,%016x\n", at, fmt.Sprintf(event, view[0], at), view[2])
		}
	}
	h.importLogs(h.write("views.csv", log))
}

func (h *home) hashOf(id string) uint64 {
	key, err := h.catalog.ViewerKey(h.Context())
	require.NoError(h, err)
	return (*viewer.Key)(&key).Hash(id)
}

func (h *home) tryErase(hashes ...uint64) (result erase.Result, err error) {
	h.with(func(p *dags.Pipeline) { result, err = p.Erase(h.Context(), erase.Request{Hashes: hashes}, time.Now()) })
	return result, err
}

func (h *home) erase(hashes ...uint64) erase.Result {
	result, err := h.tryErase(hashes...)
	require.NoError(h, err)
	return result
}

func (h *home) sweep(after time.Duration) {
	h.with(func(p *dags.Pipeline) {
		_, err := p.SweepErasures(h.Context(), time.Now().Add(after))
		require.NoError(h, err)
	})
}

func (h *home) compactLogs() compact.Result {
	index, err := arrivals.OpenHome(h.Context(), h.config, h.files)
	require.NoError(h, err)
	defer index.Close()
	result, err := compact.Run(h.Context(), h.files, index, time.Now())
	require.NoError(h, err)
	return result
}

func (h *home) redoAll() {
	h.with(func(p *dags.Pipeline) {
		request, err := h.request(p, firstDate, lastDate)
		require.NoError(h, err)
		request.Force = true
		report, err := p.Run(h.Context(), request)
		require.NoError(h, err)
		require.Empty(h, report.Failures)
	})
}

// figures is every table, with each viewer known by their first transaction alone, and reach by both ways to count it.
func (h *home) figures() []string {
	const viewers = `(SELECT viewer_hash, min(transaction_id) AS viewer FROM (SELECT viewer_hash, transaction_id FROM ad_requests
		UNION ALL SELECT viewer_hash, transaction_id FROM served_ads) GROUP BY ALL)`
	figures := h.content(slices.Concat(reportTables, []string{"ledger",
		`(SELECT * EXCLUDE (viewer_hash) FROM ad_requests LEFT JOIN ` + viewers + ` USING (viewer_hash))`,
		`(SELECT * EXCLUDE (viewer_hash) FROM served_ads LEFT JOIN ` + viewers + ` USING (viewer_hash))`})...)
	reporter, err := report.Open(h.Context(), node.New(h.config, h.files), h.catalog)
	require.NoError(h, err)
	defer reporter.Close()
	for network := range int64(3) {
		for _, by := range [][]report.Dimension{nil, {report.Country}} {
			r, err := reporter.Run(h.Context(), report.Request{Network: network + 1, From: may31, To: june3, By: by, Measures: []report.Measure{report.Reach, report.Frequency}})
			if err != nil && by != nil { // the network omits it
				continue
			}
			require.NoError(h, err)
			figures = append(figures, fmt.Sprint(cellsOf(h.T, r), r.Freshness.Open))
			require.NoError(h, r.Close())
		}
	}
	return figures
}

func TestCompactionRedoesNothing(t *testing.T) {
	t.Parallel()
	h := newHome(t, exampleCatalog)
	h.config.Warehouse.TaskMemory = 2000 // so that the hour has maps
	for i := range 12 {
		h.logViews(fmt.Sprint("t", i/2), "1T12", subject, fmt.Sprint("u", i), "1T13", above)
	}
	first, err := journal.Entry(h.Context(), h.files, 1)
	require.NoError(t, err)
	h.flipByte(first.Segments[0].Key, 30)
	h.backfill()
	require.NotEmpty(t, h.stored("warehouse/shuffle"))
	before, settled := h.figures(), h.settledImpressions()

	assert.Equal(t, compact.Result{Hours: 2, From: 24, To: 2}, h.compactLogs())
	h.collect(48 * time.Hour)
	assert.Len(t, h.stored("logs/2026-06-01"), 2)
	assert.Zero(t, h.backfill().Ran)
	h.redoAll()
	assert.Equal(t, before, h.figures())
	assert.InDelta(t, settled, h.settledImpressions(), 0)

	h.withdraw(5)
	h.backfill()
	assert.Equal(t, []string{"11"}, h.rows("SELECT count(*) FROM served_ads WHERE transaction_id LIKE 'u%'"))
}

func TestAnErasureLeavesNoTraceAndChangesNoFigure(t *testing.T) {
	t.Parallel()
	h := newHome(t, exampleCatalog)
	h.config.Warehouse.TaskMemory = 4000
	root := string(h.config.Home)
	h.importLogs(exampleLog)
	h.logViews("a", "1T12", subject, "b", "2T12", subject, "own", "2T12", below)
	h.logViews("withdrawn", "3T01", subject)
	h.withdraw(h.lastEntry())
	h.logViews("wins", "2T13", subject, "wins", "2T13", above, "loses", "2T13", subject, "loses", "2T13", below)
	h.backfill()
	h.forecast(4)
	h.compactLogs()
	require.NoError(t, h.shards().Hold(h.Context(), 0, time.Now()))
	h.logViews("late", "1T12", subject) // which supersedes files, and leaves some to the held shard alone
	h.backfill()
	_, err := (&home{t, h.config, &dying{Store: h.files, at: "logs/journal"}, h.catalog}).tryLog(journal.Import, "killed")
	require.Error(t, err)

	hashes := []uint64{subject, h.hashOf("v25")}
	held := slices.Concat(h.traces(root, hashes[0]), h.traces(root, hashes[1]))
	for _, kind := range []string{"import-", "replacement-", ".arrows.s2", ".facts", ".served_ads.", ".ad_requests.", ".viewers.", ".sample", ".tally"} {
		require.Contains(t, strings.Join(held, " "), kind)
	}
	before, stored := h.figures(), h.stored(".")

	result := h.erase(append(hashes, h.hashOf("never seen"))...)
	assert.Equal(t, []int{3, 2}, []int{result.Viewers, result.Found})
	assert.Empty(t, slices.Concat(result.Damaged, result.Unsettled))
	for _, hash := range hashes {
		assert.Empty(t, h.traces(root, hash))
	}
	assert.Equal(t, before, h.figures())
	for _, key := range stored {
		if !slices.Contains(held, "store/"+key) && !strings.HasPrefix(key, "logs/pending") {
			assert.FileExists(t, h.folder().Path(key), "it held no hash")
		}
	}
	assert.Zero(t, h.backfill().Ran)
	h.forecast(5)

	require.NoError(t, h.shards().Release(h.Context(), 0))
	h.backfill()
	before = h.figures()
	h.redoAll()
	assert.Equal(t, before, h.figures())
	assert.Empty(t, h.traces(root, subject))
}

// tryLog stores a request of the subject's, as a server or an import would.
func (h *home) tryLog(kind journal.Kind, id string) (journal.Arrival, error) {
	batch := journal.NewMemoryBatch()
	w, at := batch.NewWriter(), adlog.Millis(fifthWeek.Add(12*time.Hour).UnixMilli())
	context := adlog.Context{RequestTime: at, Site: 1, Owner: 1, Distributor: 1, Viewer: subject}
	require.NoError(h, errors.Join(w.Add(&adlog.Record{Transaction: []byte(id), Time: at, Context: context}), w.Flush()))
	return batch.Commit(h.Context(), h.files, journal.Source{Kind: kind, Name: "east"})
}

// dying refuses every change from the first to a key that starts in a certain way, or after so many.
type dying struct {
	store.Store
	at      string
	after   int64
	changes atomic.Int64
	dead    atomic.Bool
}

func (d *dying) check(key string) error {
	if d.changes.Add(1) == d.after || d.at != "" && strings.HasPrefix(key, d.at) {
		d.dead.Store(true)
	}
	if d.dead.Load() {
		return io.ErrClosedPipe
	}
	return nil
}

func (d *dying) Create(ctx context.Context, key string) (store.Writer, error) {
	if err := d.check(key); err != nil {
		return nil, err
	}
	return d.Store.Create(ctx, key)
}

func (d *dying) Delete(ctx context.Context, key string) error {
	if err := d.check(key); err != nil {
		return err
	}
	return d.Store.Delete(ctx, key)
}

func watchedHome(t *testing.T) *home {
	h := newHome(t, exampleCatalog)
	h.logViews("a", "1T12", subject, "b", "2T12", subject, "c", "2T12", above)
	h.backfill()
	return h
}

func (h *home) viewers() []string {
	return h.rows("SELECT count(DISTINCT viewer_hash) FROM ad_requests")
}

func (h *home) erasures() (statuses []erase.Status) {
	all, err := erase.List(h.Context(), h.files)
	require.NoError(h, err)
	for _, e := range all {
		statuses = append(statuses, e.Status)
	}
	return statuses
}

func TestAKilledErasureIsResumed(t *testing.T) {
	t.Parallel()
	h := watchedHome(t)
	h.forecast(4)
	before := h.figures()
	// Each try does a little more than the last, and begins with what that left.
	for after, done := int64(1), false; !done; after++ {
		mortal := &home{t, h.config, &dying{Store: h.files, after: after}, h.catalog}
		var err error
		if len(h.erasures()) == 0 {
			_, err = mortal.tryErase(subject)
		} else {
			mortal.with(func(p *dags.Pipeline) { _, err = p.SweepErasures(h.Context(), time.Now()) })
		}
		if done = err == nil; !done {
			require.ErrorIs(t, err, io.ErrClosedPipe)
		}
		require.Equal(t, []string{"3"}, h.rows("SELECT count(*) FROM served_ads"))
	}
	assert.Equal(t, []erase.Status{erase.Open}, h.erasures())
	assert.Empty(t, h.traces(string(h.config.Home), subject))
	assert.Equal(t, before, h.figures())
	assert.Zero(t, h.backfill().Ran)
	h.redoAll()
	assert.Equal(t, before, h.figures())
}

func TestWhatArrivesAfterAnErasure(t *testing.T) {
	t.Parallel()
	h := watchedHome(t)
	root := string(h.config.Home)
	_, err := (&home{t, h.config, &dying{Store: h.files, at: "logs/journal"}, h.catalog}).tryLog(journal.Server, "half shipped")
	require.Error(t, err)
	require.Len(t, h.erase(subject).Unsettled, 1)

	_, err = h.tryLog(journal.Server, "spooled")
	require.NoError(t, err)
	h.backfill()
	h.sweep(time.Hour)
	assert.Len(t, h.traces(root, subject), 1)
	assert.Equal(t, []string{"2"}, h.viewers(), "it has the same stand-in")

	var standIn uint64
	_, err = fmt.Sscanf(h.rows("SELECT viewer_hash FROM ad_requests WHERE transaction_id = 'a'")[0], "%x", &standIn)
	require.NoError(t, err)
	require.NotEmpty(t, h.traces(filepath.Join(root, "store/private"), standIn))
	h.sweep(31 * time.Hour)
	assert.Equal(t, []erase.Status{erase.Closed}, h.erasures())
	assert.Empty(t, h.traces(root, subject))
	assert.Empty(t, h.traces(filepath.Join(root, "store/private"), standIn))

	h.logViews("a", "1T12", subject) // the same records again
	h.backfill()
	assert.Equal(t, []string{"2"}, h.viewers())
	assert.Len(t, h.traces(root, subject), 1, "the new log has it, and no table")
	h.erase(subject)
	h.redoAll()
	assert.Equal(t, []string{"2"}, h.viewers())
	assert.Empty(t, h.traces(root, subject))
}

func TestAnErasureBesideOtherWork(t *testing.T) {
	t.Parallel()
	h := watchedHome(t)
	h.logViews("d", "1T12", subject)
	h.backfill()
	before := h.figures()
	var others sync.WaitGroup
	var erased atomic.Bool
	others.Go(func() {
		for !erased.Load() {
			h.redoAll()
		}
	})
	others.Go(func() { h.compactLogs() })
	h.erase(subject)
	erased.Store(true)
	others.Wait()
	assert.Empty(t, h.traces(string(h.config.Home), subject))
	assert.Equal(t, before, h.figures())
}

func TestAnErasureWaitsForABackup(t *testing.T) {
	t.Parallel()
	h := watchedHome(t)
	h.forecast(4)
	held := h.traces(string(h.config.Home), subject)
	require.Contains(t, strings.Join(held, " "), ".sample")
	require.ErrorIs(t, store.Pin(h.Context(), h.files, func(context.Context) error {
		_, err := h.tryErase(subject)
		return err
	}), store.ErrPinned)
	assert.Equal(t, held, h.traces(string(h.config.Home), subject))
	assert.Equal(t, []erase.Status{erase.Unfinished}, h.erasures())
	h.sweep(0)
	assert.Empty(t, h.traces(string(h.config.Home), subject))
}

func TestAnErasureReachesNodesAndTheCache(t *testing.T) {
	t.Parallel()
	h := newHome(t, exampleCatalog)
	h.config.Store.S3, h.config.Cache.Memcached = minio.Start(t).Settings("home"), []string{memcached.Start(t).Addr}
	var err error
	h.files, err = store.Open(h.config)
	require.NoError(t, err)
	h.logViews("a", "1T12", subject)
	h.backfill()
	other := h.otherNode(h.files, config.Default("").Node)
	other.Settings.Warehouse.KeepSuperseded = time.Hour
	h.answer(other, "SELECT 1")
	h.logViews("b", "1T12", subject)
	h.backfill()
	h.answer(other, "SELECT 1")
	before := h.figures()
	shared, soon := cache.Open(h.config.Cache), time.Now().Add(time.Minute)
	defer shared.Close()
	require.NoError(t, shared.Set(soon, capping.Key(subject), []byte("history"), time.Hour))
	require.NotEmpty(t, h.traces(string(other.Local), subject))

	h.erase(subject)
	assert.Empty(t, h.traces(string(h.config.Home), subject))
	h.answer(other, "SELECT 1")
	assert.Empty(t, h.traces(string(other.Local), subject))
	assert.Equal(t, before, h.figures())
	entry, err := shared.Get(soon, capping.Key(subject))
	require.NoError(t, err)
	assert.Zero(t, entry)
}

func TestAnErasureReachesFrozenHours(t *testing.T) {
	t.Parallel()
	h := watchedHome(t)
	h.forecast(4)
	h.config.Retention.Logs, h.config.Retention.Facts = 30, 30_000
	h.with(func(p *dags.Pipeline) {
		expiry, err := p.Expire(h.Context(), fifthWeek.AddDate(1, 0, 0))
		require.NoError(t, err)
		require.Greater(t, expiry.To.Logs, june3, expiry.Waits)
	})
	_, err := h.tryLog(journal.Server, "set aside")
	require.NoError(t, err)
	h.backfill()
	before := h.figures()

	assert.Equal(t, 1, h.erase(subject).Found)
	assert.Empty(t, h.traces(string(h.config.Home), subject))
	assert.Equal(t, before, h.figures())
	h.collect(48 * time.Hour)
	h.redoAll()
	assert.Equal(t, before, h.figures())
	assert.Empty(t, h.traces(string(h.config.Home), subject))
}
