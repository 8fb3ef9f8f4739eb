package allocate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/fixtures/book"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/jobs/forecast/sample"
	"example.com/sprocket/jobs/forecast/supply"
)

const (
	days   = 7
	played = 0.8 // of served ads
)

// planFor plans a book for some requests a day in each segment.
func planFor(b book.Book, perDay []float64, places int) snapshot.Plan {
	segments := make([]book.Segment, len(perDay))
	for i, requests := range perDay {
		segments[i] = book.Segment{PerDay: requests, MaxAds: uint8(places)}
	}
	projection, s := book.Project(days, 24, segments...), b.Snapshot(nil)
	yield := sample.Yield{Impressions: played}
	projection.Rates = sample.Rates{Overall: yield, Places: map[sample.Place]sample.Yield{{}: yield}}
	return Plan(s, supply.Build(s, projection), fleet.Tally{}, 0)
}

// serve answers a week of single requests as a server does, and returns each line's
// impressions. Traffic peaks each evening, and segments and plays are drawn at random.
func serve(t *testing.T, s *snapshot.Snapshot, perDay []float64, places int) map[int64]float64 {
	var (
		dice        = rand.New(rand.NewPCG(1, 2))
		start       = book.Start.AddDate(0, 0, -1) // a day from which to learn the traffic's shape
		ledger      = decision.NewLedger(start)
		request     = decision.Request{Site: []byte("s1"), Video: []byte("v1"), MaxAds: places, Pacer: decision.NewPacer(s)}
		response    decision.Response
		impressions = map[int64]float64{}
		bounds      []float64
		keyValues   [][]decision.KeyValue
		total, due  float64
	)
	for i, requests := range perDay {
		total += requests
		bounds, keyValues = append(bounds, total), append(keyValues, []decision.KeyValue{{Name: []byte("seg"), Value: fmt.Append(nil, i)}})
	}
	const round, perDayRounds = 2 * time.Minute, 720
	for n := range (1 + days) * perDayRounds {
		now := start.Add(time.Duration(n) * round)
		request.Pacer.Plan(ledger, decision.Round{Start: now, Length: round, Share: 1})
		for due += total / perDayRounds * (1 - 0.6*math.Sin(2*math.Pi*float64(n)/perDayRounds)); due >= 1; due-- {
			segment, _ := slices.BinarySearch(bounds, dice.Float64()*total)
			request.KeyValues, request.Time, request.Seed = keyValues[segment], adlog.Millis(now.UnixMilli()), dice.Uint64()
			if err := decision.Decide(s, &request, &response); err != nil {
				t.Fatal(err)
			}
			ledger.AddRequests(fleet.Period{Network: 1, Hour: adlog.HourOf(now)}, 1)
			for _, chosen := range response.Ads {
				counts := fleet.Counts{Served: 1}
				if dice.Float64() < played {
					counts.Impressions = 1
				}
				impressions[chosen.LineItem] += counts.Impressions
				ledger.AddFinal(s, fleet.Cell{Line: chosen.LineItem, Seller: 1, Minute: fleet.MinuteOf(now)}, counts, 1)
			}
		}
	}
	return impressions
}

// underDelivery returns the percentage of all goals that is not delivered.
func underDelivery(lines []book.Line, impressions map[int64]float64) float64 {
	var goals, short float64
	for _, line := range lines {
		goals, short = goals+float64(line.Goal), short+max(0, float64(line.Goal)-impressions[line.ID])
	}
	return 100 * short / goals
}

// tightBook returns overlapping lines whose goals come to 95% of all supply. They can
// be delivered, since each day of each segment is dealt out among those that target it.
// Narrow and short lines are dealt the most, so that the others have to keep out of their way.
// In pods, each place is dealt among lines of its own.
func tightBook(dice *rand.Rand, places int) (lines []book.Line, perDay []float64) {
	const segments, count = 16, 30
	for range segments {
		perDay = append(perDay, 500+2500*dice.Float64()*dice.Float64())
	}
	targets := make([][]int, count)
	for i := range targets {
		line := book.Line{ID: int64(i + 1), Flight: book.Days(0, days-1)}
		targets[i] = dice.Perm(segments)[:[]int{1, 1, 2, 3, 5, 8, 12}[dice.IntN(7)]]
		if first := dice.IntN(days - 1); i < places {
			targets[i] = dice.Perm(segments)
		} else if i%3 == 0 {
			line.Flight = book.Days(first, first+1+dice.IntN(days-1-first))
		}
		line.Targeting = "kv.seg in (" + strings.ReplaceAll(strings.Trim(fmt.Sprint(targets[i]), "[]"), " ", ",") + ")"
		lines = append(lines, line)
	}
	goals := make([]float64, count)
	for segment, requests := range perDay {
		for n := range days * places {
			day, place := n/places, n%places
			shares, total := make([]float64, count), 0.0
			for i, line := range lines {
				if i%places == place && slices.Contains(targets[i], segment) && line.Flight.Has(book.Days(day, day).First) {
					shares[i] = dice.ExpFloat64() / math.Pow(float64(len(targets[i])*int(line.Flight.Last-line.Flight.First+1)), 2)
					total += shares[i]
				}
			}
			for i, share := range shares {
				goals[i] += 0.95 * played * requests * share / total
			}
		}
	}
	for i := range lines {
		lines[i].Goal = int64(max(1, goals[i]))
	}
	return lines, perDay
}

// Run with -v for the figures in docs/design.md.
func TestTightBooksDeliver(t *testing.T) {
	books := []int{1, 1, 1, 2} // places in a break
	if testing.Short() {
		books = books[:1]
	}
	for seed, places := range books {
		dice := rand.New(rand.NewPCG(uint64(seed), 0))
		lines, perDay := tightBook(dice, places)
		b := book.New(t, lines...)
		without := underDelivery(lines, serve(t, b.Snapshot(nil), perDay, places))
		t.Logf("book %d, no plan: %.2f%% under", seed, without)
		assert.Greater(t, without, 2.0, "the book must need a plan")
		for _, c := range []struct {
			name   string
			actual func() float64 // over the forecast
			limit  float64
		}{
			{"exact forecast", func() float64 { return 1 }, 0.6},
			{"traffic 20% below it", func() float64 { return 0.8 }, 2},
			{"traffic 20% above it", func() float64 { return 1.2 }, 2},
			{"each segment 20% above or below", func() float64 { return 0.8 + 0.4*float64(dice.IntN(2)) }, 2},
		} {
			forecast := slices.Clone(perDay)
			for i := range forecast {
				forecast[i] /= c.actual()
			}
			under := underDelivery(lines, serve(t, b.Snapshot(planFor(b, forecast, places)), perDay, places))
			t.Logf("book %d, %s: %.2f%% under", seed, c.name, under)
			assert.Less(t, under, c.limit, "book %d, %s", seed, c.name)
		}
	}
}

func TestALongLineRunsAheadOfASoldOutEnd(t *testing.T) {
	lines := []book.Line{{ID: 1, Flight: book.Days(0, 6), Goal: 3000}, {ID: 2, Flight: book.Days(4, 6), Goal: 2300}}
	b, perDay := book.New(t, lines...), []float64{1000} // 800 impressions
	plan := planFor(b, perDay, 1)
	assert.Less(t, plan[0].Left[4], float32(100), "what is left when the other starts")
	assert.Less(t, underDelivery(lines, serve(t, b.Snapshot(plan), perDay, 1)), 0.6)
	assert.Greater(t, underDelivery(lines, serve(t, b.Snapshot(nil), perDay, 1)), 10.0)
}

func TestALineWithRoomStaysEven(t *testing.T) {
	b := book.New(t, book.Line{ID: 1, Flight: book.Days(0, 6), Goal: 1400}, book.Line{ID: 2, Flight: book.Days(4, 13), Goal: 1000})
	plan := planFor(b, []float64{1000}, 1)
	require.Len(t, plan, 2)
	assert.InDeltaSlice(t, []float32{1400, 1200, 1000, 800, 600, 400, 200, 0}, plan[0].Left, 0.1)
	assert.InDeltaSlice(t, []float32{1000, 900, 800, 700}, plan[1].Left, 0.1, "the horizon ends before its flight")
}

func TestDailyGoalsArePlanned(t *testing.T) {
	lines := []book.Line{{ID: 1, Flight: book.Days(0, 6), DailyGoal: 750, Targeting: "kv.seg = 0"}, {ID: 2, Flight: book.Days(0, 6), Goal: 7 * 750}}
	b, perDay := book.New(t, lines...), []float64{1000, 1000}
	with, without := serve(t, b.Snapshot(planFor(b, perDay, 1)), perDay, 1), serve(t, b.Snapshot(nil), perDay, 1)
	assert.InEpsilon(t, 7*750, with[1], 0.01)
	assert.InEpsilon(t, 7*750, with[2], 0.01)
	assert.Less(t, without[1], 0.9*7*750)
}

func TestAHopelessLineStarvesNoOther(t *testing.T) {
	for _, hopeless := range []book.Line{{Goal: 1e9}, {Goal: 12_000}, {DailyGoal: 5000}} {
		hopeless.ID, hopeless.Flight = 1, book.Days(0, 6)
		b, perDay := book.New(t, hopeless, book.Line{ID: 2, Flight: book.Days(0, 6), Goal: 2000}), []float64{1000}
		impressions := serve(t, b.Snapshot(planFor(b, perDay, 1)), perDay, 1)
		assert.InEpsilon(t, 2000, impressions[2], 0.01, "%+v", hopeless)
		assert.InEpsilon(t, days*1000*played-2000, impressions[1], 0.03, "%+v", hopeless)
	}
}

func TestLinesThatThePlanLacksServeAsBefore(t *testing.T) {
	planned := []book.Line{{ID: 1, Flight: book.Days(0, 6), Goal: 100_000}, {ID: 2, Flight: book.Days(0, 6), Goal: 100_000}}
	b, perDay := book.New(t, planned...), []float64{1000}
	plan := planFor(b, perDay, 1)
	require.Greater(t, plan[0].Weight, float32(1000))
	planned[1].Goal++ // rebooked, so its plan no longer holds
	b.Add(planned[1], book.Line{ID: 3, Flight: book.Days(0, 6), Goal: 100_000})
	for id, impressions := range serve(t, b.Snapshot(plan), perDay, 1) {
		assert.InEpsilon(t, days*1000*played/3, impressions, 0.06, "line %d", id)
	}
}
