package dags_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/dags"
	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/sqldb"
)

func (h *home) withdraw(imports ...int64) {
	_, err := journal.Withdraw(h.Context(), h.files, imports, "", 0)
	require.NoError(h, err)
}

func (h *home) settledImpressions() (n float64) {
	settled, err := fleet.LatestSettled(h.Context(), h.files)
	require.NoError(h, err)
	for _, counts := range settled.Tally().Ads {
		n += counts.Impressions
	}
	return n
}

func TestAWithdrawalLeavesWhatWouldHaveBeenWithoutTheImport(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, state sqldb.Source) {
		h := newHome(t, exampleCatalog)
		h.config.State.MySQL = state.DSN
		reporter := h.reporter()
		restate := func(why string) {
			t.Helper()
			for _, want := range []bool{true, false} {
				freshness, err := reporter.Freshness(t.Context(), 1, may31, june3, time.Now().AddDate(9, 0, 0))
				require.NoError(t, err)
				assert.Equal(t, want, len(freshness.Open) > 0, "open days after %s", why)
				h.with(func(p *dags.Pipeline) {
					_, behind, err := p.Behind(t.Context(), june3)
					require.NoError(t, err)
					assert.Equal(t, want, behind, "behind after %s", why)
				})
				h.backfill()
			}
		}
		oneAd := func(country string) string {
			return h.write("one.csv", logHeader+record("02:00:01", "impression", "one", "02:00:00", country, ""))
		}
		h.importLogs(exampleLog)
		h.backfill()
		clean, impressions := h.content(allTables...), h.settledImpressions()

		h.importLogs(oneAd("US"))
		h.backfill()
		assert.InDelta(t, impressions+1, h.settledImpressions(), 0)
		h.withdraw(2)
		h.importLogs(oneAd("FR"))
		restate("as many records came as went")
		assert.Equal(t, []string{"FR"}, h.rows(`SELECT country FROM served_ads WHERE transaction_id = 'one'`))

		h.withdraw(4)
		restate("part of an hour went")
		assert.Equal(t, clean, h.content(allTables...))
		assert.InDelta(t, impressions, h.settledImpressions(), 0)

		h.withdraw(1)
		restate("everything went")
		for _, name := range allTables {
			assert.Equal(t, []string{"0"}, h.rows("SELECT count(*) FROM "+name), name)
		}
		assert.Zero(t, h.settledImpressions())

		h.importLogs(exampleLog)
		restate("the same file came again")
		assert.Equal(t, clean, h.content(allTables...))
	})
}

func TestTheSchedulerRestatesAWithdrawalByItself(t *testing.T) {
	h := newBilled(t)
	h.serve()
	h.withdraw(1)
	assert.Contains(t, h.serve(), "2 videos")
	assert.Equal(t, "videos\n0\n", h.read("videos-2026-06-02.csv"))
	for _, name := range allTables {
		assert.Equal(t, []string{"0"}, h.rows("SELECT count(*) FROM "+name), name)
	}
}

func TestAForecastForgetsWithdrawnDays(t *testing.T) {
	h, a := audienceHome(t, 200)
	h.logDays(a, 0, 8)
	before := h.forecast(9)
	h.logDays(a, 8, 1)
	require.NotEqual(t, before.Sampled, h.forecast(9).Sampled)
	h.withdraw(h.lastEntry())
	h.backfill()
	assert.Equal(t, before.Sampled, h.forecast(9).Sampled)
}

func (h *home) lastEntry() (number int64) {
	for entry, err := range journal.Entries(h.Context(), h.files, 0) {
		require.NoError(h, err)
		number = entry.Number
	}
	return number
}
