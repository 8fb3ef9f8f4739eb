package dags_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/dags"
	"example.com/sprocket/fixtures/world"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/correction"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/jobs/correct"
	"example.com/sprocket/warehouse/corrections"
	"example.com/sprocket/warehouse/statement"
)

var (
	monthsTurn = time.Date(2025, time.February, 1, 0, 0, 0, 0, time.UTC)
	january    = statement.MonthOf(monthsTurn) - 1
	yearsLater = monthsTurn.AddDate(5, 0, 0)
)

// business is a home to which things happen at random, with an accountant who watches.
type business struct {
	*home
	accountant
	dice     *rand.Rand
	world    *world.World
	networks []int64
	sold     []soldAd // every ad of the world, logged yet or not
	batches  int      // of logs that have arrived
	closed   map[int64][]statement.Statement
}

const logBatches = 3

func newBusiness(t *testing.T, seed uint64) *business {
	spec := world.Random(seed)
	spec.Period, spec.Outage = world.Period{Start: monthsTurn.Add(-7 * time.Hour), End: monthsTurn.Add(7 * time.Hour)}, world.Period{}
	spec.Requests, spec.Syndicated, spec.Resold = 400, 0.6, 0.5
	w, catalogDir := writeWorld(t, spec)
	b := &business{home: newHome(t, catalogDir), dice: rand.New(rand.NewPCG(seed, 1)), world: w, closed: map[int64][]statement.Statement{}}
	b.ads, b.zones = map[adKey]*soldAd{}, map[int64]*time.Location{}
	b.config.Warehouse.TaskMemory = []config.Bytes{8e3, 256e6}[seed%2]
	networks, err := b.catalog.Networks(t.Context())
	require.NoError(t, err)
	for _, network := range networks {
		b.networks, b.zones[network.ID] = append(b.networks, network.ID), network.Zone
	}
	for r := range w.Records() {
		if r.Event == ad.Impression {
			b.sold = append(b.sold, soldAd{Context: r.Context, Ad: r.Ad})
		}
	}
	return b
}

func anyOf[T any](dice *rand.Rand, items ...T) T { return items[dice.IntN(len(items))] }

// logMore brings some more records of every hour.
func (b *business) logMore() {
	if b.batches == logBatches {
		return
	}
	require.NoError(b, world.SealAsImport(b.Context(), b.files, b.TempDir(), func(yield func(*world.Record) bool) {
		i := 0
		for r := range b.world.Records() {
			if i++; i%logBatches == b.batches {
				if b.log(r); !yield(r) {
					return
				}
			}
		}
	}))
	b.batches++
	b.backfill()
}

func (b *business) moveANetwork() {
	network, zone := anyOf(b.dice, b.networks...), anyOf(b.dice, "UTC", "Asia/Kathmandu", "America/St_Johns", "Europe/Paris", "Etc/GMT+12", "Pacific/Kiritimati")
	b.changeCatalog("networks.csv", fmt.Sprintf("id,name,timezone\n%d,Moved,%s\n", network, zone))
	b.zones[network], _ = time.LoadLocation(zone)
	b.backfill()
}

func (b *business) correctSomething() {
	from := table.DateOf(monthsTurn) - table.Date(b.dice.IntN(2))
	c := &asked{Request: correct.Request{From: from, To: from + table.Date(b.dice.IntN(2)), Reason: "test"}}
	s, undo := anyOf(b.dice, b.sold[:8]...), b.dice.IntN(len(b.corrections)+3) // few, so that corrections overlap
	switch kind := b.dice.IntN(3); {
	case undo < len(b.corrections) && b.corrections[undo] != nil && b.dice.IntN(2) == 0:
		c.Undo = undo + 1
	case kind == 0 && s.Video != 0:
		c.Owner = &correction.Owner{Videos: []int64{s.Video}, Network: anyOf(b.dice, b.networks...)}
		c.zone = b.zones[c.Owner.Network]
		var err error
		c.agreements, err = b.catalog.AgreementsOf(b.Context(), c.Owner.Network)
		require.NoError(b, err)
	case kind == 1 && (s.Owner != s.Seller || s.Distributor != s.Seller):
		share := ad.Share(b.dice.IntN(1e6))
		c.Shares = &correction.Shares{
			Parties:    correction.Parties{Owner: s.Owner, Distributor: s.Distributor, Seller: s.Seller},
			OwnerShare: share, DistributorShare: anyOf(b.dice, 0, (1e6-share)/3, 1e6-share),
		}
		c.zone = b.zones[s.Owner]
	default:
		c.Price = &correction.Price{LineItem: s.LineItem, Price: ad.Micros(b.dice.IntN(50e6)), Model: anyOf(b.dice, nil, new(ad.CPM), new(ad.CPCV))}
		c.zone = b.zones[s.Seller]
	}

	before := b.debts().revenue()
	if b.corrections = append(b.corrections, c); c.Undo != 0 {
		b.corrections[c.Undo-1], b.corrections[len(b.corrections)-1] = nil, nil
	}
	after, effect := b.debts().revenue(), b.correct(c.Request).Effect
	for _, network := range b.networks {
		assert.Equal(b, after[network]-before[network], effect.Party(network).Change(), "the dry run of %+v", c.Request)
	}
}

// correct makes a correction and applies it, as the command does.
func (h *home) correct(request correct.Request) (record corrections.Record) {
	h.with(func(p *dags.Pipeline) {
		record = h.keepCorrection(p, request)
		report, err := p.ApplyCorrection(h.Context(), record, nil)
		require.NoError(h, err)
		require.Empty(h, report.Failures)
	})
	return record
}

func (h *home) keepCorrection(p *dags.Pipeline, request correct.Request) corrections.Record {
	record, err := p.DraftCorrection(h.Context(), request, yearsLater)
	require.NoError(h, err)
	require.NoError(h, p.Corrections().Add(h.Context(), record))
	return record
}

func (h *home) books() *statement.Books { return statement.Open(h.config, h.files, h.catalog) }

func (h *home) tryClosing(network int64, month statement.Month, now time.Time) (closed []statement.Statement, err error) {
	h.with(func(p *dags.Pipeline) {
		closed, err = h.books().Close(h.Context(), p, statement.CloseRequest{Network: network, Month: month, Now: now})
	})
	return closed, err
}

// closeSomething closes a network's next month, or now and then the one after.
func (b *business) closeSomething() {
	network, month := anyOf(b.dice, b.networks...), january
	if closed := b.closed[network]; len(closed) > 0 {
		month = closed[len(closed)-1].Month + 1
	}
	b.close(network, month+anyOf[statement.Month](b.dice, 0, 0, 0, 1))
}

func (b *business) close(network int64, month statement.Month) {
	statements, err := b.tryClosing(network, month, yearsLater)
	require.NoError(b, err)
	var ahead []int64
	for _, partner := range b.networks {
		if slices.ContainsFunc(b.closed[partner], func(s statement.Statement) bool { return s.Month == month }) {
			ahead = append(ahead, partner)
		}
	}
	for _, s := range statements {
		b.closed[s.Network] = append(b.closed[s.Network], s)
		// With a partner that closed the month first, it says what the partner said. The rest is the truth.
		want := b.debts().where(func(d debt) bool {
			return d.month <= month.String() && d.involves(s.Network) && !slices.ContainsFunc(ahead, d.involves)
		})
		for _, partner := range ahead {
			maps.Copy(want, b.stated(partner, month).where(func(d debt) bool { return d.involves(s.Network) }))
		}
		assert.Equal(b, want, b.stated(s.Network, month), "network %d up to %s", s.Network, month)
	}
}

func (d debt) involves(network int64) bool { return d.debtor == network || d.creditor == network }

// stated sums a network's statements up to a month.
func (b *business) stated(network int64, through statement.Month) debts {
	sum := debts{}
	for _, s := range b.closed[network] {
		for _, l := range s.Lines {
			key := debt{l.Month.String(), l.Partner, network}
			if l.Kind == statement.Payable {
				key.debtor, key.creditor = network, l.Partner
			}
			if s.Month <= through {
				sum.add(key, l.Amount)
			}
		}
	}
	return sum
}

func TestStatementsAgreeWithAnAccountantWhateverHappens(t *testing.T) {
	worlds := uint64(5)
	if testing.Short() {
		worlds = 2
	}
	for seed := range worlds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			b := newBusiness(t, seed)
			b.logMore()
			for range 12 {
				anyOf(b.dice, b.logMore, b.moveANetwork, b.correctSomething, b.correctSomething, b.correctSomething,
					b.closeSomething, b.closeSomething, b.closeSomething)()
			}
			b.close(statement.All, january+36)

			revenue := b.debts().revenue()
			for network, statements := range b.closed {
				var net ad.Micros
				for _, s := range statements {
					shown, err := b.books().Show(t.Context(), network, s.Month)
					require.NoError(t, err)
					assert.Equal(t, []statement.Statement{s}, shown)
					net += s.Totals().Net()
				}
				assert.Equal(t, revenue[network], net)
				assert.Equal(t, []string{net.Fixed()}, b.rows(fmt.Sprint("SELECT coalesce(sum(revenue), 0) FROM delivery WHERE network_id = ", network)))
			}

			content := b.content(moneyTables...)
			require.NoError(t, os.RemoveAll(b.folder().Path("warehouse")))
			b.backfill()
			assert.Equal(t, content, b.content(moneyTables...), "rebuilt from nothing")
		})
	}
}

var (
	june      = statement.MonthOf(time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC))
	dearerMay = correct.Request{Price: &correction.Price{LineItem: 1, Price: 99e6}, From: june.First() - 1, To: june.First() - 1, Reason: "test"}
)

func TestAStatementIsTheSameAloneAsAmongAllThoughItsLineHasChangedHands(t *testing.T) {
	h := newHome(t, exampleCatalog)
	h.importLogs(exampleLog)
	h.backfill()
	h.changeCatalog("line_items.csv", "id,network_id,advertiser,name,priority,start,end,price_model,price,goal\n"+
		"1,2,Advertiser 1,Line 1,guaranteed,2020-01-01,2099-12-31,cpm,30,5\n")
	june := statement.MonthOf(time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC))
	alone, err := h.books().Preview(t.Context(), 1, june)
	require.NoError(t, err)
	all, err := h.books().Preview(t.Context(), statement.All, june)
	require.NoError(t, err)
	assert.Equal(t, all[0], alone[0])
	assert.Positive(t, alone[0].Totals().PastGoal)
}

func TestACorrectionRedoesOnlyItsHours(t *testing.T) {
	h := loadedExample(t)
	logs := h.stored("logs")
	h.with(func(p *dags.Pipeline) { h.keepCorrection(p, dearerMay) })
	h.with(func(p *dags.Pipeline) {
		request, err := h.request(p, firstDate, lastDate)
		require.NoError(t, err)
		pending, err := p.DryRun(t.Context(), request)
		require.NoError(t, err)
		var hours []int
		for _, work := range pending {
			if work.Step.Task == "reduce" {
				hours = append(hours, work.Step.Interval.Start.Hour())
			}
		}
		assert.ElementsMatch(t, []int{0, 1, 2, 3}, hours, "what the log has of May 31 in New York")
	})
	assert.Equal(t, logs, h.stored("logs"))
}

func TestADraftIsWeighedAgainOnlyIfItsLogsHaveChanged(t *testing.T) {
	h := loadedExample(t)
	h.with(func(p *dags.Pipeline) {
		draft := func() correction.Effect {
			record, err := p.DraftCorrection(t.Context(), dearerMay, yearsLater)
			require.NoError(t, err)
			return record.Effect
		}
		first, hour := draft(), h.folder().Path("logs/2026-06-01/00")
		require.NoError(t, os.Rename(hour, hour+"-away"))
		assert.Equal(t, first, draft(), "without reading a log")
		require.NoError(t, os.Rename(hour+"-away", hour))

		h.withdraw(1)
		assert.NotZero(t, first.Ads)
		assert.Zero(t, draft().Ads)
	})
}

func TestTheSchedulerAppliesACorrectionByItself(t *testing.T) {
	h := newBilled(t)
	h.serve()
	h.with(func(p *dags.Pipeline) { h.keepCorrection(p, dearerMay) })
	h.serve()
	assert.Equal(t, []string{"0.297000"}, h.rows(`SELECT sum(gross_revenue) FROM delivery WHERE line_item_id = 1 AND date = '2026-05-31'`))
}

func TestClosingWaitsForTheLastDayEverywhere(t *testing.T) {
	h := loadedExample(t)
	closes := time.Date(2026, time.July, 1, 4+6, 0, 0, 0, time.UTC) // midnight in New York, and the expiry
	_, err := h.tryClosing(2, june, closes.Add(-time.Second))
	assert.ErrorContains(t, err, "2026-06-30 is still open in America/New_York")
	_, err = h.tryClosing(2, june, closes)
	assert.NoError(t, err)
}

func TestClosingWaitsForTheWarehouse(t *testing.T) {
	for name, change := range map[string]func(*home){
		"a late log of the month before": func(h *home) {
			h.importLogs(h.write("late.csv", logHeader+record("02:00:01", "impression", "late", "02:00:00", "US", "")))
		},
		"a correction": func(h *home) { h.with(func(p *dags.Pipeline) { h.keepCorrection(p, dearerMay) }) },
		"a correction that is loaded for some zones only": func(h *home) {
			h.with(func(p *dags.Pipeline) { h.keepCorrection(p, dearerMay) })
			h.backfillDates("2026-05-31", "2026-05-31")
		},
		"an undoing": func(h *home) {
			h.correct(dearerMay)
			h.with(func(p *dags.Pipeline) { h.keepCorrection(p, correct.Request{Undo: 1, Reason: "test"}) })
		},
		"a zone": func(h *home) { h.changeCatalog("networks.csv", "id,name,timezone\n1,Network 1,UTC\n") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := loadedExample(t)
			change(h)
			_, err := h.tryClosing(statement.All, june, yearsLater)
			assert.ErrorContains(t, err, "the warehouse is behind")
			assert.Empty(t, h.stored("billing/closings"))

			h.backfill()
			h.changeCatalog("line_items.csv", dearerLine) // which changes no number
			_, err = h.tryClosing(statement.All, june, yearsLater)
			assert.NoError(t, err)
		})
	}
}

func TestANewcomerInANewZoneHoldsNoClosingUp(t *testing.T) {
	h := loadedExample(t)
	h.changeCatalog("networks.csv", "id,name,timezone\n5,Newcomer,Asia/Tokyo\n")
	_, err := h.tryClosing(statement.All, june, yearsLater)
	assert.NoError(t, err)
}

func TestOfManyWhoCloseAtOnceEachNetworkClosesOnce(t *testing.T) {
	h := loadedExample(t)
	failures := make(chan error)
	h.with(func(p *dags.Pipeline) {
		for i := range int64(6) {
			go func() {
				_, err := h.books().Close(t.Context(), p, statement.CloseRequest{Network: 1 + i%3, Month: june, Now: yearsLater})
				failures <- err
			}()
		}
		for range 6 {
			if err := <-failures; err != nil {
				assert.ErrorContains(t, err, "has closed 2026-06")
			}
		}
	})
	assert.Len(t, h.stored("billing/closings"), 3)
	assert.Len(t, h.stored("billing/statements"), 3)
}
