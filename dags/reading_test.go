package dags_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/digest"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/report"
	"example.com/sprocket/warehouse/statement"
)

// scatteredSales has a few clicks in each of several months. Network 2 has a part in three days' sales, once in each role.
func scatteredSales(t *testing.T) *home {
	var log strings.Builder
	log.WriteString("time,request_time,event,transaction_id,position,site_id,slot,line_item_id,creative_id," +
		"owner_id,distributor_id,seller_id,price_model,price,owner_share,distributor_share\n")
	for _, sold := range []struct {
		at                                string
		owner, distributor, seller, price int
		clicks                            int
	}{
		{"2026-01-15T12:00:00Z", 1, 1, 1, 7, 1},
		{"2026-02-28T20:00:00Z", 1, 1, 2, 10, 1},  // in March on the seller's clock
		{"2026-03-01T02:00:00Z", 2, 1, 1, 100, 1}, // in February likewise
		{"2026-03-10T12:00:00Z", 1, 2, 3, 1000, 1},
		{"2026-04-10T12:00:00Z", 3, 3, 3, 1e9, 501},
		{"2026-04-11T12:00:00Z", 3, 3, 3, 1e9, 500},
		{"2026-07-01T02:00:00Z", 1, 1, 1, 7, 1}, // in June for network 1 alone
	} {
		ownerShare, distributorShare := 50, 30
		if sold.owner == sold.seller && sold.distributor == sold.seller {
			ownerShare, distributorShare = 0, 0
		}
		for i := range sold.clicks {
			fmt.Fprintf(&log, "%s,%[1]s,click,%[1]s-%d,1,%d,preroll,%d,1380000000%[4]d0,%d,%[3]d,%d,cpc,%[6]d,%d,%d\n",
				sold.at, i, sold.distributor, sold.seller, sold.owner, sold.price, ownerShare, distributorShare)
		}
	}
	h := newHome(t, exampleCatalog)
	h.importLogs(h.write("months.csv", log.String()))
	h.backfill()
	return h
}

// eachManifest visits those of the live generation with all their pages open, and also with none.
func (h *home) eachManifest(visit func(shard generation.Shard, whole, head generation.Manifest)) {
	live, err := generation.Live(h.Context(), h.files)
	require.NoError(h, err)
	for shard, key := range live.Manifests {
		whole, err := generation.ReadManifest(h.Context(), h.files, key)
		require.NoError(h, err)
		head, err := generation.ReadHead(h.Context(), h.files, key)
		require.NoError(h, err)
		visit(shard, whole, head)
	}
}

func TestAStatementReadsOnlyTheSalesOfItsNetwork(t *testing.T) {
	t.Parallel()
	h := scatteredSales(t)
	preview := func(network int64) []statement.Statement {
		statements, err := h.books().Preview(t.Context(), network, june)
		require.NoError(t, err)
		return statements
	}
	all := preview(statement.All) // from every file
	assert.Equal(t, all, slices.Concat(preview(1), preview(2), preview(3)))
	assert.Equal(t, statement.Totals{Sales: 10e6, Receivable: 350e6, Payable: 8e6, Adjustments: 352e6}, all[1].Totals())

	kept := 0
	h.eachManifest(func(_ generation.Shard, whole, head generation.Manifest) {
		for _, file := range generation.FilesOf(whole.Partitions, table.Sales) {
			parties, err := table.Parties(t.Context(), h.files, file)
			if require.NoError(t, err); slices.Contains(parties, 2) {
				kept++
			} else {
				require.NoError(t, h.files.Delete(t.Context(), file.Key))
			}
		}
		for _, page := range head.Pages {
			if page.Start.Month() == time.April {
				require.NoError(t, h.files.Delete(t.Context(), page.Key))
			}
		}
	})
	assert.Equal(t, 3, kept)
	assert.Equal(t, all[1:2], preview(2))
	_, err := h.books().Preview(t.Context(), 1, june)
	assert.Error(t, err, "a lost file may have held a debt")
}

func TestReportsAndDigestsReadOnlyThePagesOfTheirDates(t *testing.T) {
	t.Parallel()
	h := scatteredSales(t)
	h.eachManifest(func(_ generation.Shard, _, head generation.Manifest) {
		for _, page := range head.Pages {
			if page.Start.Month() < time.March {
				require.NoError(t, h.files.Delete(t.Context(), page.Key))
			}
		}
	})
	tenth, reporter := table.DateOf(time.Date(2026, time.April, 10, 0, 0, 0, 0, time.UTC)), h.reporter()
	for _, measures := range [][]report.Measure{{report.Revenue}, {report.Revenue, report.Reach}} { // from a summary, and from the hours
		r, err := reporter.Run(t.Context(), report.Request{
			Network: 3, From: tenth, To: tenth + 1, By: []report.Dimension{report.Day, report.Site}, Measures: measures, Totals: true,
		})
		require.NoError(t, err)
		rows, err := r.Rows(t.Context())
		require.NoError(t, err)
		require.NoError(t, r.Close())
		var revenue []string
		for _, row := range rows {
			revenue = append(revenue, *row.Cells[3])
		}
		assert.Equal(t, []string{"501000000000.000000", "500000000000.000000", "1001000000000.000000"}, revenue)
	}

	for _, network := range []int64{1, 3} {
		freshness, err := reporter.Freshness(t.Context(), network, tenth, tenth, yearsLater)
		require.NoError(t, err)
		assert.Empty(t, freshness.Open)
		assert.Equal(t, time.Date(2026, time.July, 1, 3, 0, 0, 0, time.UTC), freshness.Through.UTC())
	}

	business, err := digest.ReadBusiness(t.Context(), node.New(h.config, h.files), tenth+7, yearsLater)
	require.NoError(t, err)
	assert.Equal(t, ad.Micros(501e15), business.WeekBefore.Revenue)
}
