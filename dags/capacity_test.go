package dags_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"example.com/sprocket/adserve"
	"example.com/sprocket/dags"
	"example.com/sprocket/fixtures/world"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/capacity"
	"example.com/sprocket/jobs/digest"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/jobs/querybench"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/querylog"
	"example.com/sprocket/warehouse/report"
)

// runLatest does what 'sprocket run' does.
func (h *home) runLatest(dag string) (outcome scheduler.Report) {
	h.with(func(p *dags.Pipeline) {
		latest, err := p.Latest(dag)
		require.NoError(h, err)
		outcome, err = p.RunDAG(h.Context(), scheduler.Order{DAG: dag, Reason: scheduler.Manual, Force: true, Intervals: []scheduler.Interval{latest}})
		require.NoError(h, err)
	})
	return outcome
}

// loadedWorld returns a home that has counted a world's logs.
func loadedWorld(t *testing.T, spec world.Spec) *home {
	w, catalogDir := writeWorld(t, spec)
	log := filepath.Join(t.TempDir(), "log.csv")
	require.NoError(t, world.WriteText(w.Records(), log))
	h := newHome(t, catalogDir)
	h.importLogs(log)
	h.backfill()
	return h
}

func TestThePeakOfTheLogsIsTheirBusiestMinute(t *testing.T) {
	t.Parallel()
	h := newHome(t, exampleCatalog)
	minute := time.Now().UTC().Add(-48 * time.Hour).Truncate(time.Hour)
	peakAfter := func(name string, seconds ...int) float64 {
		text := "time,request_time,event,transaction_id,position,line_item_id,creative_id,site_id,slot\n"
		for _, second := range seconds {
			text += fmt.Sprintf("%s,%[1]s,request,t%d,,,,1,preroll\n", minute.Add(time.Duration(second)*time.Second).Format(time.RFC3339), second)
		}
		h.importLogs(h.write(name, text))
		h.backfill()
		require.Empty(t, h.runLatest("capacity").Failures)
		var gauges []capacity.Gauge
		h.with(func(p *dags.Pipeline) {
			var err error
			gauges, err = p.Capacity(t.Context(), time.Now())
			require.NoError(t, err)
		})
		return 60 * gauges[0].Peak
	}
	assert.InDelta(t, 3, peakAfter("first.csv", 0, 59, 60, 61, 119, 120), 1e-9)
	assert.InDelta(t, 4, peakAfter("late.csv", 1, 2), 1e-9)
}

func TestARealServerIsMeasuredByItsOwnRequests(t *testing.T) {
	t.Parallel()
	h := newHome(t, exampleCatalog)
	require.Empty(t, h.runLatest("push").Failures)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serving.Go(func() {
		assert.NoError(t, adserve.Server{Config: h.config, Store: h.files, Log: slog.New(slog.DiscardHandler)}.Serve(ctx, listener))
	})
	h.with(func(p *dags.Pipeline) {
		sent := 0
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			for range 20 {
				sent++
				_, _, err := fasthttp.Get(nil, "http://"+listener.Addr().String()+"/vast?site=site-1")
				require.NoError(c, err)
			}
			gauges, err := p.Capacity(ctx, time.Now())
			require.NoError(c, err)
			require.Positive(c, gauges[0].Limit)
			assert.GreaterOrEqual(t, 60*gauges[0].Peak, 99.9)
			assert.LessOrEqual(t, 60*gauges[0].Peak, float64(sent)+0.1)
			assert.Equal(t, capacity.NoSpare, gauges[1].State)
		}, time.Minute, 100*time.Millisecond)
	})
}

func TestADAGPastHalfItsDeadlineIsAFindingUnlessItWasBackfilled(t *testing.T) {
	t.Parallel()
	h := newHome(t, exampleCatalog)
	require.NoError(t, os.MkdirAll(h.config.Home.DAGs(), 0o750))
	definition := "schedule: '@yearly'\ndeadline: 1s\ntasks: {t: {shell: sleep 0.6}}\n"
	require.NoError(t, os.WriteFile(filepath.Join(h.config.Home.DAGs(), "slow.yaml"), []byte(definition), 0o600))
	findings := func() (keys []string) {
		h.with(func(p *dags.Pipeline) {
			checks := p.Checks()
			found, err := checks[slices.IndexFunc(checks, func(c monitor.Check) bool { return c.Name == "capacity" })].Find(t.Context(), time.Now())
			require.NoError(t, err)
			for _, f := range found {
				keys = append(keys, f.Key())
			}
		})
		return keys
	}
	h.with(func(p *dags.Pipeline) {
		latest, err := p.Latest("slow")
		require.NoError(t, err)
		_, err = p.RunDAG(t.Context(), scheduler.Order{DAG: "slow", Reason: scheduler.Backfill, Intervals: []scheduler.Interval{latest}})
		require.NoError(t, err)
	})
	assert.Empty(t, findings())
	h.runLatest("slow")
	assert.Equal(t, []string{"past-half/dag-slow"}, findings())
}

func TestTheDigestCountsEachRequestAndAdOnce(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		spec := world.Random(seed + 1)
		h := loadedWorld(t, spec)
		zones := "(VALUES "
		networks, err := h.catalog.Networks(t.Context())
		require.NoError(t, err)
		for _, n := range networks {
			zones += fmt.Sprintf("(%d, '%s'),", n.ID, n.Zone)
		}
		date := table.DateOf(spec.Outage.Start)
		// The log-level tables have each once by their nature.
		on := func(rows, party string) string {
			return fmt.Sprintf("FROM %s JOIN %s) z(id, zone) ON z.id = %s WHERE (request_time AT TIME ZONE zone)::DATE = '%s'", rows, zones, party, date)
		}
		h.with(func(p *dags.Pipeline) {
			d := p.Digest(t.Context(), date, time.Now())
			require.Empty(t, d.Problems)
			day := d.Business.Day
			require.Positive(t, day.Impressions)
			assert.Equal(t, []string{fmt.Sprint(day.Requests, day.Filled)}, h.rows("SELECT count(*), count_if(filled) "+on("ad_requests", "distributor_id")))
			assert.Equal(t, []string{fmt.Sprint(day.Impressions, " ", day.Revenue.Fixed())}, h.rows("SELECT count_if(impression), sum(gross_revenue) "+on("served_ads", "seller_id")))
			assert.Equal(t, day, p.Digest(t.Context(), date+7, time.Now()).Business.WeekBefore)

			top := func(earners []digest.Earner) (rows []string) {
				for _, e := range earners {
					rows = append(rows, fmt.Sprint(e.ID, " ", e.Revenue.Fixed(), " ", e.Impressions))
				}
				return rows
			}
			const best = " GROUP BY 1 HAVING money > 0 OR seen > 0 ORDER BY 2 DESC, 3 DESC, 1 LIMIT 5"
			assert.Equal(t, h.rows("SELECT line_item_id, sum(gross_revenue) AS money, count_if(impression) AS seen "+on("served_ads", "seller_id")+best), top(d.Business.Lines))
			assert.Equal(t, h.rows(fmt.Sprintf("SELECT network_id, sum(revenue) AS money, sum(impressions) AS seen FROM delivery WHERE date = '%s'", date)+best), top(d.Business.Networks))
		})
	}
}

func TestTheBenchmarkRanksWhatCanBeReplayedWithinItsBudget(t *testing.T) {
	t.Parallel()
	h, ctx := loadedExample(t), t.Context()
	reporter, err := report.Open(ctx, node.New(h.config, h.files), h.catalog)
	require.NoError(t, err)
	defer reporter.Close()
	book, err := querylog.Open(ctx, h.config)
	require.NoError(t, err)
	defer book.Close()
	add := func(q querylog.Query, outcome querylog.Outcome) {
		q.Kind = querylog.SQL
		require.NoError(t, book.Add(ctx, querylog.Entry{Query: q, At: time.Now(), Took: time.Second, Outcome: outcome}))
	}
	const ofTask, writing, endless = "FROM range(3) WHERE $start < $end", "DROP VIEW delivery", "SELECT max(hash(range)) FROM range(999999999999999)"
	add(querylog.Query{Text: ofTask, Start: time.Now().Add(-time.Hour), End: time.Now()}, querylog.OK)
	add(querylog.Query{Text: writing}, querylog.Cancelled)
	add(querylog.Query{Text: "SELECT nope"}, querylog.Failed)
	add(querylog.Query{Text: "SELECT …", Redacted: true}, querylog.OK)
	add(querylog.Query{Text: "EXPLAIN SELECT 1"}, querylog.OK)
	run := func(budget time.Duration) map[string]querylog.Result {
		_, err := querybench.Job{Reporter: reporter, Book: book, Budget: budget}.Run(ctx)
		require.NoError(t, err)
		results, err := book.Benchmark(ctx)
		require.NoError(t, err)
		assert.True(t, slices.IsSortedFunc(results, func(a, b querylog.Result) int { return cmp.Compare(b.Median, a.Median) }))
		named := map[string]querylog.Result{}
		for _, r := range results {
			named[cmp.Or(r.Name, r.Text)] = r
		}
		return named
	}

	first := run(time.Hour)
	assert.Len(t, first, 8+2)
	assert.Equal(t, []int64{5, 3}, []int64{int64(first[ofTask].Runs), first[ofTask].Rows})
	assert.NotEmpty(t, first[writing].Problem)
	assert.Equal(t, 5, first["by site"].Runs)
	assert.Positive(t, first["by site"].Rows)
	assert.Contains(t, strings.ToLower(first["by site"].Plan), "parquet")

	add(querylog.Query{Text: endless}, querylog.Cancelled)
	second := run(time.Second)
	assert.Contains(t, second[endless].Problem, "not done")
	assert.Equal(t, first["by site"].Median, second["by site"].Before)
	assert.Zero(t, second[writing].Before)
	logged, err := book.Latest(ctx, 100)
	require.NoError(t, err)
	assert.Len(t, logged, 6, "replays are not logged")
}
