package dags_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/dags"
	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/catalog"
)

func TestTheSchedulerPushesChanges(t *testing.T) {
	t.Parallel()
	h := newHome(t, exampleCatalog)
	pushed := func() bool {
		live, _ := snapshot.Live(t.Context(), h.files)
		at, _ := h.catalog.Position(t.Context())
		return live.Position() == at
	}
	h.with(func(p *dags.Pipeline) {
		ctx, stop := context.WithCancel(t.Context())
		var serving sync.WaitGroup
		defer serving.Wait()
		defer stop()
		serving.Go(func() { p.Serve(ctx, slog.New(slog.DiscardHandler), func() {}) })
		require.Eventually(t, pushed, time.Minute, 20*time.Millisecond)
		h.changeCatalog("line_items.csv", "id,network_id,advertiser,name,priority,start,end,price_model,price,status\n1,1,A,L,price,2020-01-01,2099-12-31,cpm,1,paused\n")
		require.Eventually(t, pushed, time.Minute, 20*time.Millisecond)
	})
}

func TestPushReadsAReplicaThatAllowsNoWrites(t *testing.T) {
	if testing.Short() {
		t.Skip("needs MariaDB")
	}
	t.Parallel()
	h, dsn := newHome(t, exampleCatalog), mariadb.DSN(t)
	var err error
	h.catalog, err = catalog.Open(t.Context(), sqldb.Source{DSN: dsn})
	require.NoError(t, err)
	_, err = h.catalog.Import(t.Context(), exampleCatalog)
	require.NoError(t, err)
	runPush := func(replica string) (report scheduler.Report) {
		h.config.Catalog.Replica = replica
		h.with(func(p *dags.Pipeline) {
			latest, err := p.Latest("push")
			require.NoError(t, err)
			report, err = p.RunDAG(t.Context(), scheduler.Order{DAG: "push", Reason: scheduler.Manual, Intervals: []scheduler.Interval{latest}})
			require.NoError(t, err)
		})
		return report
	}
	assert.Len(t, runPush(mariadb.DSN(t)).Failures, 1, "it holds another catalog")
	assert.Empty(t, runPush(dsn+"?tx_read_only=1").Failures)
}
