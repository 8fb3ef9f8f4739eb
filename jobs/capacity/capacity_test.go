package capacity_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/datacenter"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/capacity"
)

var (
	now   = time.Date(2026, 6, 30, 12, 0, 0, 0, time.UTC)
	today = table.DateOf(now)
)

// server has had some requests a second in each of its last minutes, at a millisecond each.
func server(center, name string, cores int, perSecond ...int64) capacity.Server {
	s := capacity.Server{Datacenter: center, Name: name, Alive: true}
	for i, rate := range perSecond {
		s.Load = s.Load.Add(now.Add(time.Duration(i-len(perSecond))*time.Minute), 60*rate, 60*rate)
	}
	s.Load.Cores, s.Load.HostCores = cores, cores
	return s
}

func empty() *capacity.History { return &capacity.History{Days: map[table.Date]*capacity.Day{}} }

func assess(h *capacity.History, servers ...capacity.Server) (whole, spare capacity.Gauge) {
	gauges := h.Assess(capacity.Present{Now: now, Servers: servers})
	return gauges[0], gauges[1]
}

func TestTheTierIsGaugedWithAndWithoutItsLargestSite(t *testing.T) {
	dead := server("", "a@gone", 64, 0, 100)
	dead.Alive = false
	for name, c := range map[string]struct {
		servers           []capacity.Server
		peak, whole, left float64
		basis             string
		want              [2]capacity.State
	}{
		"one server": {
			[]capacity.Server{server("", "a@x", 2, 900)}, 900, 2000, 0, "there is only one", [2]capacity.State{capacity.OK, capacity.NoSpare},
		},
		"peaks of different minutes do not add up": {
			[]capacity.Server{server("", "a@x", 4, 1000, 100), server("", "a@y", 2, 0, 900)},
			1000, 6000, 2000, "without server a@x", [2]capacity.State{capacity.OK, capacity.OK},
		},
		"a dead server's traffic counts, and not its cores": {
			[]capacity.Server{server("", "a@x", 4, 0, 500), server("", "a@y", 2, 0, 401), dead},
			1001, 6000, 2000, "without server a@x", [2]capacity.State{capacity.OK, capacity.PastHalf},
		},
		"servers of one machine share its cores": {
			[]capacity.Server{server("", "a@x", 2, 600), server("", "b@x", 2, 600)},
			1200, 2000, 2000, "without server a@x", [2]capacity.State{capacity.PastHalf, capacity.PastHalf},
		},
		"the largest datacenter goes whole, and an idle one is taken to be like the others": {
			[]capacity.Server{server("east", "a@x", 2, 800), server("east", "a@y", 2, 800), server("west", "a@x", 3, 0)},
			1600, 7000, 3000, "without datacenter east", [2]capacity.State{capacity.OK, capacity.PastHalf},
		},
	} {
		t.Run(name, func(t *testing.T) {
			whole, spare := assess(empty(), c.servers...)
			assert.Equal(t, []float64{c.peak, c.peak, c.whole, c.left}, []float64{whole.Peak, spare.Peak, whole.Limit, spare.Limit})
			assert.Equal(t, c.basis, spare.Basis)
			assert.Equal(t, c.want, [2]capacity.State{whole.State, spare.State})
		})
	}
}

func TestOnlyWhatIsPastHalfIsAFinding(t *testing.T) {
	whole, spare := assess(empty(), server("", "a@x", 4, 600), server("", "a@y", 2, 600))
	_, lone := assess(empty(), server("", "a@x", 4, 600))
	found := capacity.Findings([]capacity.Gauge{whole, spare, lone})
	require.Len(t, found, 1)
	assert.Equal(t, "past-half/ad-tier-without-its-largest-site", found[0].Key())
	assert.Contains(t, found[0].Message, "1,200 of 2,000 requests/s (without server a@x), or 60.0%")
}

func TestNoCapacityIsMadeUp(t *testing.T) {
	whole, _ := assess(empty())
	assert.Equal(t, "ad tier: unknown, as no ad server is running.", whole.String())
	whole, spare := assess(empty(), server("", "a@x", 2, 1))
	assert.Equal(t, []capacity.State{capacity.Unknown, capacity.Unknown}, []capacity.State{whole.State, spare.State})
	assert.Zero(t, whole.Limit)
}

// idling is a server of one core that spends a twentieth of it whatever comes.
func idling(perSecond ...int64) capacity.Server {
	s := server("", "a@x", 1, perSecond...)
	for i := range s.Load.CPUMillis {
		s.Load.CPUMillis[i] += 3000
	}
	return s
}

func TestAServerIsMeasuredByWhatRequestsAddToItsTime(t *testing.T) {
	beside := idling(2, 2, 2, 2, 2, 100, 120, 110, 2)
	beside.Load.CPUMillis[6] += 40_000 // a DAG in the same process
	begun := idling(0, 0, 50)
	begun.Load.CPUMillis[2] = 4500 // half a minute
	for name, c := range map[string]struct {
		capacity.Server
		want float64
	}{
		"idling is set apart":            {idling(0, 0, 50, 0), 950},
		"other work is passed over":      {beside, 950},
		"a level load errs low":          {idling(50, 50, 50, 50), 500},
		"so does one too light to tell":  {idling(0, 0, 10, 0), 10 / 0.06},
		"and a minute that is not whole": {begun, 3000 / 4.5},
	} {
		whole, _ := assess(empty(), c.Server)
		assert.InDelta(t, c.want, whole.Limit, 0.01, name)
	}
}

func TestAMeasureStandsThroughTheNight(t *testing.T) {
	h := empty()
	limit := func(days int, s capacity.Server) float64 {
		s.Load.Start = now.AddDate(0, 0, days)
		return h.Assess(capacity.Present{Now: s.Load.Start, Servers: []capacity.Server{s}})[0].Limit
	}
	assert.InDelta(t, 500, limit(0, idling(50, 50, 50)), 0.01)
	assert.InDelta(t, 950, limit(1, idling(2, 2, 2)), 0.01)
	assert.Less(t, limit(2, idling(2, 2, 2)), 50.0, "but not for ever")
}

// past returns a history whose peak, in requests a second, is a function of how many days ago it was.
func past(days int, peak func(ago int) float64) *capacity.History {
	h := empty()
	for ago := 1; ago <= days; ago++ {
		h.Days[today-table.Date(ago)] = &capacity.Day{Logged: int64(60 * peak(ago))}
	}
	return h
}

func TestTheTrendSaysWhenHalfIsPassedOrWhyItCannot(t *testing.T) {
	rising := func(ago int) float64 { return float64(610 - 10*ago) } // and half is 1,000
	for name, c := range map[string]struct {
		history *capacity.History
		want    string
	}{
		"a line":      {past(14, rising), (today + 40).String()},
		"13 days":     {past(13, rising), "too little history"},
		"a level":     {past(56, func(int) float64 { return 500 }), "no growth"},
		"a fall":      {past(56, func(ago int) float64 { return float64(500 + ago) }), "no growth"},
		"a creep":     {past(56, func(ago int) float64 { return 500 - float64(ago)/10 }), "not within 5 years"},
		"weekends":    {past(16, func(ago int) float64 { return float64(800 - 100*((ago-1)%7)) }), "no growth"},
		"one odd day": {past(56, func(ago int) float64 { return map[bool]float64{true: 5000, false: rising(ago)}[ago == 30] }), (today + 40).String()},
	} {
		whole, _ := assess(c.history, server("", "a@x", 2, 10))
		assert.Equal(t, c.want, whole.HalfOn+whole.Outlook, name)
	}
}

func TestNoiseSeldomPassesForGrowth(t *testing.T) {
	dice, dated := rand.New(rand.NewPCG(1, 2)), 0
	for range 200 {
		if whole, _ := assess(past(28, func(int) float64 { return 400 + 200*dice.Float64() }), server("", "a@x", 2, 10)); whole.Outlook != "no growth" {
			dated++
		}
	}
	assert.Less(t, dated, 20)
}

func TestADAGIsGaugedByItsLatestDays(t *testing.T) {
	gauge := func(days int, minutes func(ago int) int) capacity.Gauge {
		d := capacity.DAG{Name: "d", Deadline: 2 * time.Hour, Stated: true}
		for ago := range days {
			start := now.AddDate(0, 0, -ago)
			d.Runs = append(d.Runs, capacity.Run{Started: start, Ended: start.Add(time.Duration(minutes(ago)) * time.Minute)}, capacity.Run{Started: start, Ended: start})
		}
		return empty().Assess(capacity.Present{Now: now, DAGs: []capacity.DAG{d}})[2]
	}
	assert.Equal(t, "dag d: it has not run.", gauge(0, nil).String())
	assert.Equal(t, capacity.PastHalf, gauge(2, func(ago int) int { return 1 + 60*ago }).State)
	assert.Equal(t, capacity.OK, gauge(3, func(ago int) int { return 1 + 40*ago }).State, "a slow run is forgotten")
	assert.Equal(t, "dag d: at its peak 3,000 of 7,200 s (its deadline), or 41.7%; past half by 2026-07-11.", gauge(20, func(ago int) int { return 50 - ago }).String())
}

func TestTheHistoryIsBoundedAndRefusesANewerVersion(t *testing.T) {
	ctx, files := t.Context(), store.Folder(t.TempDir())
	for day := range 60 {
		h, err := capacity.Read(ctx, files)
		require.NoError(t, err)
		s := server("", "a@x", 2, int64(10+day))
		s.Load.Start = now.AddDate(0, 0, day)
		h.Note(capacity.Present{Servers: []capacity.Server{s}})
		require.NoError(t, h.Write(ctx, files, s.Load.Start))
	}
	h, err := capacity.Read(ctx, files)
	require.NoError(t, err)
	assert.Len(t, h.Days, 57)
	assert.Equal(t, &capacity.Day{Posted: 60 * 13}, h.Days[today+3])
	listed, err := store.Series("capacity").List(ctx, files)
	require.NoError(t, err)
	assert.Len(t, listed, 2)

	require.NoError(t, store.Put(ctx, files, store.Series("capacity").Key(61), []byte(`{"version": 2, "days": []}`)))
	_, err = capacity.Read(ctx, files)
	assert.ErrorIs(t, err, frame.ErrNewer)
}

func TestServersAreThoseOfTheCentreAndOfDatacentersInTouch(t *testing.T) {
	ctx, files, load := t.Context(), store.Folder(t.TempDir()), server("", "", 2, 5).Load
	require.NoError(t, rollout.NewBoard(files).PostHealth(ctx, "a@x~1", rollout.Health{Load: load}))
	far := rollout.Server{ID: "a@y~2", Seen: time.Now().Add(time.Hour), Health: rollout.Health{Load: load}}
	require.NoError(t, datacenter.NewBoard(files).PostStatus(ctx, datacenter.Status{Name: "east", Servers: []rollout.Server{far}}))
	for at, alive := range map[time.Time]bool{time.Now().Add(-time.Minute): true, time.Now().Add(time.Minute): false} {
		servers, err := capacity.Servers(ctx, files, at)
		require.NoError(t, err)
		assert.Equal(t, []capacity.Server{{Name: "a@x", Alive: alive, Load: load}, {Datacenter: "east", Name: "a@y", Alive: alive, Load: load}}, servers)
	}
}
