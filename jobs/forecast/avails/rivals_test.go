package avails

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/sprocket/fixtures/book"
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
