package decision

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/adlog"
)

func adsOf(r *Response) (ads Hindsight) {
	for _, chosen := range r.Ads {
		ads = append(ads, chosen.Ad)
	}
	return ads
}

func TestHindsightRepeatsADecisionWhateverItsLuckPacingAndCaps(t *testing.T) {
	_, s, requests := generated(t, 0.0005, 500, 5000)
	start, pacer, dice := requests[0].Time.Time(), NewPacer(s), rand.New(rand.NewPCG(3, 4))
	var history History
	var r Response
	var needed int
	for i, request := range requests {
		if i%200 == 0 {
			pacer.Plan(NewLedger(start), Round{Start: start, Length: time.Minute, Share: 1})
		}
		request.MaxAds = 1 + dice.IntN(adlog.MaxAds)>>dice.IntN(6)
		served := request
		served.Pacer, served.Viewer = pacer, []Viewer{&history, Anonymous{}}[i%2]
		require.NoError(t, Decide(s, &served, &r))
		history.Add(&r)
		logged := adsOf(&r)

		request.Seed = 0
		require.NoError(t, Decide(s, &request, &r))
		if !assert.ObjectsAreEqual(logged, adsOf(&r)) {
			needed++
		}
		request.Hindsight = &logged
		require.NoError(t, Decide(s, &request, &r))
		require.True(t, assert.ObjectsAreEqual(logged, adsOf(&r)), "request %d", i)
	}
	assert.Greater(t, needed, len(requests)/4)
}
