package catalog

import (
	"errors"
	"fmt"
	"strings"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/sheet"
)

// Rules see the row that would be stored, with what its file leaves alone.

var datesInOrder = rule{[]string{"end", "start"}, func(r *row) error {
	if start, end := r.text("start"), r.text("end"); end != "" && end < start {
		return fmt.Errorf("the end, %s, is before the start, %s", end, start)
	}
	return nil
}}

var sharesWithinWhole = rule{[]string{"distributor_share", "owner_share"}, func(r *row) error {
	if total := ad.Share(r.number("owner_share") + r.number("distributor_share")); total > ad.WholeShare {
		return fmt.Errorf("owner_share and distributor_share total %s, which is more than 100", total)
	}
	return nil
}}

var goalFitsPriority = rule{[]string{"goal", "priority"}, func(r *row) error {
	switch goal, isShare := r.number("goal"), r.text("priority") == sponsorship; {
	case isShare && goal > int64(ad.WholeShare):
		return fmt.Errorf("the goal is %s, and a sponsorship's must be a percentage: give a new goal", formatGoal(goal))
	case !isShare && goal%goalUnit != 0:
		return fmt.Errorf("the goal is %s, and only a sponsorship's may have decimals: give a new goal", formatGoal(goal))
	}
	return nil
}}

var cuePointsWithinVideo = rule{[]string{"cue_points", "duration"}, func(r *row) error {
	points, duration := r.text("cue_points"), r.number("duration")
	if points == "" || duration == 0 {
		return nil
	}
	last, err := parseMillis(sheet.CellOf(points[strings.LastIndexByte(points, ' ')+1:]))
	if err == nil && last > duration {
		err = fmt.Errorf("the cue point at %s seconds is past the video's end at %s", formatMillis(last), formatMillis(duration))
	}
	return err
}}

var creativeHasLength = rule{[]string{"duration"}, func(r *row) error {
	if r.number("duration") == 0 {
		return errors.New("a creative must last longer than 0 seconds")
	}
	return nil
}}
