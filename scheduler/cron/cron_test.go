package cron_test

import (
	"archive/zip"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/scheduler/cron"
)

func parse(t *testing.T, spec, zoneName string) (*cron.Schedule, *time.Location) {
	t.Helper()
	zone, err := time.LoadLocation(zoneName)
	require.NoError(t, err)
	schedule, err := cron.Parse(spec, zone)
	require.NoError(t, err)
	return schedule, zone
}

func TestFirings(t *testing.T) {
	const newYork = "America/New_York"
	for _, c := range []struct{ spec, zone, firings string }{
		{"30 2 * * *", newYork, "2026-03-07T02:30-05:00 2026-03-08T03:00-04:00 2026-03-09T02:30-04:00"},
		{"0,30 2,3 * * *", newYork, "2026-03-07T03:30-05:00 2026-03-08T03:00-04:00 2026-03-08T03:30-04:00"},
		{"30 1 * * *", newYork, "2026-10-31T01:30-04:00 2026-11-01T01:30-04:00 2026-11-02T01:30-05:00"},
		{"30 * * * *", newYork, "2026-03-08T01:30-05:00 2026-03-08T03:30-04:00"},
		{"30 * * * *", newYork, "2026-11-01T01:30-04:00 2026-11-01T01:30-05:00 2026-11-01T02:30-05:00"},
		{"@daily", "America/Santiago", "2026-09-05T00:00-04:00 2026-09-06T01:00-03:00 2026-09-07T00:00-03:00"},
		{"0 12 * * *", "Pacific/Apia", "2011-12-29T12:00-10:00 2011-12-31T00:00+14:00 2011-12-31T12:00+14:00"},
		{"@hourly", "Asia/Kathmandu", "2026-01-01T00:00+05:45 2026-01-01T01:00+05:45"},
		{"0 12 * * *", newYork, "2040-12-30T12:00-05:00 2040-12-31T12:00-05:00 2041-01-01T12:00-05:00"},
		{"0 0 29 2 *", "UTC", "2096-02-29T00:00+00:00 2104-02-29T00:00+00:00"},
		{"0 0 * * 7", "UTC", "2026-06-07T00:00+00:00 2026-06-14T00:00+00:00"},
		{"0 0 * * SAT-Sun", "UTC", "2026-06-06T00:00+00:00 2026-06-07T00:00+00:00 2026-06-13T00:00+00:00"},
		{"0 0 * * 3-7/2", "UTC", "2026-06-03T00:00+00:00 2026-06-05T00:00+00:00 2026-06-07T00:00+00:00 2026-06-10T00:00+00:00"},
		{"0 0 * * 4-7/2", "UTC", "2026-06-06T00:00+00:00 2026-06-11T00:00+00:00"},
		{" 0  0 10 * mon ", "UTC", "2026-06-08T00:00+00:00 2026-06-10T00:00+00:00 2026-06-15T00:00+00:00"},
	} {
		t.Run(c.spec+" "+c.zone, func(t *testing.T) {
			schedule, _ := parse(t, c.spec, c.zone)
			var firings []time.Time
			for text := range strings.FieldsSeq(c.firings) {
				firing, err := time.Parse("2006-01-02T15:04-07:00", text)
				require.NoError(t, err)
				firings = append(firings, firing.UTC())
			}
			for i, next := range firings[1:] {
				justBefore := next.Add(-time.Nanosecond)
				assert.Equal(t, next, schedule.Next(firings[i]))
				assert.Equal(t, next, schedule.Next(justBefore))
				assert.Equal(t, next, schedule.Latest(next))
				assert.Equal(t, firings[i], schedule.Latest(justBefore))
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for spec, want := range map[string]string{
		"0 0 30 2 *":            "never fires",
		"TZ=UTC":                "set timezone",
		"CRON_TZ=UTC 0 * * * *": "set timezone",
		"*/90 * * * *":          "from 1 to 60",
		"@every -1h":            "no fixed times",
		"":                      "empty",
		"* * * *":               "5 fields",
		"0 0 0 * * *":           "5 fields",
		"60 * * * *":            "above maximum",
		"0 0 * * 8":             "above maximum",
		"0 0 * * 1-7/0":         "from 1 to 7",
		"1,,2 * * * *":          "not a value",
		"*-5 * * * *":           "not a value",
		"@sometimes":            "unrecognized",
	} {
		_, err := cron.Parse(spec, time.UTC)
		assert.ErrorContains(t, err, want, spec)
	}
}

// sweepSpec is a schedule, and the same rule for a reading of a clock.
type sweepSpec struct {
	spec    string
	matches func(hour, minute int, day time.Weekday) bool
}

var sweepSpecs = []sweepSpec{
	{"0 0 * * *", func(h, m int, _ time.Weekday) bool { return h == 0 && m == 0 }},
	{"30 2 * * *", func(h, m int, _ time.Weekday) bool { return h == 2 && m == 30 }},
	{"15,45 0-3,23 * * *", func(h, m int, _ time.Weekday) bool { return (h <= 3 || h == 23) && m%30 == 15 }},
	{"0 */2 * * 6-7", func(h, m int, d time.Weekday) bool { return h%2 == 0 && m == 0 && d%6 == 0 }},
	{"0 * * * *", func(_, m int, _ time.Weekday) bool { return m == 0 }},
	{"30 * * * 0", func(_, m int, d time.Weekday) bool { return m == 30 && d == time.Sunday }},
}

// bruteForce watches a zone's clock, tick by tick.
func (s sweepSpec) bruteForce(zone *time.Location, from, to time.Time, tick time.Duration) (firings []time.Time) {
	read := func(t time.Time) time.Time {
		_, offset := t.In(zone).Zone()
		return t.Add(time.Duration(offset) * time.Second)
	}
	everyHour := strings.Fields(s.spec)[1] == "*"
	furthest := read(from)
	for now := from.Add(tick); now.Before(to); now = now.Add(tick) {
		if everyHour {
			furthest = read(now).Add(-tick)
		}
		fires := false
		for furthest.Before(read(now)) {
			furthest = furthest.Add(tick)
			fires = fires || s.matches(furthest.Hour(), furthest.Minute(), furthest.Weekday())
		}
		if fires {
			firings = append(firings, now)
		}
	}
	return firings
}

func TestEveryZoneAgainstBruteForce(t *testing.T) {
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	require.NoError(t, err)
	zones, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	require.NoError(t, err)
	defer zones.Close()

	seen := map[[3]int64]bool{} // many zones change together
	for _, file := range zones.File {
		zone, err := time.LoadLocation(file.Name)
		if err != nil {
			continue // newer than this machine's zones
		}
		// Samoa skipped a day in 2011, and 2040 is past every table of changes.
		for _, year := range []int{2011, 2026, 2040} {
			for day := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() == year; day = day.AddDate(0, 0, 1) {
				_, before := day.In(zone).Zone()
				_, after := day.AddDate(0, 0, 1).In(zone).Zone()
				_, end := day.In(zone).ZoneBounds()
				change := [3]int64{day.Unix(), int64(before), int64(after)}
				if before != after {
					change[0] = end.Unix()
				} else if day.YearDay() != 366 {
					continue
				}
				if !seen[change] {
					seen[change] = true
					checkAround(t, zone, day)
				}
			}
		}
	}
	assert.Greater(t, len(seen), 200)
}

func checkAround(t *testing.T, zone *time.Location, day time.Time) {
	t.Helper()
	const quarter = 15 * time.Minute
	tick := quarter
	if _, change := day.In(zone).ZoneBounds(); change.Minute()%15 != 0 { // as in Newfoundland, at 00:01
		tick = time.Minute
	}
	for _, s := range sweepSpecs {
		schedule, err := cron.Parse(s.spec, zone)
		require.NoError(t, err)
		firings := s.bruteForce(zone, day.AddDate(0, 0, -9), day.AddDate(0, 0, 10), tick)
		for now := day.Add(-2 * time.Hour); now.Before(day.Add(27 * time.Hour)); now = now.Add(quarter) {
			next, _ := slices.BinarySearchFunc(firings, now.Add(time.Second), time.Time.Compare)
			require.Equal(t, firings[next], schedule.Next(now), "%q in %v after %v", s.spec, zone, now)
			if now.Minute() == 0 && now.Hour()%6 == 0 {
				require.Equal(t, firings[next-1], schedule.Latest(now), "%q in %v before %v", s.spec, zone, now)
			}
		}
	}
}
