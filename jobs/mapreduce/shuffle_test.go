package mapreduce

import (
	"fmt"
	"math/rand"
	"reflect"
	"slices"
	"testing"
	"testing/quick"

	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/internal/store"
)

// anyValue fills every field, so that one which the shuffle leaves out is noticed.
func anyValue[T any](dice *rand.Rand) T {
	value, _ := quick.Value(reflect.TypeFor[T](), dice)
	return value.Interface().(T)
}

func (c *combiner) entriesByName() map[string]entry {
	all := map[string]entry{}
	for i := range c.transactions {
		for e := range c.entriesOf(&c.transactions[i]) {
			unlinked := *e
			unlinked.transaction, unlinked.next = 0, 0
			all[fmt.Sprint(c.id(&c.transactions[i]), e.position)] = unlinked
		}
	}
	return all
}

func TestAShuffleKeepsEveryEntry(t *testing.T) {
	const transactions = 10_000 // two batches in each bucket
	ctx, files, dice := t.Context(), store.Folder(t.TempDir()), rand.New(rand.NewSource(1))
	room := adlog.Counts{Placements: 3 * transactions, IDBytes: 8 * transactions}
	var want map[string]entry
	var buckets []Shuffled
	require.NoError(t, withCombiner(0, room, func(c *combiner) (err error) {
		var e entry // what is not drawn anew repeats
		for n := range transactions {
			id := adlog.TransactionID(fmt.Sprint(n))
			c.expect(slices.All([]adlog.TransactionID{id}))
			e.transaction = c.intern(0, id)
			for position := range 1 + dice.Intn(3) {
				if dice.Intn(2) == 0 {
					e.context = anyValue[adlog.Context](dice)
				}
				if dice.Intn(20) == 0 {
					e.ad = anyValue[adlog.Ad](dice)
				}
				e.position, e.time = uint16(position), anyValue[adlog.Millis](dice)
				e.event, e.counted = anyValue[ad.Event](dice), anyValue[ad.EventSet](dice)
				c.merge(&e)
			}
		}
		want = c.entriesByName()
		buckets, err = c.writeShuffle(ctx, files, "shuffle", 2)
		return err
	}))
	require.NoError(t, withCombiner(0, room, func(c *combiner) error {
		err := c.readShuffle(ctx, files, buckets)
		got := c.entriesByName()
		require.Len(t, got, len(want))
		for name, e := range want {
			require.Equal(t, e, got[name], name)
		}
		return err
	}))
}
