package decision

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/world"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/warehouse/catalog"
)

// generated returns a generated catalog and varied requests over a week.
func generated(t testing.TB, scale float64, lines, count int) (*catalog.Catalog, *snapshot.Snapshot, []Request) {
	w, err := world.New(world.Serving(scale))
	require.NoError(t, err)
	library, bookings := t.TempDir(), t.TempDir()
	require.NoError(t, w.WriteCatalog(library))
	require.NoError(t, w.WriteBookings(bookings, lines))
	c, s := compile(t, library, bookings)

	dice := rand.New(rand.NewPCG(1, 2))
	requests := make([]Request, count)
	for i, sent := range w.AdRequests(count) {
		query, err := url.ParseQuery(sent.Query)
		require.NoError(t, err)
		r := &requests[i]
		*r = request(query.Get("site"), query.Get("video"))
		r.Country, _ = ad.ParseCountry(query.Get("country"))
		r.Slot, r.Device = ad.Slot(dice.IntN(len(ad.SlotNames))), ad.Device(dice.IntN(len(ad.DeviceNames)))
		r.Time, r.Seed = r.Time+adlog.Millis(dice.Int64N((7*24*time.Hour).Milliseconds())), dice.Uint64()
		ads, _ := strconv.Atoi(query.Get("max_ads"))
		seconds, _ := strconv.Atoi(query.Get("max_duration"))
		r.MaxAds, r.MaxDuration = max(1, ads), time.Duration(seconds)*time.Second
		for name, values := range query {
			for _, value := range values {
				if name, custom := strings.CutPrefix(name, "kv."); custom {
					r.KeyValues = append(r.KeyValues, KeyValue{Name: []byte(name), Value: []byte(value)})
				}
			}
		}
	}
	return c, s, requests
}

func TestDecisionsAgreeWithExplainAndTheStamper(t *testing.T) {
	c, s, requests := generated(t, 0.0005, 500, 500)
	stamper, err := c.StamperWithVideoKeys(t.Context())
	require.NoError(t, err)
	ranks := map[int64]uint64{}
	for _, line := range s.Lines() {
		ranks[line.ID] = Rank(line.Booking)
	}
	var r Response
	var shared int
	for _, request := range requests {
		var fresh Response
		require.NoError(t, Decide(s, &request, &r))
		require.NoError(t, Decide(s, &request, &fresh))
		require.Len(t, fresh.Ads, len(r.Ads))

		site, _ := stamper.SiteByKey(request.Site)
		video, found := stamper.VideoByKey(request.Video)
		if !found {
			video.Network = site.Network
		}
		require.Equal(t, []any{site.ID, site.Network, video.ID, video.Network, stamper.Revision},
			[]any{r.Context.Site, r.Context.Distributor, r.Context.Video, r.Context.Owner, r.Context.Revision})

		explanations, err := Explain(s, &request)
		require.NoError(t, err)
		eligible, sure := map[int64]bool{}, uint64(0)
		for _, e := range explanations {
			if eligible[e.LineItem] = e.Eligible; e.Eligible && !strings.HasSuffix(e.Reason, "of requests") {
				sure = max(sure, 1+ranks[e.LineItem])
			}
		}
		require.True(t, sure == 0 || 1+ranks[r.Ads[0].LineItem] >= sure, "a better line was passed over")
		for i, chosen := range r.Ads {
			require.True(t, eligible[chosen.LineItem])
			require.Equal(t, fresh.Ads[i].Ad, chosen.Ad, "what a response was used for before must not matter")
			line, _ := stamper.LineItem(chosen.LineItem)
			shares, allowed := stamper.Shares(catalog.Parties{Owner: video.Network, Distributor: site.Network, Seller: line.Seller}, request.Time.Time())
			require.True(t, allowed)
			require.Equal(t, line.Seller, chosen.Seller)
			require.Equal(t, ad.Terms{Price: line.Price, Model: line.Model, OwnerShare: shares.Owner, DistributorShare: shares.Distributor}, chosen.Terms)
			shared += min(1, int(shares.Owner))
		}
	}
	assert.Greater(t, shared, 50)
	start, pacer := requests[0].Time.Time(), NewPacer(s)
	pacer.Plan(NewLedger(start), Round{Start: start, Length: time.Second, Share: 1})
	// The count is the whole process's. Over many passes the runtime's own few round to none,
	// while one in any decision comes back in each.
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		for i := range requests {
			requests[i].Pacer = pacer
			_ = Decide(s, &requests[i], &r)
		}
	}))
}

func TestAMemoChangesNoDecision(t *testing.T) {
	_, s, requests := generated(t, 0.0005, 500, 300)
	memos := make([]Memo, len(requests))
	var plain, recalled Response
	for day := range adlog.Millis(3) {
		for i, request := range requests {
			request.Time += day * 30 * 3_600_000
			require.NoError(t, Decide(s, &request, &plain))
			request.Memo = &memos[i]
			require.NoError(t, Decide(s, &request, &recalled))
			require.Equal(t, plain.Context, recalled.Context)
			require.Equal(t, plain.UnknownVideo, recalled.UnknownVideo)
			require.True(t, slices.EqualFunc(plain.Ads, recalled.Ads, func(a, b Ad) bool { return a.Ad == b.Ad }))
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	for _, lines := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			_, s, requests := generated(b, 0.04, lines, 50_000)
			// The pacer is never told of more, so nearly every line with a goal is soon held.
			start, pacer := requests[0].Time.Time(), NewPacer(s)
			pacer.Plan(NewLedger(start), Round{Start: start, Length: time.Second, Share: 1})
			for _, kind := range []struct {
				name   string
				change func(*Request)
			}{
				{"varied", func(*Request) {}},
				{"held", func(r *Request) { r.Pacer = pacer }},
				{"pod", func(r *Request) { r.MaxAds, r.MaxDuration = 5, 100*time.Second }},
				{"unfilled", func(r *Request) { r.Time = at("2099-01-01T00:00:00Z") }}, // after every flight
			} {
				b.Run(kind.name, func(b *testing.B) {
					var request Request
					var r Response
					var ads int
					for i := 0; b.Loop(); i++ {
						request = requests[i%len(requests)]
						kind.change(&request)
						if err := Decide(s, &request, &r); err != nil {
							b.Fatal(err)
						}
						ads += len(r.Ads)
					}
					b.ReportMetric(float64(ads)/float64(b.N), "ads/op")
				})
			}
		})
	}
}
