package rollout_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/sprocket/formats/rollout"
)

func TestALoadKeepsItsLatestMinutes(t *testing.T) {
	noon := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	first := rollout.Load{}.Add(noon.Add(10*time.Second), 5, 1)
	load := first.Add(noon.Add(59*time.Second), 2, 1).Add(noon.Add(2*time.Minute), 9, 4)
	assert.Equal(t, rollout.Load{Start: noon, Requests: []int64{7, 0, 9}, CPUMillis: []int64{2, 0, 4}}, load)
	assert.Equal(t, []int64{5}, first.Requests, "a post that is being sent does not change")

	later := load.Add(noon.Add(91*time.Minute), 1, 1)
	assert.Equal(t, noon.Add(2*time.Minute), later.Start)
	assert.Len(t, later.Requests, 90)
	assert.Equal(t, []int64{9, 1}, []int64{later.Requests[0], later.Requests[89]})

	for _, set := range []time.Time{noon.AddDate(0, 0, -1), noon.AddDate(1, 0, 0)} {
		assert.Equal(t, rollout.Load{Start: set, Requests: []int64{3}, CPUMillis: []int64{1}}, load.Add(set, 3, 1))
	}
}
