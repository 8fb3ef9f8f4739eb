package stage

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheWorkOfASilenceIsNoMinutesPeak(t *testing.T) {
	noon := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	var m meter
	m.read(noon, 0)
	m.read(noon.Add(2*time.Second), 40)
	m.read(noon.Add(2*time.Minute), 90_000)
	load := m.read(noon.Add(2*time.Minute+2*time.Second), 90_030)
	assert.Equal(t, []int64{40, 0, 30}, load.Requests)
}
