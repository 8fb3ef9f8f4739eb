package rollup

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/table"
)

func TestDay(t *testing.T) {
	for _, c := range []struct{ zone, date, start, length string }{
		{"Asia/Kathmandu", "2026-06-01", "2026-05-31T18:15:00Z", "24h0m0s"},
		{"America/New_York", "2026-03-08", "2026-03-08T05:00:00Z", "23h0m0s"},
		{"America/New_York", "2026-11-01", "2026-11-01T04:00:00Z", "25h0m0s"},
		{"Australia/Lord_Howe", "2026-10-04", "2026-10-03T13:30:00Z", "23h30m0s"},
		{"America/Santiago", "2026-09-06", "2026-09-06T04:00:00Z", "23h0m0s"}, // no midnight
		{"America/Havana", "2026-11-01", "2026-11-01T04:00:00Z", "25h0m0s"},   // two midnights
		{"Pacific/Kiritimati", "2026-06-01", "2026-05-31T10:00:00Z", "24h0m0s"},
		{"Pacific/Apia", "2011-12-30", "2011-12-31T15:00:00Z", "0s"}, // skipped
	} {
		zone, err := time.LoadLocation(c.zone)
		require.NoError(t, err)
		date, err := time.Parse(time.DateOnly, c.date)
		require.NoError(t, err)
		start, end := Day(table.DateOf(date), zone)
		assert.Equal(t, c.start+" "+c.length, start.Format(time.RFC3339)+" "+end.Sub(start).String(), c.zone)
	}
}
