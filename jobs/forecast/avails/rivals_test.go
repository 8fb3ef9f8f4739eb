package avails

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/fixtures/book"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/jobs/forecast/supply"
)

func TestOnlyRivalsAndTheirsAreSolvedFor(t *testing.T) {
	flight := book.Days(1, 5)
	b := book.New(t,
		book.Line{ID: 1, Seller: 1, Flight: flight, Goal: 100},
		book.Line{ID: 2, Seller: 2, Flight: flight, Goal: 4000},
		book.Line{ID: 3, Seller: 3, Flight: flight, Goal: 100_000})
	p := book.Project(horizon, 96, book.Segment{PerDay: 960}, book.Segment{Network: 2, PerDay: 960}, book.Segment{Network: 3, PerDay: 960})
	expect := func(available int64, lines ...int64) {
		t.Helper()
		s := b.Snapshot(nil)
		inventory := supply.Build(s, p)
		inventory.KeepRivals(s, 1)
		var kept []int64
		for _, line := range inventory.Lines {
			kept = append(kept, line.ID)
		}
		assert.Equal(t, lines, kept)
		assert.Equal(t, available, open(t, b, p).ask(question("", 0, 6)).Total.Available)
	}
	expect(7*960-100, 1)
	b.Agree(2, 100, week)
	expect(7*960-100, 1, 2) // whose own requests are enough

	// Network 3 has no right to network 1's requests, but takes network 2's, which then needs them.
	b.Lend(2, 3, 100, week)
	b.Move(3, "Asia/Kolkata")
	expect(7*960-100-4000, 1, 2, 3)
}

func TestSolvingForRivalsIsSolvingForAll(t *testing.T) {
	p := book.Project(horizon, 96, book.Segment{PerDay: 960}, book.Segment{PerDay: 480}, book.Segment{Network: 2, PerDay: 960}, book.Segment{Network: 3, PerDay: 960})
	dropped := 0
	for seed := range uint64(10) {
		dice := rand.New(rand.NewPCG(seed, 0))
		b := randomBook(t, dice)
		q := question("", 1, 6)
		q.Network, q.Goal = 1+dice.Int64N(3), 5000
		builder := snapshot.NewBuilder(t.TempDir(), decision.Rank)
		require.NoError(t, b.Compile(t.Context(), builder, snapshot.Position{}))
		q.propose(builder)
		s, err := builder.Open()
		require.NoError(t, err)

		all, rivals := supply.Build(s, p), supply.Build(s, p)
		rivals.KeepRivals(s, q.Network)
		dropped += len(all.Lines) - len(rivals.Lines)
		scope := supply.Scope{Edges: edges, Narrowness: narrowness, Focus: proposal}
		want, got := solve(supply.NewMarket(s, all, scope), q).Total, solve(supply.NewMarket(s, rivals, scope), q).Total
		assert.Equal(t, want, got, "seed %d", seed)
		s.Release()
		require.NoError(t, builder.Close())
	}
	assert.Positive(t, dropped)
}

// randomBook has lines of three networks, some of which may sell others' requests.
func randomBook(t *testing.T, dice *rand.Rand) book.Book {
	var lines []book.Line
	for id := range int64(6) {
		line := book.Line{ID: id + 1, Seller: 1 + id%3, Flight: book.Days(dice.IntN(4), 4+dice.IntN(6)), Goal: 100 + dice.Int64N(5000)}
		if dice.IntN(5) == 0 {
			line.Priority, line.Goal = "sponsorship", 20
		}
		lines = append(lines, line)
	}
	b := book.New(t, lines...)
	for range dice.IntN(3) {
		owner := dice.Int64N(3)
		b.Lend(1+owner, 1+(owner+1+dice.Int64N(2))%3, 50*(1+dice.IntN(2)), book.Days(dice.IntN(4), 4+dice.IntN(6)))
	}
	return b
}
