package daypart

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func hours(day time.Weekday, from, to int32) Span {
	return Span{(int32(day)*24 + from) * 60, (int32(day)*24 + to) * 60}
}

var meanings = map[string][]Span{
	"mon-fri 18:00-24:00; sat 00:00-24:00": {
		hours(time.Monday, 18, 24), hours(time.Tuesday, 18, 24), hours(time.Wednesday, 18, 24),
		hours(time.Thursday, 18, 24), hours(time.Friday, 18, 48),
	},
	"Tuesday, Thurs 6:00 – 9:00, 08:00-10:00;": {hours(time.Tuesday, 6, 10), hours(time.Thursday, 6, 10)},
	"fri-mon":                  {hours(time.Sunday, 0, 48), hours(time.Friday, 0, 48)},
	"sat 22:00-02:00":          {hours(time.Sunday, 0, 2), hours(time.Saturday, 22, 24)},
	"sat 22:00-00:00":          {hours(time.Saturday, 22, 24)},
	"00:00-12:00\n12:00-24:00": {{0, minutesPerWeek}},
	"sun 00:15-00:45":          {{15, 45}},
}

func TestMeanings(t *testing.T) {
	for text, want := range meanings {
		got, err := Parse(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		" ; ":                            "names no days or hours",
		"mo 10:00-11:00":                 `"mo" is not a day`,
		"mon-funday":                     `"mon-funday" is not a day`,
		"mon 18:00-25:00":                "not a range of hours",
		"mon 24:00-01:00":                "not a range of hours",
		"mon 9-5":                        "not a range of hours",
		"mon 10:60-11:00":                "not a range of hours",
		"mon 10:00-10:00":                "starts as it ends",
		"mon 10:00-11:00, tue 1:00-2:00": `"tue" comes after hours`,
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzParse(f *testing.F) {
	for text := range meanings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spans, _ := Parse(text)
		end := int32(-1)
		for _, span := range spans {
			require.True(t, end < span.Start && span.Start < span.End && span.End <= minutesPerWeek, spans)
			end = span.End
		}
	})
}
