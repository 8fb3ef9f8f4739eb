package facts

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnIndexComesBackFromItsJSON(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	number := func() int64 { return []int64{0, 0, 1, -1, dice.Int64N(1000), int64(dice.Uint64())}[dice.IntN(6)] }
	index := Index{Key: "a.facts", Hour: 7, Sections: make(Sections, 200)}
	for i := range index.Sections {
		s := &index.Sections[i]
		s.Network, s.Requests, s.Ads = number(), Range{number(), number(), number()}, Range{number(), number(), number()}
		for q := range s.Quarters {
			s.Quarters[q].Digest = uint64(number())
			for _, measure := range s.Quarters[q].Measures() {
				*measure = number()
			}
		}
	}
	text, err := json.Marshal(index)
	require.NoError(t, err)
	var read Index
	require.NoError(t, json.Unmarshal(text, &read))
	assert.Equal(t, index, read)

	assert.ErrorContains(t, json.Unmarshal([]byte(`{"sections": "AgIC"}`), &read), "cut short")
}
