package dags_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/dags"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/correction"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/jobs/correct"
	"example.com/sprocket/jobs/retention"
	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/report"
	"example.com/sprocket/warehouse/statement"
)

const viewedHeader = "time,event,transaction_id,request_time,position,site_id,video_id,line_item_id,creative_id,slot,viewer_id\n"

// viewedAd is a request and its impression.
func viewedAd(at time.Time, id string, site, video, line int) string {
	when := at.Format(time.RFC3339)
	return fmt.Sprintf("%s,request,%s,%[1]s,,%[3]d,%[4]d,,,preroll,v%[4]d\n%[1]s,impression,%[2]s,%[1]s,1,%[3]d,%[4]d,%[5]d,1380000000%[5]d0,preroll,v%[4]d\n",
		when, id, site, video, line)
}

func inJune(day int) table.Date { return table.DateOf(time.Date(2026, 6, day, 0, 0, 0, 0, time.UTC)) }

func (h *home) expire(today table.Date) (x dags.Expiry) {
	h.with(func(p *dags.Pipeline) {
		var err error
		x, err = p.Expire(h.Context(), today.Midnight().Add(time.Hour))
		require.NoError(h, err)
	})
	return x
}

func (h *home) loseRunState() {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		require.NoError(h, os.RemoveAll(h.config.Home.State()+suffix))
	}
}

// force redoes every task, as a new version of the jobs would.
func (h *home) force() {
	h.with(func(p *dags.Pipeline) {
		request, err := h.request(p, firstDate, lastDate)
		require.NoError(h, err)
		request.Force = true
		report, err := p.Run(h.Context(), request)
		require.NoError(h, err)
		require.Empty(h, report.Failures)
	})
}

// cell is a table's rows of one network, or none, and one date.
type cell struct {
	table   table.Name
	network int64
	date    table.Date
}

// cells identifies the content of every cell.
func (h *home) cells() map[cell]string {
	var selects []string
	for name, key := range map[string]string{
		"delivery": "network_id, date", "delivery_hourly": "network_id, date", "inventory": "network_id, date", "long_tail": "network_id, date",
		"sales": "network_id, date", "ad_requests": "0, utc_date", "served_ads": "0, utc_date", "ledger": "0, hour::DATE",
	} {
		// Each home hashes viewers under a key of its own.
		selects = append(selects, fmt.Sprintf("SELECT '%s', %s, sum(hash(t::VARCHAR)) FROM (SELECT COLUMNS(lambda c: c <> 'viewer_hash') FROM %[1]s) t GROUP BY ALL", name, key))
	}
	cells := map[cell]string{}
	for _, row := range h.rows(strings.Join(selects, " UNION ALL ")) {
		var c cell
		var date, content string
		_, err := fmt.Sscan(strings.Replace(row, "long_tail", string(table.ByVideo), 1), &c.table, &c.network, &date, &content)
		require.NoError(h, err)
		midnight, err := time.Parse(time.DateOnly, date)
		require.NoError(h, err)
		c.date = table.DateOf(midnight)
		cells[c] = content
	}
	return cells
}

// twins is a home that expires its data, and one that keeps all. The second is
// given only what the first can still take, and is always up to date.
type twins struct {
	*home
	twin *home
	dice *rand.Rand

	today   table.Date
	kept    retention.Horizons
	zones   map[int64]string
	fixed   map[cell]string // as the twin had them when their facts expired
	imports []twinImport
	aside   int64
	ads     int
}

type twinImport struct {
	number, twinNumber int64
	counted            []table.Date
	aside              int64
}

const twinDays = 10

func newTwins(t *testing.T, seed uint64) *twins {
	w := &twins{
		home: newHome(t, exampleCatalog), twin: newHome(t, exampleCatalog), dice: rand.New(rand.NewPCG(seed, 1)),
		today: inJune(3), zones: map[int64]string{1: "America/New_York", 2: "Asia/Kolkata", 3: "UTC"}, fixed: map[cell]string{},
	}
	more := func(than config.Days) config.Days { return than + config.Days(w.dice.IntN(2)) }
	r := &w.config.Retention
	r.Logs = more(1)
	r.Facts = more(r.Logs + config.FactsMargin)
	r.Viewers, r.Hourly = more(r.Facts), more(r.Facts)
	r.Daily, r.Withdrawn = more(max(r.Viewers, r.Hourly)), 1
	w.config.Warehouse.TaskMemory = anyOf[config.Bytes](w.dice, 500, 1e6)
	w.log(40, func() table.Date { return inJune(1 + w.dice.IntN(twinDays)) })
	w.backfill()
	return w
}

// log imports ads of the hours in which days begin.
func (w *twins) log(ads int, date func() table.Date) {
	all, taken := viewedHeader, viewedHeader
	var entry twinImport
	for range ads {
		on := date()
		at := on.Midnight().Add(time.Duration(anyOf(w.dice, 0, 3, 4, 18, 23)*60+w.dice.IntN(60)) * time.Minute)
		w.ads++
		rows := viewedAd(at, fmt.Sprint("t", w.ads), 1+w.dice.IntN(3), 1+w.dice.IntN(6), 1+w.dice.IntN(3))
		if all += rows; on < w.kept.Logs {
			entry.aside += 2
		} else {
			taken, entry.counted = taken+rows, append(entry.counted, on)
		}
	}
	w.importLogs(w.write("all.csv", all))
	if entry.number = w.lastEntry(); len(entry.counted) > 0 {
		w.twin.importLogs(w.write("taken.csv", taken))
		entry.twinNumber = w.twin.lastEntry()
	}
	w.imports, w.aside = append(w.imports, entry), w.aside+entry.aside
}

// nearHorizon returns a date on either side of the oldest logs.
func (w *twins) nearHorizon() table.Date {
	return max(w.kept.Logs, inJune(2)) + table.Date(w.dice.IntN(4)-1)
}

func (w *twins) lateLogs() { w.log(3, w.nearHorizon) }

func (w *twins) changeThreshold() {
	text := fmt.Sprintf("id,name,long_tail_threshold\n%[1]d,Network %[1]d,%d\n", 1+w.dice.IntN(3), w.dice.IntN(3))
	w.changeCatalog("networks.csv", text)
	w.twin.changeCatalog("networks.csv", text)
}

func (w *twins) changeZone() {
	network, zone := 1+w.dice.Int64N(3), anyOf(w.dice, "Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kathmandu")
	text := fmt.Sprintf("id,name,timezone\n%[1]d,Network %[1]d,%s\n", network, zone)
	if _, err := w.catalog.Import(w.Context(), w.write("networks.csv", text)); err != nil {
		require.ErrorContains(w, err, "must stay in "+w.zones[network])
		require.NotZero(w, w.kept.Facts)
		return
	}
	w.twin.changeCatalog("networks.csv", text)
	w.zones[network] = zone
}

func (w *twins) move() {
	if err := w.shards().Move(w.Context(), 1+w.dice.Int64N(3), w.dice.IntN(4)); err != nil {
		require.ErrorContains(w, err, "must stay in shard")
		require.NotZero(w, w.kept.Facts)
	}
}

// correct leaves the correction for a later backfill to apply.
func (w *twins) correct() {
	from := w.nearHorizon()
	request := correct.Request{
		Price: &correction.Price{LineItem: 1 + w.dice.Int64N(3), Price: ad.Micros(w.dice.IntN(50e6))}, From: from, To: from + 1, Reason: "a test",
	}
	w.with(func(p *dags.Pipeline) {
		record, err := p.DraftCorrection(w.Context(), request, yearsLater)
		if err != nil {
			require.ErrorContains(w, err, "have expired")
			require.LessOrEqual(w, from, w.kept.Logs)
			return
		}
		require.NoError(w, p.Corrections().Add(w.Context(), record))
		assert.Equal(w, w.twin.correct(request).Effect, record.Effect)
	})
}

func (w *twins) withdraw() {
	if len(w.imports) < 2 {
		return
	}
	i := 1 + w.dice.IntN(len(w.imports)-1)
	entry := w.imports[i]
	_, err := journal.Withdraw(w.Context(), w.files, []int64{entry.number}, "", 0)
	if len(entry.counted) > 0 && slices.Min(entry.counted) < w.kept.Logs {
		require.ErrorContains(w, err, "frozen")
		return
	}
	require.NoError(w, err)
	if w.imports, w.aside = slices.Delete(w.imports, i, i+1), w.aside-entry.aside; entry.twinNumber != 0 {
		w.twin.withdraw(entry.twinNumber)
	}
}

func (w *twins) isFixed(c cell) bool {
	zone, err := time.LoadLocation(w.zones[c.network])
	require.NoError(w, err)
	start, end := rollup.Day(c.date, zone)
	return c.network != 0 && w.kept.Fixes(generation.Span{Start: start, End: end})
}

// live has a day of changes, some of which are yet to be counted when its data expires.
func (w *twins) live() {
	changes := []func(){w.lateLogs, w.lateLogs, w.changeThreshold, w.changeZone, w.move, w.correct, w.withdraw, w.force, w.loseRunState}
	for range 3 {
		anyOf(w.dice, changes...)()
		if w.dice.IntN(2) == 0 {
			w.backfill()
		}
	}
	w.twin.backfill()
	want := w.twin.cells()
	maps.DeleteFunc(want, func(c cell, _ string) bool { return w.isFixed(c) })
	maps.Copy(want, w.fixed)

	w.today++
	w.kept = w.expire(w.today).To
	w.collect(time.Duration(w.today-inJune(1)) * 48 * time.Hour)
	w.backfill()
	for c, content := range want {
		if w.isFixed(c) {
			w.fixed[c] = content
		}
	}
	maps.DeleteFunc(want, func(c cell, _ string) bool { return w.kept.Lacks(c.table, c.date) != nil })
	require.Equal(w, want, w.cells(), "on %s", w.today)
	require.Zero(w, w.backfill().Ran, "a backfill that never ends")
	require.InDelta(w, w.twin.settledImpressions(), w.settledImpressions(), 0)
}

// reportsAgreeOrRefuse asks for each date by each route.
func (w *twins) reportsAgreeOrRefuse() {
	ours, theirs := w.reporter(), w.twin.reporter()
	answers, refusals := 0, 0
	for day := range twinDays {
		for _, request := range []report.Request{{By: []report.Dimension{report.Site}}, {By: []report.Dimension{report.Site, report.Hour}}} {
			request.Network, request.From, request.To = 1+w.dice.Int64N(3), inJune(1+day), inJune(twinDays+1)
			got, err := ours.Run(w.Context(), request)
			if err != nil {
				require.ErrorContains(w, err, "have expired")
				require.LessOrEqual(w, request.From, w.kept.Viewers)
				refusals++
				continue
			}
			want, err := theirs.Run(w.Context(), request)
			require.NoError(w, err)
			assert.Equal(w, cellsOf(w.T, want), cellsOf(w.T, got))
			assert.Empty(w, got.Freshness.Open)
			answers++
		}
	}
	assert.Positive(w, min(answers, refusals))
}

func (w *twins) holdsNothingExpired() {
	w.collect(100 * 24 * time.Hour)
	w.collect(102 * 24 * time.Hour)
	var onDisk, surveyed int64
	for _, folder := range []string{"warehouse/shards", "warehouse/hours", "warehouse/facts"} {
		for info, err := range w.files.List(w.Context(), folder) {
			require.NoError(w, err)
			if filepath.Ext(info.Key) != ".tally" {
				onDisk += info.Size
			}
		}
	}
	for _, key := range w.stored("logs") {
		if _, isSegment := journal.HourOfKey(key); isSegment {
			info, err := w.files.Stat(w.Context(), key)
			require.NoError(w, err)
			onDisk += info.Size
		}
	}
	w.with(func(p *dags.Pipeline) {
		stocks, _, err := p.Retention(w.Context(), w.today.Midnight())
		require.NoError(w, err)
		for _, stock := range stocks {
			surveyed += stock.Held.Bytes
			assert.Zero(w, stock.Expiring.Bytes, stock.Kind)
			assert.True(w, stock.Held.Bytes == 0 || stock.Held.First >= w.kept.Of(stock.Kind), stock.Kind)
		}
	})
	assert.Equal(w, surveyed, onDisk)
	var aside int64
	for _, segment := range w.setAside() {
		aside += segment.Records
	}
	assert.Equal(w, w.aside, aside)
}

func TestAHomeThatExpiresDataAgreesWithOneThatKeepsAll(t *testing.T) {
	seeds := uint64(3)
	if testing.Short() {
		seeds = 1
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newTwins(t, seed)
			for w.today < inJune(twinDays+1) {
				w.live()
			}
			x := w.expire(w.today)
			require.Empty(t, x.Waits)
			w.kept = x.To
			require.Equal(t, w.today-table.Date(w.config.Retention.Daily), w.kept.Daily)

			w.reportsAgreeOrRefuse()
			want, err := w.twin.tryClosing(statement.All, june, yearsLater)
			require.NoError(t, err)
			got, err := w.tryClosing(statement.All, june, yearsLater)
			require.NoError(t, err)
			assert.Equal(t, want, got)
			w.holdsNothingExpired()
		})
	}
}
