package dags_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/dags"
	"example.com/sprocket/fixtures/inbox"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/digest"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/querylog"
)

func TestARetriedDigestReachesEachChannelOnce(t *testing.T) {
	t.Parallel()
	h, hook, mail := newHome(t, exampleCatalog), inbox.NewWebhook(t), inbox.NewMailServer(t, config.NoTLS)
	h.config.Alerts = config.Alerts{Webhook: hook.URL, Mail: mail.Settings}
	h.with(func(p *dags.Pipeline) {
		latest, err := p.Latest("digest")
		require.NoError(t, err)
		order := scheduler.Order{DAG: "digest", Reason: scheduler.Scheduled, Intervals: []scheduler.Interval{latest}}
		hook.Refusing.Store(true)
		ctx, interrupt := context.WithCancel(t.Context())
		var first sync.WaitGroup
		first.Go(func() { _, _ = p.RunDAG(ctx, order) })
		assert.Eventually(t, func() bool {
			run, _ := p.RunAt(ctx, "digest", latest.Start)
			steps, _ := p.Steps(ctx, run)
			return slices.ContainsFunc(steps, func(s scheduler.StepStatus) bool { return strings.Contains(s.Note, "next try") })
		}, time.Minute, 10*time.Millisecond)
		interrupt()
		first.Wait()

		order.Reason = scheduler.Retry
		outcome, err := p.RunDAG(t.Context(), order)
		require.NoError(t, err)
		require.Len(t, outcome.Failures, 1, "a person waits through no retries")

		hook.Refusing.Store(false)
		outcome, err = p.RunDAG(t.Context(), order)
		require.NoError(t, err)
		require.Empty(t, outcome.Failures)

		calls, letters := hook.Take(), mail.Take()
		require.Len(t, calls, 1)
		require.Len(t, letters, 1)
		var sent digest.Digest
		require.NoError(t, json.Unmarshal(calls[0].Data, &sent))
		assert.Equal(t, "digest", calls[0].Kind)
		assert.Equal(t, latest.End.UTC().AddDate(0, 0, -1).Format(time.DateOnly), sent.Date)
		assert.Equal(t, sent.Text(), calls[0].Text)
		assert.Contains(t, letters[0].Header.Get("Subject"), sent.Date)
	})
}

func TestADigestHasWhatNeedsAttentionAndOutlivesAPartThatFails(t *testing.T) {
	t.Parallel()
	h, ctx, now := newHome(t, exampleCatalog), t.Context(), time.Now()
	h.changeCatalog("line_items.csv", fmt.Sprintf("id,network_id,advertiser,name,priority,start,end,price_model,price,goal\n77,1,A,L,guaranteed,%s,%s,cpm,1,9000\n",
		table.DateOf(now)-10, table.DateOf(now)+10))
	book, err := querylog.Open(ctx, h.config)
	require.NoError(t, err)
	defer book.Close()
	yesterday := table.DateOf(now.UTC()) - 1
	entry := func(text string, at time.Time) querylog.Entry {
		return querylog.Entry{Query: querylog.Query{Text: text}, At: at, Took: 3 * time.Second, Source: querylog.Console, Outcome: querylog.OK}
	}
	require.NoError(t, book.Add(ctx, entry("SELECT\n\x1b1", yesterday.Midnight()), entry("SELECT today", now)))
	require.NoError(t, book.SetBenchmark(ctx, []querylog.Result{
		{Name: "by site", Before: time.Second, Median: 2 * time.Second}, {Name: "by day", Before: time.Millisecond, Median: 50 * time.Millisecond},
	}))
	require.NoError(t, store.Put(ctx, h.files, "capacity/0000000001.json", []byte("{")))

	h.with(func(p *dags.Pipeline) {
		text := p.Digest(ctx, yesterday, now).Text()
		assert.Regexp(t, `Lines behind\n(  .*\n)*  Line item 77 of network 1: `, text)
		assert.Regexp(t, `Open alerts\n(  .*\n)*  P2 since .* capacity`, text)
		assert.Contains(t, text, "Capacity\n  This could not be read: capacity/0000000001.json")
		assert.True(t, strings.HasSuffix(text, "Slow queries\n  3s (console, ok): SELECT 1\n  Slower in the benchmark, from 1s to 2s: by site\n"), text)
	})
}
