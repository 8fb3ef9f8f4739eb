package dags_test

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/dags"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
)

// monthMeter notes the months of the pages and dated files of the warehouse that are read, written or looked for.
type monthMeter struct {
	store.Store
	sync.Mutex
	months []string
}

var monthInKey = regexp.MustCompile(`^warehouse/.*(?:date=|\.)2026-(\d\d)[-.]`)

func (m *monthMeter) note(key string) string {
	m.Lock()
	defer m.Unlock()
	if match := monthInKey.FindStringSubmatch(key); match != nil {
		m.months = append(m.months, match[1])
	}
	return key
}

func (m *monthMeter) Create(ctx context.Context, key string) (store.Writer, error) {
	return m.Store.Create(ctx, m.note(key))
}

func (m *monthMeter) Open(ctx context.Context, key string) (store.File, error) {
	return m.Store.Open(ctx, m.note(key))
}

func (m *monthMeter) Stat(ctx context.Context, key string) (store.Info, error) {
	return m.Store.Stat(ctx, m.note(key))
}

// monthsTouchedBy leaves out what the DuckDB file is made from, which is read from the node's own folder.
func (h *home) monthsTouchedBy(action func()) []string {
	meter := &monthMeter{Store: h.files}
	h.files = meter
	action()
	h.files = meter.Store
	slices.Sort(meter.months)
	return slices.Compact(meter.months)
}

func midMonth(month time.Month) time.Time { return time.Date(2026, month, 15, 12, 0, 0, 0, time.UTC) }

// logMonths imports an ad of network 1 in the middle of some months.
func (h *home) logMonths(months ...time.Month) {
	text := viewedHeader
	for _, month := range months {
		text += viewedAd(midMonth(month), fmt.Sprint("t", h.lastEntry(), "-", month), 1, 2, 1)
	}
	h.importLogs(h.write("months.csv", text))
}

func (h *home) backfillMonth(month time.Month) {
	date := midMonth(month).Format(time.DateOnly)
	h.backfillDates(date, date)
}

// loadedMonths has an ad in each month from January to April.
func loadedMonths(t *testing.T) *home {
	t.Parallel()
	h := newHome(t, exampleCatalog)
	h.logMonths(1, 2, 3, 4)
	h.backfill()
	h.collect(0) // the first sweep, so that none is due
	return h
}

// monthly returns network 1's impressions in each month.
func (h *home) monthly() []string {
	return h.rows(`SELECT sum(impressions) FROM delivery WHERE network_id = 1 GROUP BY month(date) ORDER BY month(date)`)
}

// keepsOnlyWhatIsLive collects garbage without a sweep, which would hide a file that nothing retired.
func (h *home) keepsOnlyWhatIsLive() {
	h.config.Warehouse.KeepSuperseded = 0
	h.collect(time.Second)
	h.config.Warehouse = config.Default(h.config.Home).Warehouse
	live, err := generation.Live(h.Context(), h.files)
	require.NoError(h, err)
	var needed []string
	for _, key := range live.Manifests {
		manifest, err := generation.ReadManifest(h.Context(), h.files, key)
		require.NoError(h, err)
		needed = append(append(needed, key), manifest.Keys()...)
	}
	stored := h.stored(generation.Folder)
	assert.Subset(h, stored, needed)
	assert.Subset(h, needed, h.stored(generation.Folder+"/manifests"))
}

func TestALoadTouchesOnlyTheMonthsThatChange(t *testing.T) {
	h := loadedMonths(t)
	h.logMonths(4)
	assert.Equal(t, []string{"04"}, h.monthsTouchedBy(func() { h.backfillMonth(4) }))
	h.logMonths(5)
	assert.Equal(t, []string{"04", "05"}, h.monthsTouchedBy(func() { h.backfillMonth(5) }), "April gets its pages")
	assert.Equal(t, []string{"02"}, h.monthsTouchedBy(func() { h.backfillMonth(2) }))
	h.changeCatalog("sites.csv", "id,network_id,key,name\n99,1,new,New\n")
	assert.Empty(t, h.monthsTouchedBy(h.loadOwed))

	h.logMonths(2)
	assert.Equal(t, []string{"02"}, h.monthsTouchedBy(func() { h.backfillMonth(2) }))
	assert.Equal(t, []string{"1", "2", "1", "2", "1"}, h.monthly())
	assert.Equal(t, []string{"2", "4", "2", "4", "2"}, h.rows(`SELECT records FROM ledger ORDER BY hour`))
	assert.Equal(t, 7, int(h.settledImpressions()))
	h.keepsOnlyWhatIsLive()
}

func TestCountsAreSettledAnewIfWhatTheLastWereMadeFromIsGone(t *testing.T) {
	h := loadedMonths(t)
	tallies := slices.DeleteFunc(h.stored("warehouse/facts/utc_date=2026-02-15"), func(key string) bool { return path.Ext(key) != ".tally" })
	require.NoError(t, h.files.Delete(t.Context(), tallies[0]))
	h.logMonths(1, 2)
	h.backfill()
	assert.Equal(t, 6, int(h.settledImpressions()))
}

func TestNewSettingsReachEveryMonthAndThenCostNothing(t *testing.T) {
	h := loadedMonths(t)
	require.NoError(t, h.shards().Move(t.Context(), 1, 0))
	h.changeCatalog("networks.csv", "id,name,timezone\n1,Network 1,Pacific/Kiritimati\n")
	h.loadOwed()
	assert.Equal(t, []string{"16 4"}, h.rows(`SELECT day(date), sum(impressions) FROM delivery WHERE network_id = 1 GROUP BY ALL`))
	assert.Equal(t, 0, h.placed()[0].Shard)
	assert.Empty(t, h.monthsTouchedBy(h.loadOwed))
	h.keepsOnlyWhatIsLive()
}

func TestAReleaseRedoesWhatWasHeldBackAndNoMore(t *testing.T) {
	h := loadedMonths(t)
	hold := func() { require.NoError(t, h.shards().Hold(t.Context(), 1, time.Now())) }
	release := func() []string {
		require.NoError(t, h.shards().Release(t.Context(), 1))
		h.with(func(p *dags.Pipeline) {
			targets, _, err := p.NameTargets(t.Context())
			require.NoError(t, err)
			outcome, err := p.Run(t.Context(), scheduler.Request{Targets: targets})
			require.NoError(t, err)
			require.Empty(t, outcome.Failures)
			assert.Less(t, outcome.UpToDate, 10, "it looks at few parts besides the names")
		})
		return h.monthly()
	}
	redone := func() []string {
		return h.foldersWrittenBy(func() { release() })
	}

	hold()
	assert.Empty(t, redone())

	hold()
	h.logMonths(2)
	late := h.lastEntry()
	h.backfillMonth(2)
	assert.Equal(t, []string{"1", "2", "1", "1"}, release())

	// What is mended during a hold need not have been loaded.
	hold()
	h.withdraw(late)
	assert.Equal(t, []string{"1", "1", "1", "1"}, release())

	// Neither the logs nor the notes of what was counted show a forced run, or its undoing.
	forceMarch := func() {
		h.with(func(p *dags.Pipeline) {
			request, err := h.request(p, "2026-03-15", "2026-03-15")
			require.NoError(t, err)
			request.Force = true
			_, err = p.Run(t.Context(), request)
			require.NoError(t, err)
		})
	}
	hold()
	forceMarch()
	assert.Equal(t, []string{"shards/1/date=2026-03-15"}, redone())

	const files = `SELECT unnest(files.delivery())`
	forceMarch()
	forced := h.rows(files)
	require.NoError(t, h.shards().RollBack(t.Context(), 1, time.Now()))
	assert.NotEqual(t, forced, h.rows(files))
	release()
	assert.Equal(t, forced, h.rows(files))
	h.keepsOnlyWhatIsLive()
}

func TestADayThatIsEmptiedDuringAHoldGoesOnRelease(t *testing.T) {
	h := loadedMonths(t)
	require.NoError(t, h.shards().Hold(t.Context(), 1, time.Now()))
	h.withdraw(h.lastEntry())
	h.backfill()
	h.collect(25 * time.Hour)
	assert.Equal(t, []string{"1", "1", "1", "1"}, h.monthly())
	require.NoError(t, h.shards().Release(t.Context(), 1))
	h.loadOwed()
	assert.Empty(t, h.monthly())
}

func TestSizesNeedNoPageAndExpiryOnlyThoseThatLoseFiles(t *testing.T) {
	h := loadedMonths(t)
	var bytes int64
	for info, err := range h.files.List(t.Context(), generation.Folder+"/shards/1") {
		require.NoError(t, err)
		bytes += info.Size
	}
	assert.Empty(t, h.monthsTouchedBy(func() {
		list, err := h.shards().List(t.Context(), midMonth(6))
		require.NoError(t, err)
		assert.Equal(t, []int64{4, bytes}, []int64{int64(list[1].Days), list[1].Bytes})
		h.with(func(p *dags.Pipeline) {
			stocks, _, err := p.Retention(t.Context(), midMonth(6))
			require.NoError(t, err)
			facts := stocks[1].Held
			assert.Equal(t, []table.Date{table.DateOf(midMonth(1)), table.DateOf(midMonth(4))}, []table.Date{facts.First, facts.Last})
		})
	}))

	h.config.Retention = briefRetention
	h.expire(table.DateOf(midMonth(3)))
	assert.Equal(t, []string{"1", "1"}, h.monthly())
	h.keepsOnlyWhatIsLive()

	// Fixed days keep their old settings, which must not make every load look at them.
	h.changeCatalog("networks.csv", "id,name,long_tail_threshold\n1,Network 1,7\n")
	h.loadOwed()
	assert.Empty(t, h.monthsTouchedBy(h.loadOwed))
}
