package dags_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/dags"
	"example.com/sprocket/fixtures/inbox"
	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/formats/datacenter"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/catalog"
)

// finds returns what a check would find at a time, if nothing happened until then.
func (h *home) finds(name string, at time.Time) (found []string) {
	manual, err := os.ReadFile("../docs/monitoring.md")
	require.NoError(h, err)
	h.with(func(p *dags.Pipeline) {
		i := slices.IndexFunc(p.Checks(), func(c monitor.Check) bool { return c.Name == name })
		findings, err := p.Checks()[i].Find(h.Context(), at)
		require.NoError(h, err)
		for _, f := range findings {
			assert.Contains(h, string(manual), "| `"+f.Kind+"` |")
			found = append(found, fmt.Sprint(f.Priority, " ", f.Key()))
		}
	})
	return found
}

func in(d time.Duration) time.Time { return time.Now().Add(d) }

// redate has the files of a folder in the store seem written at a time.
func (h *home) redate(folder string, at time.Time) {
	for _, key := range h.stored(folder) {
		require.NoError(h, os.Chtimes(h.folder().Path(key), at, at))
	}
}

func (h *home) renameNetwork(name string) { h.changeCatalog("networks.csv", "id,name\n1,"+name) }

func (h *home) revision() uint32 {
	revision, err := h.catalog.Revision(h.Context())
	require.NoError(h, err)
	return revision
}

func TestAHomeOfImportsAndBackfillsIsQuietForGood(t *testing.T) {
	h := loadedExample(t)
	h.runLatest("push")
	h.renameNetwork("Unpushed")
	h.with(func(p *dags.Pipeline) {
		for _, check := range p.Checks() {
			for _, at := range []time.Time{time.Now(), in(3 * time.Hour), in(400 * 24 * time.Hour)} {
				findings, err := check.Find(t.Context(), at)
				require.NoError(t, err)
				for _, f := range findings {
					assert.True(t, f.Priority == monitor.P3 || f.Kind == "disk-space", "%+v", f)
				}
			}
		}
	})
}

func TestAServerThatLacksAPushIsFoundAfterFiveMinutes(t *testing.T) {
	h := newHome(t, exampleCatalog)
	h.runLatest("push")
	old := h.revision()
	h.renameNetwork("New")
	later := in(6 * time.Minute)
	assert.Empty(t, h.finds("pushes", time.Now()))
	assert.Equal(t, []string{"P3 unpushed"}, h.finds("pushes", later))

	board := rollout.NewBoard(h.files)
	require.NoError(t, errors.Join(
		board.PostHealth(t.Context(), "old@h~1", rollout.Health{Revision: old}),
		board.PostHealth(t.Context(), "new@h~1", rollout.Health{Revision: old + 1}),
		board.PostHealth(t.Context(), "starting@h~1", rollout.Health{Started: later}),
	))
	h.redate("fleet/health", later)
	assert.Equal(t, []string{"P2 unpushed"}, h.finds("pushes", later))
	assert.Empty(t, h.finds("servers", later), "no server could have it")

	h.runLatest("quick-push")
	assert.Empty(t, h.finds("pushes", later))
	assert.Empty(t, h.finds("servers", time.Now()))
	assert.Equal(t, []string{"P2 server-behind/old@h"}, h.finds("servers", later))

	_, err := rollout.Update(t.Context(), h.files, func(r rollout.Rollout, live snapshot.Release) (rollout.Rollout, error) {
		r.Rejected = rollout.Rejection{Release: live, At: later, Reason: "it fills less"}
		return r, nil
	})
	require.NoError(t, err)
	assert.Empty(t, h.finds("servers", later))
	assert.Equal(t, []string{"P2 rollout-rejected"}, h.finds("rollout", later))
}

func TestADatacenterIsJudgedByItsLastPost(t *testing.T) {
	h := newHome(t, exampleCatalog)
	old, later := h.revision(), in(6*time.Minute)
	h.renameNetwork("New")
	board := datacenter.NewBoard(h.files)
	servers := []rollout.Server{{ID: "a@h~1", Seen: later, Health: rollout.Health{Revision: old}}, {ID: "b@h~1"}}
	for _, status := range []datacenter.Status{
		{Name: "well", Replica: old + 1, Pushed: old + 1, Stable: old + 1},
		{Name: "lagging", Replica: old, Pushed: old, Stable: old},
		{Name: "faulty", Problem: "its replica: down"},
		{Name: "uneven", Replica: old + 1, Pushed: old + 1, Stable: old + 1, Servers: servers},
	} {
		require.NoError(t, board.PostStatus(t.Context(), status))
	}
	assert.Equal(t, []string{"P2 datacenter-problem/faulty", "P2 server-down/b@h"}, h.finds("datacenters", time.Now().Add(-time.Minute)))
	h.redate("fleet/datacenters", later)
	troubles := []string{"P2 datacenter-problem/faulty", "P2 replica-lag/lagging", "P2 server-down/b@h", "P2 server-behind/a@h"}
	assert.Equal(t, troubles, h.finds("datacenters", later))
	assert.Subset(t, h.finds("datacenters", later.Add(time.Minute)), append(troubles, "P1 datacenter-cut-off/well"))
}

func TestAReplicaThatStopsCopyingLags(t *testing.T) {
	if testing.Short() {
		t.Skip("needs two database servers")
	}
	t.Parallel()
	mariadb.Need(t)
	primary, err := mariadb.Run(t.Context())
	require.NoError(t, err)
	defer primary.Close()
	replica, err := primary.Replica(t.Context(), primary.Addr())
	require.NoError(t, err)
	defer replica.Close()

	h := newHome(t, exampleCatalog)
	onServer := *h
	onServer.config.Catalog.Replica = replica.DSN
	onServer.catalog, err = catalog.Open(t.Context(), sqldb.Source{DSN: primary.DSN})
	require.NoError(t, err)
	defer onServer.catalog.Close()
	onServer.renameNetwork("Copied")
	reader, err := sqldb.NewReader(sqldb.Source{DSN: replica.DSN})
	require.NoError(t, err)
	defer reader.Close()
	require.Eventually(t, func() bool {
		copied, _ := catalog.RevisionOf(t.Context(), reader)
		return copied == onServer.revision()
	}, time.Minute, 20*time.Millisecond)

	require.NoError(t, replica.StopCopying(t.Context()))
	assert.Empty(t, onServer.finds("replica", in(time.Hour)), "it lacks nothing")
	onServer.renameNetwork("Not copied")
	assert.Empty(t, onServer.finds("replica", time.Now()))
	assert.Equal(t, []string{"P2 replica-lag"}, onServer.finds("replica", in(6*time.Minute)))
}

func TestLogsThatWaitMakeDataStale(t *testing.T) {
	h := newHome(t, exampleCatalog)
	importAt := func(id string) {
		at := in(-3 * time.Hour).UTC().Truncate(time.Hour).Format(time.RFC3339)
		row := strings.NewReplacer("2026-06-01T10:00:00Z", at).Replace(record("10:00:00", "impression", id, "10:00:00", "US", ""))
		h.importLogs(h.write("log.csv", logHeader+row))
	}
	for _, id := range []string{"first", "late"} {
		importAt(id)
		assert.Empty(t, h.finds("warehouse", in(59*time.Minute)), "they have only just come")
		assert.Equal(t, []string{"P3 data-stale"}, h.finds("warehouse", in(61*time.Minute)))
		h.backfill()
		assert.Empty(t, h.finds("warehouse", in(61*time.Minute)))
	}
	importAt("later")
	require.NoError(t, rollout.NewBoard(h.files).PostHealth(t.Context(), "a@h~1", rollout.Health{}))
	h.redate("fleet/health", in(time.Hour+time.Minute))
	assert.Equal(t, []string{"P2 data-stale"}, h.finds("warehouse", in(time.Hour+time.Minute)))
}

// manifestless is a store whose manifests, which grow with history, cannot be read.
type manifestless struct{ store.Store }

func (m manifestless) Open(ctx context.Context, key string) (store.File, error) {
	if strings.HasPrefix(key, "warehouse/manifests/") && !strings.HasSuffix(key, ".parquet") {
		return nil, fs.ErrPermission
	}
	return m.Store.Open(ctx, key)
}

func TestDamageIsFoundWithoutReadingAManifest(t *testing.T) {
	h := newHome(t, exampleCatalog)
	h.importLogs(exampleLog)
	h.flipByte(h.stored("logs/2026-06-01")[0], 100)
	h.backfill()
	h.files = manifestless{h.files}
	assert.Equal(t, []string{"P2 logs-damaged/2026-06"}, h.finds("warehouse", time.Date(2026, 6, 3, 0, 0, 0, 0, time.UTC)))
}

func (h *home) writeDAG(name, text string) {
	require.NoError(h, os.MkdirAll(h.config.Home.DAGs(), 0o750))
	require.NoError(h, os.WriteFile(filepath.Join(h.config.Home.DAGs(), name+".yaml"), []byte(text), 0o600))
}

func TestOnlyTheLatestIntervalMakesUpForAFailureAndOnlyIfItAloneMatters(t *testing.T) {
	h := newHome(t, exampleCatalog)
	h.writeDAG("broken", "schedule: never")
	for _, catchup := range []string{"all", "latest"} {
		h.writeDAG(catchup, "schedule: '@yearly'\ncatchup: "+catchup+"\ntasks: {t: {shell: 'test {date} != 2020-01-01'}}")
		h.with(func(p *dags.Pipeline) {
			year := scheduler.Interval{Start: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), End: time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC)}
			_, err := p.RunDAG(t.Context(), scheduler.Order{DAG: catchup, Intervals: []scheduler.Interval{year}, Reason: scheduler.Backfill})
			require.NoError(t, errors.Join(err, p.SetPaused(t.Context(), "push", true)))
		})
	}
	assert.Equal(t, []string{"P2 run-failed/all", "P2 dag-faulty/broken", "P2 run-failed/latest", "P3 dag-paused/push"}, h.finds("runs", time.Now()))
	h.runLatest("all")
	h.runLatest("latest")
	assert.Equal(t, []string{"P2 run-failed/all", "P2 dag-faulty/broken", "P3 dag-paused/push"}, h.finds("runs", time.Now()))
	assert.Equal(t, "P3 run-left-failed/all", h.finds("runs", in(8*24*time.Hour))[0])
}

func TestARunPastItsDeadlineIsUrgentUntilItIsDoneAndNewsForADay(t *testing.T) {
	h := newHome(t, exampleCatalog)
	h.runLatest("push") // which makes the run state
	state, err := sqldb.Connect(sqldb.Source{File: h.config.Home.State()})
	require.NoError(t, err)
	defer state.Close()
	// As if a scheduler had seen them long ago.
	_, err = state.ExecContext(t.Context(), `INSERT INTO dag_cursors VALUES ('slow', 0, 1, 0, 0, 0), ('monitor', 0, 1, 0, 0, 0)`)
	require.NoError(t, err)
	h.writeDAG("slow", "schedule: '0 0 29 2 *'\ndeadline: 1s\ncatchup: latest\ntasks: {t: {wait_for: approved}}")

	h.with(func(p *dags.Pipeline) {
		ctx, stop := context.WithCancel(t.Context())
		var serving sync.WaitGroup
		defer serving.Wait()
		defer stop()
		serving.Go(func() { p.Serve(ctx, slog.New(slog.DiscardHandler), func() {}) })
		until := func(want ...string) {
			require.Eventually(t, func() bool { return slices.Equal(want, h.finds("runs", time.Now())) }, time.Minute, 20*time.Millisecond)
		}
		until("P2 run-late/slow")
		assert.Empty(t, h.finds("scheduler", time.Now()))
		assert.Equal(t, []string{"P1 scheduler-stuck"}, h.finds("scheduler", in(20*time.Minute)))
		require.NoError(t, os.WriteFile(filepath.Join(h.config.Home.DAGs(), "approved"), nil, 0o600))
		until()
		leapDay, err := p.Latest("slow")
		require.NoError(t, err)
		assert.Equal(t, []string{"P3 deadline-missed/slow"}, h.finds("runs", leapDay.End.Add(23*time.Hour)))
		assert.Empty(t, h.finds("runs", leapDay.End.Add(25*time.Hour)))
	})
	assert.Equal(t, []string{"P3 scheduler-stopped"}, h.finds("scheduler", in(time.Hour)))
}

func TestALineThatIsBehindIsFoundForItsSeller(t *testing.T) {
	h := newHome(t, exampleCatalog)
	day := func(n int) string { return time.Now().AddDate(0, 0, n).Format(time.DateOnly) }
	assert.NotContains(t, h.finds("lines", time.Now()), "P3 lines-at-risk/2")
	h.changeCatalog("line_items.csv", "id,network_id,advertiser,name,priority,start,end,price_model,price,goal\n"+
		"999,2,A,Behind,guaranteed,"+day(-10)+","+day(10)+",cpm,1,1000000")
	assert.Contains(t, h.finds("lines", time.Now()), "P3 lines-at-risk/2")
}

func TestALineThatIsForecastToFallShortIsFoundUntilItIsRebooked(t *testing.T) {
	t.Parallel()
	h, a := audienceHome(t, 300)
	h.config.Forecast.SampleSize = 1000
	h.logDays(a, -28, 28)
	warnings := func() (all string) {
		h.with(func(p *dags.Pipeline) {
			all = fmt.Sprint(p.Digest(t.Context(), 0, fifthWeek).Behind.Worst)
		})
		return all
	}
	assert.Empty(t, h.finds("lines", fifthWeek), "none has begun, so none is behind")
	h.forecast(0)
	assert.Equal(t, []string{"P3 lines-at-risk/1"}, h.finds("lines", fifthWeek))
	assert.Contains(t, warnings(), "{2 1 forecast to fall short by ")

	h.changeCatalog("line_items.csv", "id,network_id,advertiser,name,priority,start,end,price_model,price,goal\n"+
		"2,1,Brand 2,Line 2,guaranteed,2026-06-01,2026-06-06,cpm,19,10")
	assert.NotContains(t, warnings(), "{2 1 ")
	assert.Contains(t, warnings(), "{3 1 forecast to fall short by ")
}

// downStore refuses everything that a check asks.
type downStore struct{ store.Store }

var errDown = errors.New("connection refused")

func (downStore) Stat(context.Context, string) (store.Info, error) { return store.Info{}, errDown }
func (downStore) Open(context.Context, string) (store.File, error) { return nil, errDown }

func (downStore) List(context.Context, string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) { yield(store.Info{}, errDown) }
}

func TestTheMonitorDAGTellsOfAStoreThatIsDownAndBeatsOnlyIfItCan(t *testing.T) {
	h, hook, heart := newHome(t, exampleCatalog), inbox.NewWebhook(t), inbox.NewWebhook(t)
	h.config.Alerts.Webhook, h.config.Alerts.Heartbeat = hook.URL, heart.URL
	h.runLatest("monitor")
	assert.Len(t, heart.Take(), 1)
	hook.Take()

	h.files = downStore{h.files}
	hook.Refusing.Store(true)
	if failures := h.runLatest("monitor").Failures; assert.Len(t, failures, 1) {
		assert.ErrorContains(t, failures[0], "monitor.probe", "which needs the store, as the checks do not")
	}
	assert.Empty(t, heart.Take())

	hook.Refusing.Store(false)
	h.runLatest("monitor")
	assert.Subset(t, hook.TakeNotices(), []string{"firing store-down", "firing check-failed/servers", "firing check-failed/warehouse"})
	assert.Len(t, heart.Take(), 1)

	h.files = h.folder()
	heart.Refusing.Store(true)
	failures := h.runLatest("monitor").Failures
	assert.Contains(t, hook.TakeNotices(), "resolved store-down")
	require.Len(t, failures, 1)
	assert.ErrorContains(t, failures[0], "alerts.heartbeat: the answer was 503")
}
