// Package daypart reads the hours of the week in which a line item may serve,
// such as "mon-fri 18:00-24:00; sat 00:00-24:00".
//
// Each part has days, hours or both, and each of those may be a list. Without
// days it means every day, and without hours all day. Hours that end before
// they start run on into the next day.
package daypart

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/sprocket/formats/sheet"
)

const (
	minutesPerDay  = 24 * 60
	minutesPerWeek = 7 * minutesPerDay
)

// Span is a stretch of the week on a wall clock, in minutes since Sunday 00:00.
// End is the first minute outside it.
type Span struct{ Start, End int32 }

// Week is the span of a line item that has no dayparts.
var Week = Span{0, minutesPerWeek}

// Has reports whether a minute of the week is in the span.
func (s Span) Has(minute int32) bool { return s.Start <= minute && minute < s.End }

var (
	dashPattern  = regexp.MustCompile(`\s*\p{Pd}\s*`)
	hoursPattern = regexp.MustCompile(`^(\d\d?):([0-5]\d)-(\d\d?):([0-5]\d)$`)
)

// Parse returns the spans that text covers, in order and apart.
func Parse(text string) ([]Span, error) {
	var spans []Span
	parts := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ';' || r == '\n' })
	for _, part := range parts {
		days, hours, err := parsePart(part)
		if err != nil {
			return nil, err
		}
		for day, included := range days {
			midnight := int32(day) * minutesPerDay
			for _, h := range hours {
				if included {
					spans = appendWrapped(spans, Span{midnight + h.Start, midnight + h.End})
				}
			}
		}
	}
	if len(spans) == 0 {
		return nil, fmt.Errorf("%s names no days or hours, such as mon-fri 18:00-24:00", sheet.Quote(text))
	}
	return merge(spans), nil
}

// week says which days are included, by [time.Weekday].
type week [7]bool

func parsePart(part string) (days week, hours []Span, err error) {
	for item := range strings.FieldsSeq(strings.ReplaceAll(dashPattern.ReplaceAllString(part, "-"), ",", " ")) {
		switch {
		case '0' <= item[0] && item[0] <= '9':
			var span Span
			span, err = parseHours(item)
			hours = append(hours, span)
		case len(hours) > 0:
			err = fmt.Errorf("%s comes after hours: put days first, and a semicolon before the next days", sheet.Quote(item))
		default:
			err = days.add(item)
		}
		if err != nil {
			return week{}, nil, err
		}
	}
	if days == (week{}) {
		days = week{true, true, true, true, true, true, true}
	} else if len(hours) == 0 {
		hours = []Span{{0, minutesPerDay}}
	}
	return days, hours, nil
}

// add includes a day or a range of days, which may wrap, as fri-mon does.
func (w *week) add(item string) error {
	from, to, isRange := strings.Cut(item, "-")
	if !isRange {
		to = from
	}
	first, last := weekday(from), weekday(to)
	if first < 0 || last < 0 {
		return fmt.Errorf("%s is not a day or a range of days, such as sat or mon-fri", sheet.Quote(item))
	}
	for n := range (last-first+7)%7 + 1 {
		w[(first+n)%7] = true
	}
	return nil
}

// weekday returns the number of the day whose name starts with three or more letters, or -1.
func weekday(name string) int {
	for day := range 7 {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(time.Weekday(day).String()), name) {
			return day
		}
	}
	return -1
}

func parseHours(item string) (Span, error) {
	clock := hoursPattern.FindStringSubmatch(item)
	var span Span
	if clock != nil {
		span = Span{minutes(clock[1], clock[2]), minutes(clock[3], clock[4])}
	}
	switch {
	case clock == nil || span.Start >= minutesPerDay || span.End > minutesPerDay:
		return Span{}, fmt.Errorf("%s is not a range of hours from 00:00 to 24:00, such as 18:00-24:00", sheet.Quote(item))
	case span.End == span.Start:
		return Span{}, fmt.Errorf("%s starts as it ends: write 00:00-24:00 for a whole day", sheet.Quote(item))
	case span.End < span.Start:
		span.End += minutesPerDay
	}
	return span, nil
}

func minutes(hour, minute string) int32 {
	h, _ := strconv.Atoi(hour) // the pattern admits only digits
	m, _ := strconv.Atoi(minute)
	return int32(h*60 + m)
}

// appendWrapped appends a span, moving what is past Saturday to the week's start.
func appendWrapped(spans []Span, span Span) []Span {
	if span.End > minutesPerWeek {
		return append(spans, Span{span.Start, minutesPerWeek}, Span{0, span.End - minutesPerWeek})
	}
	return append(spans, span)
}

func merge(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	merged := spans[:1]
	for _, span := range spans[1:] {
		if last := &merged[len(merged)-1]; span.Start <= last.End {
			last.End = max(last.End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}
