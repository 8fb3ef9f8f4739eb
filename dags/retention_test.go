package dags_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/dags"
	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/correction"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/correct"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/placement"
	"example.com/sprocket/warehouse/statement"
)

const oneDay = 24 * time.Hour

var briefRetention = config.Retention{Logs: 1, Facts: 3, Viewers: 3, Hourly: 3, Daily: 3, Withdrawn: 30}

func (h *home) withIndex(use func(*arrivals.Index)) {
	index, err := arrivals.OpenHome(h.Context(), h.config, h.files)
	require.NoError(h, err)
	defer index.Close()
	require.NoError(h, index.Sync(h.Context()))
	use(index)
}

func (h *home) setAside() (segments []journal.Segment) {
	h.withIndex(func(index *arrivals.Index) {
		var err error
		segments, err = index.SetAside(h.Context())
		require.NoError(h, err)
	})
	return segments
}

// logNoons imports an ad of network 1 at noon on some days of June.
func (h *home) logNoons(days ...int) {
	text := viewedHeader
	for _, day := range days {
		text += viewedAd(inJune(day).Midnight().Add(12*time.Hour), fmt.Sprint("t", h.lastEntry(), "-", day), 1, 2, 1)
	}
	h.importLogs(h.write("noons.csv", text))
}

// loadedWeek has June 1 to 7, and keeps everything for as short a time as it may.
func loadedWeek(t *testing.T) *home {
	h := newHome(t, exampleCatalog)
	h.config.Retention = briefRetention
	h.logNoons(1, 2, 3, 4, 5, 6, 7)
	h.backfill()
	return h
}

func (h *home) retentionFindings(today table.Date) (kinds []string) {
	h.with(func(p *dags.Pipeline) {
		checks := p.Checks()
		check := checks[slices.IndexFunc(checks, func(c monitor.Check) bool { return c.Name == "retention" })]
		findings, err := check.Find(h.Context(), today.Midnight())
		require.NoError(h, err)
		for _, finding := range findings {
			kinds = append(kinds, finding.Kind)
		}
	})
	return kinds
}

func TestNothingExpiresByDefault(t *testing.T) {
	h := loadedExample(t)
	h.logNoons(1)
	h.withdraw(h.lastEntry())
	logs := h.stored("logs")
	assert.Zero(t, h.expire(inJune(1)+50*365).To)
	h.collect(50 * 365 * oneDay)
	assert.Equal(t, logs, h.stored("logs"))
}

func TestDatesLongAfterTheLastLogsStayOpen(t *testing.T) {
	h := loadedWeek(t)
	assert.Equal(t, inJune(11), h.expire(inJune(1)+50*365).To.Logs, "as by a clock that is wrong")
	assert.Equal(t, []string{"0"}, h.rows("SELECT count(*) FROM delivery"))
	h.logNoons(11)
	h.backfill()
	assert.Equal(t, []string{"1"}, h.rows("SELECT sum(impressions) FROM delivery WHERE network_id = 1"))
}

func TestLogsWaitForAServerThatMayHoldMore(t *testing.T) {
	h := loadedWeek(t)
	accounts := fleet.NewAccounts(h.files)
	require.NoError(t, accounts.PostAccount(t.Context(), fleet.Account{Server: "a@b~c", Run: "r", Until: inJune(5).Midnight().Add(time.Minute)}))
	x := h.expire(inJune(9))
	assert.Contains(t, x.Waits, "sprocket rollout forget a@b")
	assert.Equal(t, inJune(4), x.To.Logs, "it may hold beacons of the day before")

	require.NoError(t, accounts.Close(t.Context(), []string{"r"}))
	assert.Equal(t, inJune(8), h.expire(inJune(9)).To.Logs)
}

func TestFrozenHoursAreNoGarbageWhenTheirGenerationsAreLost(t *testing.T) {
	h := loadedWeek(t)
	h.config.Retention = config.Retention{Logs: 1}
	h.expire(inJune(5))
	require.NoError(t, os.RemoveAll(h.folder().Path("warehouse/generations")))
	h.backfillDates("2026-06-06", lastDate)
	files := h.stored("warehouse/facts")
	h.collect(2 * oneDay)
	assert.Equal(t, files, h.stored("warehouse/facts"))
}

func TestAHomeWithoutOldLogsStaysOpenToItsHistory(t *testing.T) {
	h := loadedWeek(t)
	assert.Zero(t, h.expire(inJune(2)).To)
}

func TestWhatTheWarehouseLacksDoesNotExpire(t *testing.T) {
	for want, test := range map[string]struct {
		spoil func(*home)
		logs  table.Date
	}{
		"logs have yet to be counted": {func(h *home) { h.logNoons(3) }, inJune(3)},
		"a correction has yet": {func(h *home) {
			h.with(func(p *dags.Pipeline) {
				h.keepCorrection(p, correct.Request{Price: &correction.Price{LineItem: 1}, From: inJune(4), To: inJune(4), Reason: "a test"})
			})
		}, inJune(4)},
		".facts is missing": {func(h *home) {
			require.NoError(h, h.files.Delete(h.Context(), h.stored("warehouse/facts/utc_date=2026-06-02")[0]))
		}, inJune(2)},
		"yet to be restated": {func(h *home) { h.changeCatalog("networks.csv", "id,name,timezone\n1,Network 1,UTC\n") }, 0},
		"a day has yet to be rolled up": {func(h *home) {
			h.logNoons(3)
			h.with(func(p *dags.Pipeline) {
				noon := inJune(3).Midnight().Add(12 * time.Hour)
				_, err := p.Run(h.Context(), scheduler.Request{Targets: []scheduler.Step{
					{DAG: dags.Warehouse, Task: "reduce", Interval: scheduler.Interval{Start: noon, End: noon.Add(time.Hour)}},
					{DAG: dags.Warehouse, Task: "load", Interval: scheduler.Always},
				}})
				require.NoError(h, err)
			})
		}, inJune(8)},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			h := loadedWeek(t)
			test.spoil(h)
			x := h.expire(inJune(9))
			assert.Contains(t, x.Waits, want)
			assert.Equal(t, test.logs, x.To.Logs)
			assert.LessOrEqual(t, x.To.Facts, inJune(3))
			assert.Equal(t, test.logs < inJune(8), slices.Contains(h.retentionFindings(inJune(9)), "retention-overdue"))

			h.backfill()
			x = h.expire(inJune(9))
			assert.Empty(t, x.Waits)
			assert.Equal(t, inJune(6), x.To.Daily)
			assert.Empty(t, h.retentionFindings(inJune(9)))
		})
	}
}

func TestANewZoneWithoutTrafficHoldsNothingBack(t *testing.T) {
	h := loadedWeek(t)
	h.changeCatalog("networks.csv", "id,name,timezone\n9,Network 9,Asia/Tokyo\n")
	assert.Empty(t, h.expire(inJune(9)).Waits)
	h.changeCatalog("networks.csv", "id,name,timezone\n9,Network 9,Asia/Dubai\n")
}

func TestAHoldAndAnExpiryExcludeEachOther(t *testing.T) {
	h := loadedWeek(t)
	require.NoError(t, h.shards().Hold(t.Context(), 1, time.Now()))
	x := h.expire(inJune(9))
	assert.Contains(t, x.Waits, "shard 1 is held")
	assert.Zero(t, x.To)

	require.NoError(t, h.shards().Release(t.Context(), 1))
	h.loadOwed()
	assert.Empty(t, h.expire(inJune(9)).Waits)
	require.ErrorContains(t, h.shards().RollBack(t.Context(), 1, time.Now()), "would bring it back")
}

func TestAMoveThatRacedWithAnExpiryLoadsNothingUntilItIsUndone(t *testing.T) {
	h := loadedWeek(t)
	h.expire(inJune(9))
	before := h.content(allTables...)
	require.NoError(t, placement.Open(h.files).Put(t.Context(), 1, 2))
	report, err := h.try(firstDate, lastDate)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(report.Failures), "cannot leave shard-1: move it back")
	assert.Equal(t, before, h.content(allTables...))

	require.NoError(t, h.shards().Move(t.Context(), 1, 1))
	h.backfill()
	assert.Equal(t, before, h.content(allTables...))
}

func TestAFrozenHourThatIsLostRebuildsNoDay(t *testing.T) {
	h := loadedWeek(t)
	h.config.Retention = config.Retention{Logs: 1}
	h.expire(inJune(5))
	require.NoError(t, os.RemoveAll(h.folder().Path("warehouse")))
	report, err := h.try(firstDate, lastDate)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(report.Failures), "the warehouse has lost what was counted")
	assert.Equal(t, []string{"0"}, h.rows("SELECT count(*) FROM delivery"))

	h.backfillDates("2026-06-05", lastDate)
	_, err = h.tryClosing(statement.All, june, yearsLater)
	require.ErrorContains(t, err, "the warehouse has lost what was counted")
}

func TestTheSchedulerLeavesExpiredDatesAlone(t *testing.T) {
	h := newBilled(t)
	h.serve()
	exported := h.read("videos-2026-06-02.csv")
	h.config.Retention = briefRetention
	assert.Empty(t, h.expire(inJune(20)).Waits)
	h.collect(2 * oneDay)
	h.importLogs(exampleLog)
	raiseThreshold(h)
	assert.Empty(t, h.serve())
	assert.Equal(t, []string{"logs-set-aside"}, h.retentionFindings(inJune(20)))
	assert.Empty(t, h.retentionFindings(table.DateOf(time.Now().UTC())+8), "a week later")

	h.with(func(p *dags.Pipeline) {
		second := scheduler.Interval{Start: inJune(2).Midnight(), End: inJune(3).Midnight()}
		report, err := p.RunDAG(t.Context(), scheduler.Order{DAG: "billing", Reason: scheduler.Backfill, Intervals: []scheduler.Interval{second}, Force: true})
		require.NoError(t, err)
		assert.Contains(t, fmt.Sprint(report.Failures), "the delivery rows before 2026-06-04 have expired")
	})
	assert.Equal(t, exported, h.read("videos-2026-06-02.csv"))
	assert.Equal(t, []string{"0"}, h.rows("SELECT count(*) FROM delivery"))

	_, err := h.books().Compare(t.Context(), statement.All, june, strings.NewReader("line_item_id,impressions\n1,5\n"), "theirs.csv")
	require.ErrorContains(t, err, "have expired")
}

func TestAForecastKeepsWhatItLearnedFromExpiredLogs(t *testing.T) {
	h, a := audienceHome(t, 200)
	h.logDays(a, 0, 9)
	h.backfill()
	first := h.forecast(9)
	h.config.Retention = config.Retention{Logs: 1, Facts: 3, Hourly: 3}
	assert.Empty(t, h.expire(first.AsOf).Waits)
	h.collect(2 * oneDay)
	const forecast = "SELECT sum(hash(t::VARCHAR)) FROM forecast_lines t"
	want := h.rows(forecast)
	h.loseRunState()
	h.config.Warehouse.ExpireAfter /= 2
	assert.Equal(t, first.Basis, h.forecast(9).Basis)
	assert.Equal(t, want, h.rows(forecast))

	h.config.Retention.Samples, h.config.Retention.Forecasts = 1, 1
	h.expire(first.AsOf + 2)
	h.collect(4 * oneDay)
	assert.Empty(t, h.stored("forecast/days"))
	assert.Equal(t, []string{"0"}, h.rows("SELECT count(*) FROM forecast_traffic"))
}

func TestALongFlightKeepsItsCountAndPassesWhatIsSetAside(t *testing.T) {
	h, _, f := served(t, 10, "price,2020-01-01,2099-01-01,cpm,1000")
	play(f, 50, 1, ad.Impression)
	late := play(f, 10, 0)
	f.Ship()
	h.backfill()
	h.config.Retention = briefRetention
	require.Empty(t, h.expire(table.DateOf(time.Now().UTC())).Waits)
	for _, record := range late {
		f.Any().Report(record, ad.Impression)
	}
	f.Ship()
	h.with(func(p *dags.Pipeline) {
		latest, err := p.Latest("housekeeping")
		require.NoError(t, err)
		report, err := p.RunDAG(t.Context(), scheduler.Order{DAG: "housekeeping", Intervals: []scheduler.Interval{latest}})
		require.NoError(t, err)
		require.Empty(t, report.Failures)
	})
	f.NextRound()
	assert.NotEmpty(t, h.setAside())
	assert.Equal(t, []string{"0"}, h.rows("SELECT count(*) FROM delivery"))
	assert.EqualValues(t, 50, f.Progress()[1].Delivered)
	assert.Empty(t, h.stored("fleet/tallies"))
}

func TestTheGarbageOfLogsIsCollected(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, state sqldb.Source) {
		h := newHome(t, exampleCatalog)
		h.config.State.MySQL, h.config.Retention.Withdrawn = state.DSN, 30
		h.logNoons(1, 2)
		h.logNoons(1, 2)
		noon := adlog.HourOf(inJune(1).Midnight()) + 12
		folder := journal.HourFolder(noon)
		h.withIndex(func(index *arrivals.Index) {
			segments, err := index.Segments(t.Context(), noon)
			require.NoError(t, err)
			require.NoError(t, journal.Replace(t.Context(), h.files, [][]journal.Segment{segments}, 2, nil))
		})
		h.withdraw(2)
		for _, stray := range []string{"/killed-server-0.log", "/killed-server-1.log.ABCDEFGH.partial"} {
			require.NoError(t, store.Put(t.Context(), h.files, folder+stray, nil))
		}
		h.backfill()
		content := h.content(allTables...)

		h.collect(23 * time.Hour)
		assert.Len(t, h.stored(folder), 5, "readers and writers may still be at work")
		require.NoError(t, store.Pin(t.Context(), h.files, func(context.Context) error {
			all := h.stored(".")
			h.collect(29 * oneDay)
			assert.Equal(t, all, h.stored("."), "a backup is running")
			return nil
		}))
		h.collect(29 * oneDay)
		shared := h.stored(folder)
		assert.Len(t, shared, 1)
		assert.Len(t, h.stored("logs/2026-06-02"), 2, "the withdrawn import stays for a month")

		h.collect(31 * oneDay)
		assert.Len(t, h.stored(folder), 1)
		assert.NotEqual(t, shared, h.stored(folder), "it held withdrawn records too")
		assert.Len(t, h.stored("logs/2026-06-02"), 1)
		h.force()
		assert.Equal(t, content, h.content(allTables...))

		h.config.Retention.Logs = 1
		h.expire(inJune(3))
		h.logNoons(1)
		h.collect(60 * oneDay)
		assert.Equal(t, []string{h.setAside()[0].Key}, h.stored(folder))
		h.withIndex(func(index *arrivals.Index) {
			imports, err := index.Imports(t.Context())
			require.NoError(t, err)
			assert.EqualValues(t, 2, imports[2].SetAside)
		})
	})
}

// listCounter counts the files that listings yield.
type listCounter struct {
	store.Store
	sync.Mutex
	files int
}

func (c *listCounter) List(ctx context.Context, folder string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		for info, err := range c.Store.List(ctx, folder) {
			c.Lock()
			c.files++
			c.Unlock()
			if !yield(info, err) {
				return
			}
		}
	}
}

func TestAnHourlyCollectionListsNoHistory(t *testing.T) {
	listed := func(days ...int) int {
		h := newHome(t, exampleCatalog)
		h.logNoons(days...)
		h.backfill()
		h.logNoons(1)
		h.backfill()
		h.collect(23 * time.Hour)
		replaced := len(h.stored("warehouse/hours"))
		counter := &listCounter{Store: h.files}
		h.files = counter
		h.collect(25 * time.Hour)
		h.files = counter.Store
		assert.Len(t, h.stored("warehouse/hours"), replaced-2)
		return counter.files
	}
	assert.Equal(t, listed(1), listed(1, 2, 3, 4, 5, 6, 7, 8, 9, 10))
}
