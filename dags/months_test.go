package dags_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/correction"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/correct"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/shards"
)

// operator does things at random around the turns of months, where a day's hours, its note
// and its rollups lie in different pages. It never loads more than the dates that it has changed.
type operator struct {
	*home
	dice    *rand.Rand
	imports map[int64]time.Time
	order   []int64
	failed  []time.Time // loads to try again
}

func (o *operator) someTime() time.Time {
	turn := time.Date(2026, time.Month(2+o.dice.IntN(3)), 1, 0, 0, 0, 0, time.UTC)
	return turn.Add(time.Duration(o.dice.IntN(60)-30) * 30 * time.Minute)
}

func around(at time.Time) (from, to string) {
	return at.AddDate(0, 0, -1).Format(time.DateOnly), at.AddDate(0, 0, 1).Format(time.DateOnly)
}

// load now and then finds one shard's disk full.
func (o *operator) load(at time.Time) {
	if full := fmt.Sprint("manifests/shard-", o.dice.IntN(12), "-"); o.dice.IntN(2) == 0 {
		o.files = fullDisk{o.folder(), func(key string) bool { return strings.Contains(key, full) }}
	}
	report, err := o.try(around(at))
	require.NoError(o, err)
	if o.files = o.folder(); len(report.Failures) > 0 {
		o.failed = append(o.failed, at)
	}
}

func (o *operator) logAd() {
	at := o.someTime()
	o.importLogs(o.write("ad.csv", viewedHeader+viewedAd(at, fmt.Sprint("t", o.dice.Uint64()), 1+o.dice.IntN(3), 1+o.dice.IntN(3), 1)))
	o.imports[o.lastEntry()], o.order = at, append(o.order, o.lastEntry())
	o.load(at)
}

// act logs what is refused, such as a move to a held shard.
func (o *operator) act() {
	shard, network := o.dice.IntN(4), 1+o.dice.Int64N(3)
	switch o.dice.IntN(14) {
	case 0, 1, 2:
		o.logAd()
	case 3:
		if len(o.order) > 1 {
			i := o.dice.IntN(len(o.order))
			entry := o.order[i]
			o.order = slices.Delete(o.order, i, i+1)
			o.withdraw(entry)
			o.load(o.imports[entry])
		}
	case 4:
		o.Log(o.shards().Hold(o.Context(), shard, time.Now()))
	case 5, 6:
		o.Log(o.shards().RollBack(o.Context(), shard, time.Now()))
	case 7, 8:
		if o.shards().Release(o.Context(), shard) == nil && o.dice.IntN(2) == 0 {
			o.loadOwed()
		}
	case 9:
		o.Log(o.shards().Move(o.Context(), network, shard))
	case 10:
		zone := []string{"Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kathmandu", "UTC"}[o.dice.IntN(4)]
		o.changeCatalog("networks.csv", fmt.Sprintf("id,name,timezone\n%d,Network %[1]d,%s\n", network, zone))
	case 11:
		o.collect(25 * time.Hour)
	case 12:
		date := table.DateOf(o.imports[o.order[o.dice.IntN(len(o.order))]])
		o.correct(correct.Request{Price: &correction.Price{LineItem: 1, Price: ad.Micros(1+o.dice.IntN(99)) * 1e6}, From: date - 1, To: date + 1, Reason: "test"})
	case 13:
		o.erase(o.hashOf(fmt.Sprint("v", network)))
	}
}

func (h *home) settledTotals() map[int64]fleet.Counts {
	settled, err := fleet.LatestSettled(h.Context(), h.files)
	require.NoError(h, err)
	return settled.Totals()
}

func TestWhateverWasDoneTheWarehouseIsAsIfBuiltAnew(t *testing.T) {
	if testing.Short() {
		t.Skip("makes dozens of loads")
	}
	t.Parallel()
	for _, seed := range []uint64{9, 23} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			o := &operator{home: newHome(t, exampleCatalog), dice: rand.New(rand.NewPCG(seed, 1)), imports: map[int64]time.Time{}}
			for range 5 {
				o.logAd()
			}
			for range 25 {
				o.act()
			}
			for shard, state := range o.shardStates() {
				if state != shards.Loading {
					require.NoError(t, o.shards().Release(t.Context(), shard))
				}
			}
			o.loadOwed()
			for _, at := range o.failed {
				o.backfillDates(around(at))
			}
			o.collect(50 * time.Hour) // a sweep, for what the failed loads left
			o.keepsOnlyWhatIsLive()
			content, settled := o.content(allTables...), o.settledTotals()

			require.NoError(t, os.RemoveAll(o.folder().Path(generation.Folder)))
			require.NoError(t, os.RemoveAll(o.folder().Path("fleet/settled")))
			o.loseRunState()
			o.backfill()
			require.Equal(t, o.content(allTables...), content)
			require.Equal(t, o.settledTotals(), settled)
		})
	}
}
