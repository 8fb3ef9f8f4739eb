package traffic

import "time"

// Adjustment multiplies traffic for a time, as a final or a premiere does.
type Adjustment struct {
	Series string    `json:"series,omitempty"` // empty for all
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"` // the first instant after it
	Factor float64   `json:"factor"`
	Note   string    `json:"note,omitempty"`
}

// Spell returns the start and the end as [ReadAdjustments] takes them.
func (a Adjustment) Spell() (start, end string) {
	if isMidnight(a.Start) && isMidnight(a.End) {
		return a.Start.Format(time.DateOnly), a.End.Add(-Day).Format(time.DateOnly)
	}
	return a.Start.Format(time.DateTime), a.End.Format(time.DateTime)
}

func isMidnight(t time.Time) bool { return t.Equal(t.Truncate(Day)) }

// Adjustments multiply where they overlap.
type Adjustments []Adjustment

// Of returns those that apply to a series.
func (all Adjustments) Of(series string) (some Adjustments) {
	for i := range all {
		if all[i].Series == "" || all[i].Series == series {
			some = append(some, all[i])
		}
	}
	return some
}

// factor returns what multiplies a step. An adjustment that covers part of it counts for that part.
func (all Adjustments) factor(start time.Time, step time.Duration) float64 {
	factor := 1.0
	for _, a := range all {
		if covered := min(step, a.End.Sub(start)) - max(0, a.Start.Sub(start)); covered > 0 {
			factor *= 1 + (a.Factor-1)*float64(covered)/float64(step)
		}
	}
	return factor
}
