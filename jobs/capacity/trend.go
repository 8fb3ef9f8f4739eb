package capacity

import (
	"cmp"
	"math"
	"slices"

	"example.com/sprocket/formats/table"
)

const (
	week = 7
	// fewestPairs is what two whole weeks give.
	fewestPairs = week
	// sureGrowth is the score that chance passes one time in twenty.
	sureGrowth = 1.645
)

// series is a figure of each of some days.
type series map[table.Date]float64

// highest returns the greatest figure of some dates, and its date: the last, if several have it.
func (s series) highest(dates []table.Date) (value float64, on table.Date) {
	for _, date := range dates {
		if s[date] >= value {
			value, on = s[date], date
		}
	}
	return value, on
}

// growth returns by how much the figure rises a day, which is 0 unless it surely does.
// It leaves out today, which is not whole, and reports false if there are too few days.
//
// This is the seasonal Kendall test with Sen's slope: it compares only days that are whole
// weeks apart and takes the median, so neither weekends nor a few odd days make a trend.
func (s series) growth(today table.Date) (perDay float64, known bool) {
	var slopes []float64
	var rises, variance float64
	for weekday := range table.Date(week) {
		var dates []table.Date
		for date := today - 1 - weekday; date >= today-keptDays; date -= week {
			if s[date] == 0 {
				continue
			}
			for _, later := range dates {
				slopes = append(slopes, (s[later]-s[date])/float64(later-date))
				rises += float64(cmp.Compare(s[later], s[date]))
			}
			dates = append(dates, date)
		}
		n := float64(len(dates))
		variance += n * (n - 1) * (2*n + 5) / 18
	}
	if len(slopes) < fewestPairs {
		return 0, false
	}
	if rises < sureGrowth*math.Sqrt(variance) {
		return 0, true
	}
	slices.Sort(slopes)
	return max(0, slopes[len(slopes)/2]), true
}
