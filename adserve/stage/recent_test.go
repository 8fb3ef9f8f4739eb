package stage

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/sprocket/formats/rollout"
)

func TestErrorsAreRecentForFiveMinutes(t *testing.T) {
	var r recent
	at := func(minute int, answers, failed uint64) rollout.Counts {
		return r.read(time.Unix(int64(minute)*60, 0), rollout.Counts{Answers: answers, Failed: failed})
	}
	assert.Zero(t, at(0, 0, 0))
	assert.Equal(t, rollout.Counts{Answers: 100, Failed: 40}, at(1, 100, 40))
	assert.Equal(t, rollout.Counts{Answers: 500, Failed: 40}, at(5, 500, 40))
	assert.Equal(t, rollout.Counts{Answers: 500}, at(6, 600, 40))
	assert.Len(t, r, 3)
}
