package cron

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	robfig "github.com/robfig/cron/v3"
)

// Parse reads five fields (minute, hour, day of month, month, day of week) or a
// name such as @daily, as times on the clocks of a zone.
func Parse(spec string, zone *time.Location) (*Schedule, error) {
	wall, err := parseWall(spec)
	if err != nil {
		return nil, fmt.Errorf("schedule %q: %w", spec, err)
	}
	const allHours = 1<<24 - 1
	return &Schedule{spec: spec, wall: wall, zone: zone, everyHour: wall.Hour&allHours == allHours}, nil
}

func parseWall(spec string) (*robfig.SpecSchedule, error) {
	fields := strings.Fields(strings.ToLower(spec))
	switch {
	case strings.Contains(spec, "="):
		return nil, errors.New("a zone does not belong here: set timezone")
	case slices.Contains(fields, "@every"):
		return nil, errors.New("@every has no fixed times: write five fields, such as */15 * * * *")
	case len(fields) == len(fieldSizes):
		if err := checkItems(fields); err != nil {
			return nil, err
		}
		fields[4] = sundayAsZero(fields[4])
	}
	parsed, err := robfig.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, err
	}
	wall := parsed.(*robfig.SpecSchedule) // only @every gives another type
	wall.Location = time.UTC
	// The library looks five years ahead, and these hold every date.
	if wall.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("it never fires")
	}
	return wall, nil
}

var (
	fieldSizes  = [...]int{60, 24, 31, 12, 7}
	itemPattern = regexp.MustCompile(`^(?:[*?]|(\w+)(?:-(\w+))?)(?:/(\d+))?$`)
	weekdays    = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
)

// checkItems refuses what the library would read as something else, as it reads
// */90 minutes as hourly.
func checkItems(fields []string) error {
	for i, field := range fields {
		for item := range strings.SplitSeq(field, ",") {
			match := itemPattern.FindStringSubmatch(item)
			if match == nil {
				return fmt.Errorf("%q is not a value, a range or a step", item)
			}
			if step, _ := strconv.Atoi(cmp.Or(match[3], "1")); step < 1 || step > fieldSizes[i] {
				return fmt.Errorf("the step in %q must be from 1 to %d", item, fieldSizes[i])
			}
		}
	}
	return nil
}

// sundayAsZero rewrites the days of the week for the library, whose week has no
// Sunday at its end. The items have been checked.
func sundayAsZero(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		match := itemPattern.FindStringSubmatch(item)
		from, to := match[1], match[2]
		first, err := strconv.Atoi(from)
		if err != nil {
			first = slices.Index(weekdays, from)
		}
		step, _ := strconv.Atoi(cmp.Or(match[3], "1"))
		endsOnSunday := to == "7" || to == "sun" && first > 0 || to == "" && first == 7
		if !endsOnSunday || first < 0 || first > 7 {
			continue
		}
		var days []string
		for day := first; day <= 7; day += step {
			days = append(days, strconv.Itoa(day%7))
		}
		items[i] = strings.Join(days, ",")
	}
	return strings.Join(items, ",")
}
