package dags_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/minio"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/query"
	"example.com/sprocket/warehouse/querylog"
	"example.com/sprocket/warehouse/report"
)

func TestOnS3(t *testing.T) {
	h := newHome(t, exampleCatalog)
	h.config.Store.S3 = minio.Start(t).Settings("home")
	var err error
	h.files, err = store.Open(h.config)
	require.NoError(t, err)
	h.importLogs(exampleLog)
	h.backfill()
	assert.NoDirExists(t, h.config.Home.Store())
	assert.NoDirExists(t, h.config.Home.Node(), "the pipeline needs no copy")

	n := node.New(h.config, h.files)
	_, err = n.Sync(t.Context(), false)
	require.NoError(t, errors.Join(err, query.RefreshFile(t.Context(), n)))
	h.matchesReference(exampleCatalog, exampleLog)

	for name, test := range map[string]func(*home){
		"a node with some shards never answers with part": aPartialNodeRefuses,
		"a node answers while it copies":                  aNodeAnswersWhileItCopies,
		"a node copies what a held shard sees":            aNodeCopiesWhatAHeldShardSees,
		"a node takes no damaged file":                    aNodeTakesNoDamagedFile,
	} {
		t.Run(name, func(t *testing.T) { test(&home{t, h.config, h.files, h.catalog}) })
	}
}

// otherNode returns a node on another machine.
func (h *home) otherNode(files store.Store, holds config.Node) *node.Node {
	settings := h.config
	settings.Home, settings.Node, settings.Warehouse.KeepSuperseded = config.Home(h.TempDir()), holds, 0
	return node.New(settings, files)
}

func ask(ctx context.Context, n *node.Node, sql string) (string, error) {
	session, err := query.OpenWith(ctx, n, query.Options{Query: querylog.Query{Text: sql}})
	if err != nil {
		return "", err
	}
	defer session.Close()
	var out strings.Builder
	err = session.Print(ctx, &out, printer.CSV, sql)
	return out.String(), err
}

func (h *home) answer(n *node.Node, sql string) string {
	text, err := ask(h.Context(), n, sql)
	require.NoError(h, err)
	return text
}

// reportOn returns a network's report on all dates, and fails if its download does.
func (h *home) reportOn(n *node.Node, network int64, by ...report.Dimension) (string, error) {
	const from, to table.Date = 20_000, 21_000
	ctx := h.Context()
	reporter, err := report.Open(ctx, n, h.catalog)
	require.NoError(h, err)
	defer reporter.Close()
	downloadErr := reporter.WriteDuckDB(ctx, io.Discard, network, from, to)
	r, err := reporter.Run(ctx, report.Request{Network: network, From: from, To: to, By: by})
	if err != nil {
		return "", errors.Join(err, downloadErr)
	}
	defer r.Close()
	var out strings.Builder
	err = r.Write(ctx, &out, report.CSV)
	return out.String(), errors.Join(err, downloadErr)
}

func aPartialNodeRefuses(h *home) {
	ctx := h.Context()
	whole, partial := node.New(h.config, h.files), h.otherNode(h.files, config.Node{Shards: []int{1}})
	for _, sql := range []string{
		"SELECT count(*) FROM delivery", "FROM inventory LIMIT 1", "SELECT sum(owed_to_owner) FROM sales", "SELECT count(*) FROM served_ads",
		"SELECT 1 UNION ALL SELECT 2 FROM ad_requests", "SELECT EXISTS (FROM delivery_hourly WHERE network_id = 2)", "FROM forecast_scores",
	} {
		text, err := ask(ctx, partial, sql)
		assert.ErrorContains(h, err, "this node does not hold", sql)
		assert.Empty(h, text, sql)
	}
	const everywhere = "SELECT (SELECT count(*) FROM ledger), count(*) FROM names.videos"
	assert.Equal(h, h.answer(whole, everywhere), h.answer(partial, everywhere))
	for info, err := range partial.Local.List(ctx, ".") {
		require.NoError(h, err)
		assert.NotRegexp(h, `shards/[^1]/.*parquet|served_ads`, info.Key)
	}

	want, err := h.reportOn(whole, 1, report.Site)
	require.NoError(h, err)
	require.Greater(h, strings.Count(want, "\n"), 1)
	got, err := h.reportOn(partial, 1, report.Site)
	require.NoError(h, err)
	assert.Equal(h, want, got)
	_, err = h.reportOn(partial, 2, report.Site)
	assert.ErrorContains(h, err, "does not hold shard-2")
	assert.ErrorAs(h, err, new(report.RefusalError))
	_, err = h.reportOn(partial, 1, report.Hour, report.Video, report.Country)
	assert.ErrorContains(h, err, "does not hold the log-level tables")

	partial.Settings.Node = h.config.Node
	const total = "SELECT count(*), sum(revenue) FROM delivery"
	assert.Equal(h, h.answer(whole, total), h.answer(partial, total), "given more shards, it copies them")
}

// meddledStore lets a test step in before each Parquet file is read.
type meddledStore struct {
	store.Store
	open func(ctx context.Context, key string) (store.File, error)
}

func (s *meddledStore) Open(ctx context.Context, key string) (store.File, error) {
	if s.open != nil && strings.HasSuffix(key, ".parquet") {
		return s.open(ctx, key)
	}
	return s.Store.Open(ctx, key)
}

const networkName = "SELECT name FROM names.networks WHERE id = 1"

func (h *home) rename(name string) {
	h.changeCatalog("networks.csv", "id,name\n1,"+name+"\n")
	h.backfill()
}

func aNodeAnswersWhileItCopies(h *home) {
	files := &meddledStore{Store: h.files}
	n := h.otherNode(files, h.config.Node)
	before := h.answer(n, networkName)
	copying, proceed, switched := make(chan string, 100), make(chan struct{}), make(chan struct{})
	files.open = func(ctx context.Context, key string) (store.File, error) {
		copying <- key
		<-proceed
		return h.files.Open(ctx, key)
	}
	h.rename("Renamed")

	ctx, stop := context.WithCancel(h.Context())
	var follower sync.WaitGroup
	defer follower.Wait()
	defer stop()
	follower.Go(func() {
		n.Follow(ctx, slog.New(slog.DiscardHandler), func(context.Context) error { close(switched); return nil })
	})
	assert.Contains(h, <-copying, "networks")
	assert.Equal(h, before, h.answer(n, networkName))
	command, warnings := node.New(n.Settings, h.files), 0
	command.Behind = func(error) { warnings++ }
	assert.Equal(h, before, h.answer(command, networkName))
	assert.Equal(h, 1, warnings)

	close(proceed)
	<-switched
	stop()
	follower.Wait()
	assert.Equal(h, "name\nRenamed\n", h.answer(n, networkName))
	assert.Empty(h, copying, "only the new file is copied")

	live, err := generation.Live(h.Context(), h.files)
	require.NoError(h, err)
	needed, err := live.Files(h.Context(), h.files)
	require.NoError(h, err)
	keys := table.Keys(needed)
	for _, key := range live.Manifests {
		manifest, err := generation.ReadManifest(h.Context(), h.files, key)
		require.NoError(h, err)
		keys = append(append(keys, key), manifest.Opened()...)
	}
	assert.ElementsMatch(h, keys, (&home{T: h.T, files: n.Local}).stored(generation.Folder))
}

func aNodeTakesNoDamagedFile(h *home) {
	files := &meddledStore{Store: h.files}
	n := h.otherNode(files, h.config.Node)
	first, err := n.Sync(h.Context(), false)
	require.NoError(h, err)
	h.rename("Verified")
	files.open = func(ctx context.Context, key string) (store.File, error) {
		return h.files.OpenRange(ctx, key, 1, 1<<30)
	}
	_, err = ask(h.Context(), n, networkName)
	require.ErrorContains(h, err, "has changed since it was written")
	current, err := n.Current(h.Context())
	require.NoError(h, err)
	assert.Equal(h, first.Number, current.Number)

	files.open = nil
	assert.Equal(h, "name\nVerified\n", h.answer(n, networkName))
	const total = "SELECT count(*), sum(revenue) FROM delivery"
	want := h.answer(n, total)
	local := slices.DeleteFunc((&home{T: h.T, files: n.Local}).stored("."), func(key string) bool { return !strings.HasSuffix(key, ".delivery.parquet") })
	require.NoError(h, errors.Join(os.Remove(n.Local.Path(local[0])), os.Truncate(n.Local.Path(local[1]), 10)))
	repaired, err := n.Sync(h.Context(), true)
	require.NoError(h, err)
	assert.EqualValues(h, 2, repaired.Files)
	assert.Equal(h, want, h.answer(n, total))
}

func aNodeCopiesWhatAHeldShardSees(h *home) {
	fromLogs := func(n *node.Node) string {
		text, err := h.reportOn(n, 1, report.Hour, report.Video, report.Country)
		require.NoError(h, err)
		return text
	}
	n, shard := node.New(h.config, h.files), generation.NetworkShard(1)
	before := fromLogs(n)
	require.NoError(h, generation.HoldShard(h.Context(), h.files, shard, time.Now()))
	h.importLogs(h.write("late.csv", `
time,event,transaction_id,request_time,site_id,video_id,position,line_item_id,creative_id,slot
2026-06-01T18:00:00Z,request,late,2026-06-01T18:00:00Z,1,,,,,preroll
`))
	h.backfill()
	assert.Equal(h, before, fromLogs(h.otherNode(h.files, h.config.Node)))

	require.NoError(h, generation.ReleaseShard(h.Context(), h.files, shard))
	h.backfill()
	assert.NotEqual(h, before, fromLogs(n))
}
