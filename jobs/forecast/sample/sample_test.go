package sample_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/forecast/sample"
)

var monday = adlog.HourOf(time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC))

const (
	requests = 20_000
	crowd    = 999_999 // a viewer id that three requests in ten share
	rareLine = 2
)

// day is made-up logs, and the truth about them.
type day struct {
	files    store.Store
	logs     sample.Logs
	byViewer map[uint64]int
	segments map[string]float64 // requests
	asked    [][]int64          // of each call for shelves
}

func (d *day) shelves(_ context.Context, videos []int64, tell func(int64, string, string)) error {
	if d.asked = append(d.asked, slices.Compact(slices.Sorted(slices.Values(videos)))); slices.Contains(videos, 2) {
		tell(2, "rare", "")
	}
	return nil
}

// segmentsOf names the segments that a request is in.
func segmentsOf(c *adlog.Context, packed adlog.PackedQuery) []string {
	var q adlog.Query
	q.Unpack(packed)
	return []string{"all", c.Country.String(), string(q.KeyValues[0].Value), fmt.Sprint("video ", c.Video), fmt.Sprint("crowd ", c.Viewer == crowd)}
}

func newDay(t *testing.T) *day {
	d := &day{files: store.Folder(t.TempDir()), byViewer: map[uint64]int{}, segments: map[string]float64{}}
	batch, dice := journal.NewMemoryBatch(), rand.New(rand.NewPCG(1, 2))
	w := batch.NewWriter()
	for i := range requests + 1000 {
		r := adlog.Record{Transaction: fmt.Append(nil, i), Invalid: i >= requests}
		r.Context = adlog.Context{RequestTime: monday.Start() + adlog.Millis(dice.IntN(86_400_000)), Site: 1, Video: 1, Owner: 1, Distributor: 1}
		r.Time, r.Context.Viewer = r.Context.RequestTime, []uint64{0, crowd, crowd, crowd, 1 + dice.Uint64N(3000)}[min(4, dice.IntN(10))]
		country, tier := "US", "free"
		if viewer := r.Context.Viewer; viewer%500 == 7 {
			country = "IS"
		} else if viewer%20 == 3 {
			tier = "premium"
		} else if viewer != crowd && dice.IntN(400) == 0 {
			r.Context.Video = 2
		}
		r.Context.Country, _ = ad.ParseCountry(country)
		r.Query = (&adlog.Query{Region: []byte("WA"), MaxAds: 2, KeyValues: []adlog.KeyValue{
			{Name: []byte("tier"), Value: []byte(tier)}, {Name: []byte("cachebuster"), Value: r.Transaction},
		}}).Pack(nil)
		if !r.Invalid {
			d.byViewer[r.Context.Viewer]++
			for _, segment := range segmentsOf(&r.Context, r.Query) {
				d.segments[segment]++
			}
		}
		log := func(event ad.Event, chance float64) {
			if r.Event = event; dice.Float64() < chance {
				for range 1 + dice.IntN(2) {
					require.NoError(t, w.Add(&r))
				}
			}
		}
		log(ad.Request, 1)
		for position, played := range []float64{0.9, 0.6} {
			r.Query, r.Position, r.Ad = nil, uint16(position+1), adlog.Ad{LineItem: 1, Seller: 1}
			if dice.IntN(10) == 0 {
				r.Ad.LineItem, played = rareLine, played/2
			}
			log(ad.Served, 1)
			log(ad.Impression, played)
			log(ad.Click, 0.02)
		}
	}
	require.NoError(t, w.Flush())
	arrival, err := batch.Commit(t.Context(), d.files, journal.Source{Kind: journal.Import, Name: "day"})
	require.NoError(t, err)
	d.logs = sample.Logs{First: monday, ExpireAfter: time.Hour}
	for _, segment := range arrival.Segments {
		d.logs.Hours[segment.Hour-monday] = append(d.logs.Hours[segment.Hour-monday], segment)
	}
	return d
}

func (d *day) draw(t *testing.T, seed uint64, size int) sample.Drawn {
	tally, drawn, err := sample.Draw(t.Context(), d.files, &d.logs, sample.Design{Seed: seed, Size: size, Shelves: d.shelves})
	require.NoError(t, err)
	var counted int64
	for _, count := range tally.Requests[1] {
		counted += count
	}
	require.EqualValues(t, requests, counted, "without robots and duplicates")
	return drawn
}

func TestViewersAreWholeAndWeightsUnbiased(t *testing.T) {
	const seeds, size = 30, 2000
	d, means := newDay(t), map[string]float64{}
	for seed := range uint64(seeds) {
		drawn := d.draw(t, seed, size)
		assert.Less(t, len(drawn.Requests), 2*size)
		byViewer, weights, segments := map[uint64]int{}, map[uint64]float32{}, map[string]float64{}
		for _, r := range drawn.Requests {
			if r.Viewer != 0 && r.Viewer != crowd {
				if byViewer[r.Viewer]++; byViewer[r.Viewer] > 1 {
					require.InDelta(t, weights[r.Viewer], r.Weight, 0)
				}
				weights[r.Viewer] = r.Weight
			}
			for _, segment := range segmentsOf(&r.Context, r.Query) {
				segments[segment] += float64(r.Weight)
				means[segment] += float64(r.Weight) / seeds
			}
		}
		for viewer, count := range byViewer {
			require.Equal(t, d.byViewer[viewer], count)
		}
		for _, rare := range []string{"IS", "video 2"} {
			assert.InDelta(t, d.segments[rare], segments[rare], 0, "%s is kept whole", rare)
		}
		assert.InEpsilon(t, d.segments["crowd true"], segments["crowd true"], 0.2)
	}
	for segment, truth := range d.segments {
		assert.InEpsilon(t, truth, means[segment], 0.04, segment)
	}
	first := d.draw(t, 1, size)
	assert.Equal(t, first, d.draw(t, 1, size))
	assert.NotEqual(t, first, d.draw(t, 2, size))
}

func TestAlignedDaysHaveTheSameViewers(t *testing.T) {
	d := newDay(t)
	days := []sample.Drawn{d.draw(t, 1, 6000), d.draw(t, 1, 4000)}
	require.Greater(t, len(days[0].Requests), len(days[1].Requests)+1000)
	sample.Align(days)
	var shared [2][]sample.Logged
	for i, day := range days {
		var sum float64
		for _, r := range day.Requests {
			if sum += float64(r.Weight); r.Stratum <= day.Bound {
				r.Stratum = 0
				shared[i] = append(shared[i], r)
			}
		}
		assert.InEpsilon(t, requests, sum, 0.08)
	}
	assert.Greater(t, len(shared[0]), 3000)
	assert.Equal(t, shared[0], shared[1])
}

func TestRatesAndProjection(t *testing.T) {
	d := newDay(t)
	keys := sample.Keys{Sites: map[int64]string{1: "home"}, Videos: map[int64]string{1: "pilot", 2: "pilot"}}
	s := sample.Assemble([]sample.Drawn{d.draw(t, 1, 2*requests)}, keys)
	require.Len(t, s.Days[0].Requests, requests)

	first, second := sample.PlaceOf(ad.Preroll, ad.UnknownDevice, 1), sample.PlaceOf(ad.Preroll, ad.UnknownDevice, 2)
	assert.InDelta(t, 0.9, s.Rates.Of(1, first).Impressions, 0.01)
	assert.InDelta(t, 0.6, s.Rates.Of(1, second).Impressions, 0.01)
	assert.InDelta(t, 0.45, s.Rates.Of(rareLine, first).Impressions, 0.02)
	assert.InDelta(t, 0.855, s.Rates.Of(77, first).Impressions, 0.01, "a new line is like the rest")
	assert.InDelta(t, 0.02, s.Rates.Mean().Billable(ad.CPC), 0.002)

	start := monday + 48
	expected := func(_ int64, hour adlog.Hour) float64 { return float64(1000 + hour - start) }
	p := sample.Project(s, 1, start, 2, expected)
	byHour, seeds := map[adlog.Hour]float64{}, map[uint64]bool{}
	var last decision.Request
	for i := range p.Future {
		for a := range p.Replay(i) {
			require.GreaterOrEqual(t, a.Time, last.Time)
			byHour[a.Time.Hour()] += a.Weight
			last, seeds[a.Seed] = a.Request, true
		}
	}
	assert.Len(t, seeds, 2*requests)
	assert.Len(t, byHour, 48)
	for hour, weight := range byHour {
		assert.InEpsilon(t, expected(1, hour), weight, 1e-5)
	}
	assert.Equal(t, "home pilot WA tier 2", fmt.Sprintf("%s %s %s %s %d", last.Site, last.Video, last.Region, last.KeyValues[0].Name, last.MaxAds))
}

func TestTrafficOfUnsampledHoursIsNotLost(t *testing.T) {
	s := sample.Sample{Networks: []int64{1}, Days: []sample.Day{{Start: monday.Start(), Requests: []sample.Request{{Weight: 3}}}}}
	p := sample.Project(s, 1, monday+24, 1, func(int64, adlog.Hour) float64 { return 10 })
	assert.InDelta(t, 240, p.Future[0].Weight(&s.Days[0].Requests[0]), 1e-3)
}

func TestADayWhoseLogsAreCutStandsForNone(t *testing.T) {
	s := sample.Sample{Networks: []int64{1}}
	for i, hours := range [][2]uint32{{15, 24}, {0, 24}, {0, 23}, {0, 6}} {
		day := sample.Day{Start: (monday + adlog.Hour(24*i)).Start()}
		for hour := hours[0]; hour < hours[1]; hour++ {
			day.Requests = append(day.Requests, sample.Request{Weight: 1, Offset: hour * 3_600_000})
		}
		s.Days = append(s.Days, day)
	}
	var sources []int
	for _, day := range sample.Project(s, 1, monday+7*24, 5, func(int64, adlog.Hour) float64 { return 1 }).Future {
		sources = append(sources, day.Source)
	}
	assert.Equal(t, []int{2, 1, 2, 2, 2}, sources)
}

func TestOnlyWatchedVideosAreAskedAbout(t *testing.T) {
	d := newDay(t)
	d.draw(t, 1, 2000)
	assert.Equal(t, [][]int64{{1, 2}}, d.asked)

	down := errors.New("down")
	_, _, err := sample.Draw(t.Context(), d.files, &d.logs, sample.Design{Size: 2000, Shelves: func(context.Context, []int64, func(int64, string, string)) error { return down }})
	assert.ErrorIs(t, err, down)
}

func TestAProjectionGrowsWithItsSampleAndNotWithTheNetworks(t *testing.T) {
	const hour = 3_600_000
	s := sample.Sample{Networks: make([]int64, 1000), Texts: [][]byte{nil, []byte("site"), []byte("video")}}
	s.Networks[5], s.Networks[700] = 50, 7000
	s.Days = []sample.Day{{Start: monday.Start(), Requests: []sample.Request{
		{Weight: 1, Distributor: 700, Site: 1, Video: 2}, {Weight: 1, Distributor: 5, Site: 1, Video: 2},
		{Weight: 3, Distributor: 700, Site: 1, Video: 2}, {Weight: 4, Distributor: 700, Site: 1, Video: 2, Offset: 9 * hour},
	}}}
	asked := 0
	p := sample.Project(s, 1, monday+24, 1, func(network int64, _ adlog.Hour) float64 { asked++; return float64(network) })
	assert.Equal(t, 2*24, asked)
	assert.Len(t, p.Future[0].Scale, 3)
	for i, want := range []float64{3 * 7000, 24 * 50, 9 * 7000, 12 * 7000} {
		assert.InEpsilon(t, want, p.Future[0].Weight(&s.Days[0].Requests[i]), 1e-6)
	}
	assert.Equal(t, []string{"video"}, s.VideoKeys())
}
