package ingest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/world"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/viewer"
)

var (
	request    = cells{"event": "request", "position": "", "line_item_id": "", "creative_id": ""}
	wholeStamp = cells{
		"owner_id": "3", "distributor_id": "1", "seller_id": "2", "price_model": "CPCV", "price": "$0.04", "owner_share": "10%", "distributor_share": "90",
	}
)

func with(base, changes cells) cells {
	merged := maps.Clone(base)
	maps.Copy(merged, changes)
	return merged
}

func TestEveryColumnIsRead(t *testing.T) {
	h := newHome(t, smallCatalog)
	h.mustImport(logOf(cells{
		"time": "2026-06-01 08:00:01.5009-04:00", "event": "firstQuartile", "position": "65535", "slot": "Mid-roll",
		"country": "NA", "device": "TV", "viewer_id": "ann", "invalid": "TRUE",
	}))
	key, err := h.Catalog.ViewerKey(t.Context())
	require.NoError(t, err)
	namibia, _ := ad.ParseCountry("NA")
	const noon = 1_780_315_200_000
	assert.Equal(t, []adlog.Record{{
		Transaction: adlog.TransactionID("t"),
		Context: adlog.Context{
			RequestTime: noon, Site: 20, Video: 10, Owner: 1, Distributor: 2, Viewer: (*viewer.Key)(&key).Hash("ann"),
			Revision: h.revision(), Country: namibia, Slot: ad.Midroll, Device: ad.TV,
		},
		Position: 65535,
		Ad:       adlog.Ad{LineItem: 5, Creative: 50, Seller: 2, Terms: ad.Terms{Price: 12_500_000, OwnerShare: 500_000, DistributorShare: 300_000}},
		Event:    ad.FirstQuartile, Time: noon + 1500, Invalid: true,
	}}, h.records())
}

func TestStamping(t *testing.T) {
	h := newHome(t, smallCatalog)
	// Each wants: site and video, owner/distributor/seller, price, shares.
	for name, c := range map[string]struct {
		row  cells
		want string
	}{
		"from the catalog":        {cells{}, "20 10 1/2/2 cpm 12.5 50/30"},
		"the owner's last moment": {cells{"request_time": "2026-06-02T03:59:59.999Z"}, "20 10 1/2/2 cpm 12.5 50/30"},
		"the owner's next day":    {cells{"request_time": "2026-06-02T04:00:00Z"}, "20 10 1/2/2 cpm 12.5 60/20"},
		"no video":                {cells{"video_id": ""}, "20 0 2/2/2 cpm 12.5 0/0"},
		"keys":                    {cells{"site_id": "", "video_id": "", "site_key": "portal", "video_key": "pilot"}, "20 10 1/2/2 cpm 12.5 50/30"},
		"ids before keys":         {cells{"site_key": "old", "video_key": "old"}, "20 10 1/2/2 cpm 12.5 50/30"},
		"another line's creative": {cells{"creative_id": "60"}, "20 10 1/2/2 cpm 12.5 50/30"},
		"a price":                 {cells{"price": "0"}, "20 10 1/2/2 cpm 0 50/30"},
		"one share":               {cells{"owner_share": "70"}, "20 10 1/2/2 cpm 12.5 70/30"},
		"a seller":                {cells{"line_item_id": "6", "seller_id": "2"}, "20 10 1/2/2 cpc 2 50/30"},
		"shares and no agreement": {cells{"line_item_id": "6", "owner_share": "1", "distributor_share": "2"}, "20 10 1/2/3 cpc 2 1/2"},
		"whole, of unknown rows":  {with(wholeStamp, cells{"site_id": "91", "video_id": "92", "line_item_id": "93", "creative_id": "94"}), "91 92 3/1/2 cpcv 0.04 10/90"},
		"whole, with keys":        {with(wholeStamp, cells{"site_id": "", "video_id": "", "site_key": "portal", "video_key": "pilot"}), "20 10 3/1/2 cpcv 0.04 10/90"},
		"a request":               {with(request, cells{"position": "0", "seller_id": "9", "price": "3"}), "20 10 1/2/0 cpm 0 0/0"},
		"a whole request":         {with(request, cells{"site_id": "91", "owner_id": "3", "distributor_id": "1"}), "91 10 3/1/0 cpm 0 0/0"},
	} {
		h.mustImport(logOf(c.row))
		records := h.records()
		r := records[len(records)-1]
		assert.Equal(t, c.want, fmt.Sprintf("%d %d %d/%d/%d %s %s %s/%s", r.Context.Site, r.Context.Video,
			r.Context.Owner, r.Context.Distributor, r.Ad.Seller, r.Ad.Model, r.Ad.Price, r.Ad.OwnerShare, r.Ad.DistributorShare), name)
	}
}

func TestOneFaultyRowRefusesItsFile(t *testing.T) {
	h := newHome(t, smallCatalog)
	for want, row := range map[string]cells{
		`time: "2026-06-01 12:00:00" does not say`:         {"time": "2026-06-01 12:00:00"},
		`time: "1969-12-31T23:59:59.999Z" is not in`:       {"time": "1969-12-31T23:59:59.999Z"},
		`request_time: "9999-12-31T23:00:00-01:00" is not`: {"request_time": "9999-12-31T23:00:00-01:00"},
		"request_time: a value is needed":                  {"request_time": ""},
		"event: a value is needed":                         {"event": ""},
		`event: "view" is not one of`:                      {"event": "view"},
		"transaction_id: a value is needed":                {"transaction_id": ""},
		`transaction_id: "6.66677E+16" may have lost`:      {"transaction_id": "6.66677E+16"},
		"transaction_id: the id is longer":                 {"transaction_id": strings.Repeat("x", 64<<10+1)},
		"position: the event impression is an ad's":        {"position": "0"},
		"position: 65536 is over the limit":                {"position": "65536"},
		"position: a request has no ad":                    with(request, cells{"position": "1"}),
		"creative_id: the event impression is an ad's":     with(wholeStamp, cells{"creative_id": ""}),
		"site_id: a value is needed":                       {"site_id": ""},
		"site_id: the catalog has no site 9":               {"site_id": "9"},
		"site_key: the catalog has no site":                {"site_id": "", "site_key": "x"},
		"video_id: the catalog has no video 9":             {"video_id": "9"},
		"video_key: the catalog has no video":              {"video_id": "", "video_key": "x"},
		"line_item_id: the catalog has no line item 9":     {"line_item_id": "9"},
		"creative_id: the catalog has no creative 9":       {"creative_id": "9"},
		`country: "USA" is not`:                            {"country": "USA"},
		`viewer_hash: "abc" is not 16 hex digits`:          {"viewer_hash": "abc"},
		"seller_id: the catalog has no network 9":          with(wholeStamp, cells{"seller_id": "9"}),
		`price: "-1" is not a price`:                       {"price": "-1"},
		"price: a price is needed":                         {"price_model": "cpc"},
		"owner_share: the owner's 70.0001% and":            {"owner_share": "70.0001"},
		"owner_share: the owner's 11% and":                 with(wholeStamp, cells{"owner_share": "11"}),
		"catalog_revision: 4294967295 is over":             with(wholeStamp, cells{"catalog_revision": "4294967295"}),
		"line_item_id: no agreement among owner 1, distributor 2 and seller 2 is in force on 2026-05-31": {"request_time": "2026-06-01T03:00:00Z"},
	} {
		result, err := h.try(logOf(cells{}, row, cells{}))
		assert.ErrorIs(t, err, ErrFaultyRows, want)
		assert.Contains(t, result.Faults.String(), "log.csv, line 3, column "+want)
	}
	assert.Empty(t, h.records())
}

func TestLaterFaultsAreCounted(t *testing.T) {
	h := newHome(t, smallCatalog)
	h.chunkSize = 300
	result, _ := h.try(logOf(slices.Repeat([]cells{{"site_id": "9"}}, 25)...))
	assert.True(t, strings.HasSuffix(result.Faults.String(), "line 11, column site_id: the catalog has no site 9\nand 15 more\n"), result.Faults)
}

func TestAnInterruptedImportFilesNothing(t *testing.T) {
	h := newHome(t, smallCatalog)
	ctx, cancel := context.WithCancel(t.Context())
	log := strings.NewReader(logOf(slices.Repeat([]cells{{}}, 30_000)...))
	_, err := h.Import(ctx, readerFunc(func(p []byte) (int, error) {
		if log.Len() < int(log.Size())/2 {
			cancel()
		}
		return log.Read(p)
	}), "log.csv")
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, h.records())
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// worldLog loads a world's catalog into a home, and returns its log.
func worldLog(h *home, spec world.Spec) (*world.World, string) {
	w, err := world.New(spec)
	require.NoError(h.t, err)
	dir, path := h.t.TempDir(), filepath.Join(h.t.TempDir(), "log.csv")
	require.NoError(h.t, w.WriteCatalog(dir))
	h.loadCatalog(dir)
	require.NoError(h.t, world.WriteText(w.Records(), path))
	return w, readFile(h.t, path)
}

func readFile(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestWorldsAreStampedAsTheirServersWould(t *testing.T) {
	for seed := range uint64(3) {
		h := newHome(t, nil)
		w, log := worldLog(h, world.Random(seed))
		h.mustImport(log)
		unmatched := map[string]int{}
		count := func(r adlog.Record, n int) {
			r.Context.Viewer, r.Context.Revision = min(r.Context.Viewer, 1), 0 // each has its own key and catalog
			text := fmt.Sprint(r)
			if unmatched[text] += n; unmatched[text] == 0 {
				delete(unmatched, text)
			}
		}
		for r := range w.Records() {
			count(r.Record, 1)
		}
		require.NotEmpty(t, unmatched)
		for _, r := range h.records() {
			count(r, -1)
		}
		require.Empty(t, unmatched, "seed %d", seed)
	}
}

func TestChunksAndWorkersNeverMatter(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	kinds := []cells{{}, request, wholeStamp, {"site_id": "9"}, {"slot": "x\ny"}, {"request_time": "2026-06-02T04:00:00Z"}}
	rows := make([]cells, 400)
	for i := range rows {
		id := []string{"a", "b\n", "\"c\",\r\n", "=d"}[rng.IntN(4)] + fmt.Sprint(rng.IntN(20))
		rows[i] = with(kinds[rng.IntN(len(kinds))], cells{"transaction_id": id})
	}
	outcome := func(chunkSize, workers int) []any {
		h := newHome(t, smallCatalog)
		h.chunkSize, h.workers, h.Rejects = chunkSize, workers, filepath.Join(t.TempDir(), "rejects.csv")
		result := h.mustImport(logOf(rows...))
		require.EqualValues(t, len(rows), result.Records+result.Faults.Rows)
		return []any{result, h.export(Dates{}), readFile(t, h.Rejects)}
	}
	want := outcome(1<<20, 1)
	for range 6 {
		chunkSize, workers := 1+rng.IntN(1<<rng.IntN(14)), 1+rng.IntN(8)
		require.Equal(t, want, outcome(chunkSize, workers), "%d workers on chunks of %d", workers, chunkSize)
	}
}

// BenchmarkImport times 2M rows, with the reading of their catalog.
func BenchmarkImport(b *testing.B) {
	h := newHome(b, nil)
	_, log := worldLog(h, world.Benchmark(0.1))
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		h.stamper = nil
		h.mustImport(log)
	}
}
